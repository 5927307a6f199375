import { LOOP, metric, param } from "../../core/columns.ts";
import type { Verdict } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { mean, percentile, sum } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { Progress } from "../../runner/progress.ts";
import { type Suite, simulatedOnly } from "../suite.ts";
import {
  BROKEN_PREFIX,
  busyFor,
  delayOf,
  EXTRA_PROMPT_LINE,
  type GateOutcome,
  keepOneBudget,
  NOTHING,
  type Plant,
  plantedCopy,
  runGate,
} from "./plants.ts";

interface Scenario {
  readonly loop: string;
  readonly against: boolean;
  readonly planted: string;
  readonly runs: number;
  plant(cpuMsPerCall: number): Plant;
}

const CPU_REGRESSION = 0.3;

export function scenarios({ loops = ["handwritten"], rounds, quick }: SuiteOptions): Scenario[] {
  const size = (runs: number): number => rounds ?? (quick ? 1 : runs);
  const shipped = (loop: string, planted: string, plant: Plant, runs = 2): Scenario => ({
    loop,
    planted,
    against: false,
    runs: size(runs),
    plant: () => plant,
  });
  return [
    ...loops.flatMap((loop) => [
      { loop, against: true, runs: size(20), planted: "nothing", plant: () => NOTHING },
      {
        loop,
        against: true,
        runs: size(20),
        planted: `${CPU_REGRESSION * 100}% more CPU`,
        plant: (ms: number) => busyFor(loop, ms * CPU_REGRESSION),
      },
    ]),
    shipped("both", "nothing", NOTHING, 8),
    shipped("handwritten", "25 ms a call", delayOf("handwritten", 25)),
    shipped("langgraph", "25 ms a call", delayOf("langgraph", 25)),
    shipped("both", "an extra prompt line", EXTRA_PROMPT_LINE),
    shipped("both", "a broken cache prefix", BROKEN_PREFIX),
  ];
}

export async function runScenarios(
  plan: readonly Scenario[],
  flags: readonly string[] = [],
): Promise<Measured> {
  const progress = new Progress(
    plan.flatMap(({ loop, against, runs }) =>
      Array.from({ length: runs }, () => ({ kind: against ? loop : "shipped", guessMs: 40_000 })),
    ),
  );
  const rows: Row[] = [];
  for (const { loop, against, planted, runs, plant } of plan) {
    // A plant of CPU is sized by what the unchanged runs just before it measured.
    const root = plantedCopy(plant(rows.at(-1)?.metrics.earlierCpuMsPerCall ?? 0));
    if (against) keepOneBudget(root, loop);
    const outcomes: GateOutcome[] = [];
    for (let number = 1; number <= runs; number++) {
      progress.begin(`${planted} planted in ${loop}, run ${number} of ${runs}`);
      outcomes.push(await runGate(root, against ? ["--against", "HEAD", ...flags] : flags));
    }
    rows.push({ loop, params: { against, planted }, ...tally(outcomes) });
  }
  return { rows, parity: [] };
}

function tally(outcomes: readonly GateOutcome[]): Pick<Row, "metrics" | "note"> {
  const count = (wanted: Verdict): number =>
    outcomes.filter(({ verdict }) => verdict === wanted).length;
  const checks = outcomes.flatMap((outcome) => outcome.checks);
  const costs = checks.flatMap(({ suite, figures }) => (suite === "against" && figures) || []);
  const broken = new Set(
    checks.flatMap(({ verdict, metric }) => (verdict === "fail" && metric) || []),
  );
  return {
    metrics: {
      runs: outcomes.length,
      passed: count("pass"),
      failed: count("fail"),
      inconclusive: count("inconclusive"),
      meanSec: Math.round(mean(outcomes.map(({ seconds }) => seconds))),
      earlierCpuMsPerCall: percentile(
        costs.map(({ base }) => base),
        50,
      ),
      cpuRatio: percentile(
        costs.map(({ own, base }) => Number((own / base).toFixed(3))),
        50,
      ),
    },
    ...(broken.size > 0 && { note: [...broken].join(", ") }),
  };
}

export const gateSuite: Suite = {
  question:
    "How often does the CI gate fail good code, and how often does it catch a planted regression?",
  leftOut: () => "it measures the CI gate, and not a loop",
  check: simulatedOnly("gate"),
  run: (options) => runScenarios(scenarios(options)),
  summary: ({ rows }) => [gateTable(rows)],
  section: gateSection,
};

function gateTable(rows: readonly Row[]): Table {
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
    { title: "Failed on", align: "left", cell: ({ note }) => note ?? "" },
  ]);
}

function gateSection({ rows }: Results): Section {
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
    setting: "`loop-bench check`, run again and again on a copy of the project. **Simulated.**",
    findings: [
      `With nothing planted, the gate gave a false alarm in ${tallied(false)}.`,
      `It caught a planted regression in ${tallied(true)}.`,
    ],
    details: [
      {
        title: "Each plant",
        blocks: [
          "With a plant, only a fail is a catch. The `--against` rows keep one count budget, so that the comparison with the commit decides.",
          gateTable(rows),
        ],
      },
    ],
    limits: [
      "The rates hold for these plants, on this machine.",
      "The CPU plant is a fixed busy wait, sized from the unchanged runs, and the median ratio shows what it came to.",
    ],
  };
}
