import { LOOP, metric, param } from "../../core/columns.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import type { MetricName } from "../../core/metrics.ts";
import { counted, duration, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { sum } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";

/** A check should take less than this. */
const MAX_SEC = 120;

export function gateTable(rows: readonly Row[]): Table {
  const columns = {
    Runs: "runs",
    Pass: "passed",
    Fail: "failed",
    Inconclusive: "inconclusive",
    "Seconds a run": "meanSec",
  } as const;
  return tableOf(rows, [
    {
      title: "Gate",
      align: "left",
      cell: ({ params }) => (params.against ? "--against" : "shipped budgets"),
    },
    param("Planted", "planted"),
    { ...LOOP, title: "In" },
    ...Object.entries(columns).map(([title, name]) => metric(title, name)),
    metric("Median CPU ratio", "cpuRatio"),
    metric("Median bytes ratio", "bytesRatio"),
    metric("Median added own ms", "addedOwnMsPerCall"),
    { title: "Failed on", align: "left", cell: ({ note }) => note ?? "" },
  ]);
}

export function gateSection({ rows }: Results): Section {
  const outcomes = (planted: boolean, name: MetricName): string =>
    figure(
      sum(
        rows.flatMap(({ params, metrics }) =>
          (params.planted !== "nothing") === planted ? (metrics[name] ?? 0) : [],
        ),
      ),
    );
  const tallied = (planted: boolean): string =>
    `${outcomes(planted, "failed")} of ${outcomes(planted, "runs")} runs, and was inconclusive in ${outcomes(planted, "inconclusive")}`;
  return {
    setting: [
      "`loop-bench check`, run again and again on a copy of the project.",
      rows.some(isAgent) &&
        "`agent` is a copy of the LangChain service in `examples/agents/`, on the model-written conversations of `examples/bookshop.jsonl`.",
      "**Simulated.**",
    ]
      .filter(Boolean)
      .join(" "),
    findings: [
      `With nothing planted, the gate gave a false alarm in ${tallied(false)}.`,
      `It caught a planted regression in ${tallied(true)}.`,
      ...rows.flatMap(targetFinding),
      ...agentFindings(rows.filter(isAgent)),
    ],
    details: [
      {
        title: "Each plant",
        blocks: [
          "With a plant, only a fail is a catch, and against a commit only one on the metric that the plant should move. A loop's `--against` rows keep one count budget, so that the comparison with the commit decides.",
          gateTable(rows),
        ],
      },
    ],
    limits: [
      "The rates hold for these planted regressions, on this machine.",
      "An agent's CPU plant is a busy wait, sized by CPU time. A loop's extra work writes and reads JSON, and is sized by bytes allocated. The median ratios show what each came to. Work that allocates nothing meets only the bound on CPU.",
    ],
  };
}

function isAgent({ loop }: Row): boolean {
  return loop === "agent";
}

function targetText(isMet: boolean): string {
  return isMet ? "is met" : "is missed";
}

function targetFinding({ loop, params: { planted, targetOf20 }, metrics }: Row): string[] {
  if (targetOf20 === undefined) return [];
  const [runs, target] = [metrics.runs ?? 0, Number(targetOf20)];
  const of20 = (count?: number | null): number => ((count ?? 0) * 20) / runs;
  const verdict = (isMet: boolean): string => (runs < 20 ? "needs 20 runs" : targetText(isMet));
  const where = markdownCode(loop);
  return planted === "nothing"
    ? [
        `Unchanged, ${where} passed in ${figure(metrics.passed)} of ${counted(runs, "run")}, and failed in ${figure(metrics.failed)}. The target, ${target} passes and at most 1 failure in 20, ${verdict(of20(metrics.passed) >= target && of20(metrics.failed) <= 1)}.`,
      ]
    : [
        `After we planted ${markdownText(String(planted))} in ${where}, the gate failed in ${figure(metrics.caught)} of ${counted(runs, "run")}. The target, ${target} in 20, ${verdict(of20(metrics.caught) >= target)}.`,
      ];
}

function agentFindings(rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  const longest = Math.max(...rows.map(({ metrics }) => metrics.longestSec ?? 0));
  return [
    `The longest check of the agent took ${duration(longest)}. The target, under ${MAX_SEC / 60} minutes, ${targetText(longest < MAX_SEC)}.`,
    ...rows.flatMap(({ params: { waitMs }, metrics: { addedOwnMsPerCall: added } }) =>
      waitMs === undefined
        ? []
        : `The planted ${Number(waitMs)} ms showed as ${figure(added, 1)} ms in \`ownMsPerCall\`, at the median. The target, within 10%, ${targetText(Math.abs((added ?? 0) / Number(waitMs) - 1) <= 0.1)}.`,
    ),
  ];
}
