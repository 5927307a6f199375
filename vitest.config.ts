import { defineConfig } from "vitest/config";

export default defineConfig({
  // Many tests start real processes, and a small CI machine starts them slowly.
  test: { testTimeout: 60_000, hookTimeout: 60_000, setupFiles: ["testing/setup.ts"] },
});
