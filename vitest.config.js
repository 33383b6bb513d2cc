import { defineConfig } from "vitest/config";

// These need packages of their own, which `npm run test:<mode>` installs.
const APART = { app: "tests/support-app/*.test.js", "browser-apps": "tests/browser-apps/*.test.js" };

export default defineConfig(({ mode }) => ({
  test: {
    include: APART[mode]
      ? [APART[mode]]
      : ["tests/**/*.test.js", ...Object.values(APART).map((files) => `!${files}`)],
    setupFiles: ["tests/support/setup.js"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests load the built package as users do, with no transform in between.
    server: { deps: { external: [/\/dist\//] } },
  },
}));
