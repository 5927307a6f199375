import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Many tests start real processes, and a small CI machine starts them slowly.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests often wait for a process or a timer, so three keep two cores busy. The default is one.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    setupFiles: ["testing/setup.ts"],
  },
});
