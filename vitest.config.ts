import { availableParallelism } from "node:os";
import { configDefaults, defineConfig } from "vitest/config";

/** `npm run test:slow` runs these, and `npm test` all others. */
const SLOW = [
  // They need other programs: the peers, SDKs, llama.cpp, k6, Chromium or PostgreSQL.
  "{loops/peers,testing/clients,examples/agents,bench/local}/**/*.test.ts",
  "**/{peers,llama,k6,workflow,html,page,recording-page}.test.ts",
  "bench/cli/{resume,lost-state}.test.ts",
  // They run whole suites, the gate or the manual, each in many processes.
  "bench/{,study/}suites/**/{suite,coding,context,live,overhead,quality,shopping,soak}.test.ts",
  "bench/runner/contestants/{agents,broken,guests,safety}.test.ts",
  "bench/cli/{live,responses,run,weak-model}.test.ts",
  "bench/{gate/measured,gate/against/users,runner/record,traffic/play,traffic/record}.test.ts",
  "{testing/manual,examples/my-task}.test.ts",
];

export default defineConfig({
  test: {
    // Many tests start real processes, and a small CI machine starts them slowly.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests often wait for a process or a timer, so three keep two cores busy. The default is one.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    setupFiles: ["testing/setup.ts"],
    projects: [
      { extends: true, test: { name: "quick", exclude: [...configDefaults.exclude, ...SLOW] } },
      { extends: true, test: { name: "slow", include: SLOW } },
    ],
  },
});
