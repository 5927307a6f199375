// Whether the fastest peer takes five times the hand-written loop's CPU, judged by the interval.

import { modeOf } from "../../core/columns.ts";
import { targetText } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { ratioText } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import type { Estimate } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import { cpuRatio } from "../overhead/tables.ts";
import { rowsOf } from "./lookup.ts";
import { BASELINE, FRAMEWORKS, ON_SDK } from "./plan.ts";

const MIN_RATIO = 5;

export interface Judgement {
  readonly stream: boolean;
  readonly fastest: string;
  /** Its CPU per call over the hand-written loop's. */
  readonly estimate: Estimate;
  /** The same over that loop on the `openai` SDK, where it was timed. */
  readonly overSdk: Estimate | null;
  readonly verdict: string;
}

export function judgeTarget(results: Results): Judgement[] {
  return [true, false].flatMap((stream) => {
    const rows = rowsOf(results, { suite: "overhead", stream });
    const base = rows.find(({ loop }) => loop === BASELINE);
    const peers = rows
      .filter(({ loop }) => FRAMEWORKS.some((name) => name === loop))
      .flatMap((row) => {
        const estimate = cpuRatio(row, base);
        return estimate ? [{ row, estimate }] : [];
      })
      .sort((a, b) => a.estimate.value - b.estimate.value);
    const [first] = peers;
    if (!first) return [];
    const lacking = (results.unsupported ?? []).filter(
      ({ params }) => params.suite === "overhead" && params.stream === stream,
    );
    const seen = [...peers.map(({ row }) => row), ...lacking].map(({ loop }) => loop);
    const absent = FRAMEWORKS.filter((name) => !seen.includes(name));
    const failed = [base, ...peers.map(({ row }) => row)].some((row) => row?.metrics.failures);
    // Any peer may truly be the fastest, so the bound must hold against each.
    const estimates = peers.map(({ estimate }) => estimate);
    const verdict = failed ? "runs failed" : targetText(estimates, { min: MIN_RATIO });
    const caveat = absent.length > 0 ? `, without ${absent.join(", ")}` : "";
    const overSdk = cpuRatio(
      first.row,
      rows.find(({ loop }) => loop === ON_SDK),
    );
    return {
      stream,
      fastest: first.row.loop,
      estimate: first.estimate,
      overSdk,
      verdict: verdict + caveat,
    };
  });
}

export function targetTable(results: Results): Table {
  return tableOf(judgeTarget(results), [
    { title: "Replies", align: "left", cell: ({ stream }) => modeOf(stream) },
    { title: "Fastest peer", align: "left", cell: ({ fastest }) => fastest },
    { title: `CPU over ${BASELINE}`, cell: ({ estimate }) => ratioText(estimate) },
    { title: "Target", align: "left", cell: () => `at least ${MIN_RATIO}×` },
    { title: "Verdict", align: "left", cell: ({ verdict }) => verdict },
  ]);
}

export function targetFindings(results: Results): string[] {
  return judgeTarget(results).map(
    ({ stream, fastest, estimate, overSdk, verdict }) =>
      `With ${modeOf(stream)} replies, the fastest peer is ${markdownCode(fastest)}, at ${ratioText(estimate)} ` +
      `the CPU per call of \`${BASELINE}\`. The target of at least ${MIN_RATIO}×: ${verdict}.` +
      (overSdk ? ` Over the same loop on the \`openai\` SDK, it is ${ratioText(overSdk)}.` : ""),
  );
}
