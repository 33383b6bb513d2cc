import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // The support app has packages of its own, which `npm run test:app` installs.
    include:
      mode === "app" ? ["tests/support-app/*.test.js"] : ["tests/**/*.test.js", "!tests/support-app/**"],
    setupFiles: ["tests/support/setup.js"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests load the built package as users do, with no transform in between.
    server: { deps: { external: [/\/dist\//] } },
  },
}));
