// What the answer takes from the peers suite.

import { markdownCode } from "../../core/markdown.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { PEERS } from "../../runner/contestants/peers.ts";
import { ON_SDK } from "../suites/peers/plan.ts";
import { modelOf, rowsIn, type Stored, soundRun } from "./evidence.ts";

/** Shows the peers in the form of reply that most loops have. It makes no ranking. */
export function peerBlocks(stored: Stored): string[] {
  const timed = (soundRun(stored, "peers")?.rows ?? []).filter(
    ({ params, metrics }) =>
      params.suite === "overhead" && metrics.cpuMsPerCall && !metrics.failures,
  );
  const [rows = []] = [...Map.groupBy(timed, modelOf).values()].toSorted(
    (a, b) => b.length - a.length,
  );
  if (!rows[0] || !rows.some(({ loop }) => Object.hasOwn(PEERS, loop))) return [];
  const each = rows.map(
    ({ loop, metrics }) => `${markdownCode(loop)} ${figure(metrics.cpuMsPerCall, 2)}`,
  );
  return [
    `On a ${modelOf(rows[0])}, a call takes this many milliseconds of CPU: ${each.join(", ")}. ` +
      (rows.some(({ loop }) => loop === ON_SDK)
        ? `\`${ON_SDK}\` is the hand-written loop on an HTTP client like theirs. `
        : "") +
      `[The peers suite](peers.md) has the intervals, and what each one offers.`,
  ];
}

/** Each peer that places breakpoints of its own, against itself without them. */
export function peerBreakpoints(stored: Stored): { whose: string; off: Row; on: Row }[] {
  const where = {
    suite: "cache",
    cache: "explicit",
    mistake: "none",
    start: "cold",
    concurrency: 1,
  };
  return Object.entries(PEERS).flatMap(([name, { feature = "", control = "" }]) => {
    const [on] = /cach/.test(feature) ? rowsIn(stored, "peers", name, where) : [];
    const [off] = rowsIn(stored, "peers", control, { ...where, breakpoints: false });
    return on && off
      ? [{ whose: `the automatic breakpoints of ${markdownCode(name)}`, off, on }]
      : [];
  });
}
