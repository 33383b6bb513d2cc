import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.js"],
    setupFiles: ["tests/support/setup.js"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests load the built package as users do, with no transform in between.
    server: { deps: { external: [/\/dist\//] } },
  },
});
