// Five other frameworks beside our two loops, on a compact form of five other suites.
import { isInstalled, isPeer, refuseMissing } from "../../runner/guests/peers.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { featuresOf, loopsOf } from "./plan.ts";
import { peersSection } from "./section.ts";
import { footprintTable, headlineTable } from "./tables.ts";
import { targetTable } from "./target.ts";

function neededBy(options: SuiteOptions): string[] {
  return [...loopsOf(options), ...featuresOf(options)];
}

export const peersSuite: Suite = {
  question: "How do five other frameworks compare, in cost, behaviour and size?",
  check(options): void {
    simulatedOnly("peers")(options);
    refuseMissing(neededBy(options));
  },
  // Each part asks for what it needs.
  needs: () => [],
  leftOut(options): string | undefined {
    const missing = neededBy(options).some((loop) => isPeer(loop) && !isInstalled(loop));
    return missing
      ? "the peers are not all installed: `loop-bench peers` installs them"
      : undefined;
  },
  run: async (options) => (await import("./run.ts")).runPeers(options),
  summary: (results) => [headlineTable(results), footprintTable(results), targetTable(results)],
  section: peersSection,
};
