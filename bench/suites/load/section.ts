import { equalJson } from "../../../shared/text/strings.ts";
import { bulletList, markdownCode, markdownText } from "../../report/markdown.ts";
import { counted, figure, percent, ratioText } from "../../report/numbers.ts";
import { parityFinding } from "../../report/rows.ts";
import { markdownTable } from "../../report/table.ts";
import type { Parity, Results, Row } from "../../results/format.ts";
import { estimateRatio } from "../../stats/interval.ts";
import { profileOf } from "../debate/tables.ts";
import {
  BUSY_INSTRUMENT_SHARE,
  FULL_SERVICE_SHARE,
  holds,
  strainedPart,
  TOLERANCE,
} from "./capacity.ts";
import { GOAL, isGoal, OPEN_SHARE } from "./plan.ts";
import {
  capacityTable,
  closedTable,
  FEW_SAMPLES,
  hasFewSamples,
  openTable,
  perRound,
  rowsOf,
  STRAINED,
} from "./tables.ts";

export function loadSection({ rows, parity }: Results): string[] {
  const [closed, open] = [rowsOf(rows, "closed"), rowsOf(rows, "open")];
  const compared = parity.flatMap((pair) => [
    ...comparisons(closed, pair),
    parityFinding(pair, "timed debate"),
  ]);
  const findings = [...goalFindings(closed), ...compared];
  return [
    "Each loop serves debates over HTTP from one process. A level holds when no debate fails, and " +
      `p95 is within ${percent(TOLERANCE)} of what the same debates take unloaded. ` +
      "Capacity is the highest level that held below the lowest that did not. The limit lies between the two.",
    conditions(rows),
    markdownTable(capacityTable(rows)),
    ...(findings.length > 0 ? [bulletList(findings)] : []),
    "### Closed load",
    "autocannon keeps a fixed number of debates in flight. Busy is the share of time in which the " +
      "event loop works, and CPU is a share of one core.",
    markdownTable(closedTable(rows)),
    ...legendFor(closed),
    ...(open.length > 0
      ? [
          "### Open load",
          "Debates arrive at random, and are timed from when they were due. The rate is " +
            `${percent(OPEN_SHARE)} of the loop's throughput at the capacity that the first round found, or at its lowest level where none held.`,
          markdownTable(openTable(rows)),
          ...legendFor(open),
        ]
      : []),
  ];
}

export function goalFindings(closed: readonly Row[]): string[] {
  return closed
    .filter(({ loop, params }) => isGoal(loop, params) && params.concurrency === GOAL.concurrency)
    .map(({ metrics }) => {
      const met = holds(metrics) && (metrics.peakRssMb ?? Infinity) < GOAL.maxRssMb;
      return (
        `The target of ${figure(GOAL.concurrency)} plain debates on \`${GOAL.profile}\` in under ${GOAL.maxRssMb} MB is ${met ? "met" : "missed"} ` +
        `by \`${GOAL.loop}\`: p95 was ${figure(metrics.slowdown, 2)}× its unloaded value, in ${figure(metrics.peakRssMb)} MB.`
      );
    });
}

function conditions(rows: readonly Row[]): string {
  const profiles = [...new Set(rows.map(({ params }) => params.profile))].flatMap((name) => {
    const profile = profileOf(name);
    return profile ? [`The \`${name}\` model ${profile.description}.`] : [];
  });
  const rounds = rows[0]?.rounds?.length ?? 0;
  const noise =
    rounds > 1
      ? `Ratios are geometric means over ${counted(rounds, "round")}, with their 95% intervals. A level that only guided the search ran once, and has none.`
      : "There was one round, so no figure has an interval, and a level near the limit could fall either way.";
  return ["**Simulated.**", ...profiles, noise].join(" ");
}

function legendFor(rows: readonly Row[]): string[] {
  const few = `${FEW_SAMPLES} Too few debates for this percentile: it is the slowest one.`;
  const strained =
    `${STRAINED} The instrument may have been the bottleneck: the service was under ${percent(FULL_SERVICE_SHARE)} busy or had under that of a core, ` +
    `while the gateway or the generator used ${percent(BUSY_INSTRUMENT_SHARE)} of a core or more, ` +
    `or ran late enough to add ${percent(TOLERANCE)}.`;
  return [
    ...(rows.some(hasFewSamples) ? [few] : []),
    ...(rows.some(({ metrics }) => strainedPart(metrics)) ? [strained] : []),
  ];
}

function comparisons(rows: readonly Row[], { loops: [baseline, loop] }: Parity): string[] {
  return rows.flatMap((other) => {
    const base = rows.find((row) => row.loop === baseline && equalJson(row.params, other.params));
    if (other.loop !== loop || !base) return [];
    const { profile, stream, concurrency } = base.params;
    const estimate = estimateRatio(perRound(other, "p95Ms"), perRound(base, "p95Ms"));
    const spansOne = estimate?.interval && estimate.interval[0] <= 1 && estimate.interval[1] >= 1;
    return [
      `On ${markdownCode(String(profile))}, ${stream ? "streamed" : "plain"}, with ${markdownText(String(concurrency))} at once, ` +
        `the p95 of ${markdownCode(loop)} over that of ${markdownCode(baseline)} is ${ratioText(estimate)}` +
        (spansOne ? ": no difference found." : "."),
    ];
  });
}
