import { join } from "node:path";
import type { Verdict } from "../../core/comparison.ts";
import { type MetricName, type Metrics, rounded } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import { ROOT } from "../../core/paths.ts";
import type { Row } from "../../core/results.ts";
import { mean, percentile } from "../../core/statistics.ts";
import { notify } from "../../core/terminal.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { Progress } from "../../runner/progress.ts";
import { type Suite, simulatedOnly } from "../suite.ts";
import { type GateOutcome, keepOneBudget, plantedAgent, plantedCopy, runGate } from "./copies.ts";
import * as plants from "./plants.ts";
import { gateSection, gateTable } from "./view.ts";

interface Scenario {
  /** It is `AGENT` for the example agent. */
  readonly loop: string;
  readonly against: boolean;
  readonly planted: string;
  readonly runs: number;
  /** The metrics on which the gate must fail for a run to count as a catch. */
  readonly shows?: readonly string[];
  /** How many runs in 20 must catch it, or pass where nothing is planted. */
  readonly target?: number;
  /** The wait that is planted in each call, which own time should show. */
  readonly waitMs?: number;
  plant(unchanged: Metrics): plants.Plant;
}

const AGENT = "agent";
const AGENT_FLAGS = [
  ...["--loops", `./${plants.AGENT_FOLDER}/agent.json`],
  ...["--recording", join(ROOT, "examples/bookshop.jsonl")],
];
const WAIT_MS = 20;

export function scenarios({ loops = ["handwritten"], rounds, quick }: SuiteOptions): Scenario[] {
  const size = (runs: number): number => rounds ?? (quick ? 1 : runs);
  const against = (
    loop: string,
    [planted, shows, target]: [string, string[], number],
    plant: Scenario["plant"],
  ): Scenario => ({ loop, planted, against: true, runs: size(20), shows, target, plant });
  const shipped = (loop: string, planted: string, plant: plants.Plant, runs = 2): Scenario => ({
    loop,
    planted,
    against: false,
    runs: size(runs),
    plant: () => plant,
  });
  const cpu = ["cpuMsPerCall", "allocatedBytesPerCall"];
  return [
    against(AGENT, ["nothing", [], 18], () => plants.NOTHING),
    against(AGENT, ["20% more CPU", cpu, 19], (was) =>
      plants.agentBusyFor(Number(was.earlierCpuMsPerCall) * 0.2),
    ),
    against(
      AGENT,
      ["a timestamp in the system prompt", ["cacheHitRate"], 20],
      () => plants.TIMESTAMP,
    ),
    against(AGENT, ["ten more tools", ["inputTokens"], 20], () => plants.TEN_TOOLS),
    {
      ...against(AGENT, [`a wait of ${WAIT_MS} ms a call`, ["ownMsPerCall"], 20], () =>
        plants.agentWaits(WAIT_MS),
      ),
      waitMs: WAIT_MS,
    },
    against(AGENT, ["turns with no model call", ["failures"], 20], () => plants.APOLOGIES),
    ...loops.flatMap((loop) => [
      against(loop, ["nothing", [], 18], () => plants.NOTHING),
      against(loop, ["10% more work", cpu, 19], (was) =>
        plants.workFor(loop, Number(was.earlierBytesPerCall) * 0.1),
      ),
    ]),
    shipped("both", "nothing", plants.NOTHING, 8),
    shipped("handwritten", "25 ms a call", plants.delayOf("handwritten", 25)),
    shipped("langgraph", "25 ms a call", plants.delayOf("langgraph", 25)),
    shipped("both", "an extra prompt line", plants.EXTRA_PROMPT_LINE),
    shipped("both", "a broken cache prefix", plants.BROKEN_PREFIX),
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
  for (const scenario of plan) {
    const { loop, against, planted, runs, target, waitMs } = scenario;
    // A plant of work is sized by what the unchanged runs just before it measured.
    const plant = scenario.plant(rows.at(-1)?.metrics ?? {});
    const root = loop === AGENT ? plantedAgent(plant) : plantedCopy(plant);
    if (against && loop !== AGENT) keepOneBudget(root, loop);
    const own = [...(against ? ["--against", "HEAD"] : []), ...(loop === AGENT ? AGENT_FLAGS : [])];
    const outcomes: GateOutcome[] = [];
    for (let number = 1; number <= runs; number++) {
      progress.begin(`${planted} planted in ${loop}, run ${number} of ${runs}`);
      const outcome = await runGate(root, [...own, ...flags]);
      notify(`  ${outcome.verdict} in ${figure(outcome.seconds)} s`);
      outcomes.push(outcome);
    }
    const params = { against, planted, ...(target && { targetOf20: target }) };
    rows.push({
      loop,
      params: { ...params, ...(waitMs && { waitMs }) },
      ...tally(outcomes, scenario),
    });
  }
  return { rows, parity: [] };
}

function tally(
  outcomes: readonly GateOutcome[],
  { shows }: Scenario,
): Pick<Row, "metrics" | "note"> {
  const count = (wanted: Verdict): number =>
    outcomes.filter(({ verdict }) => verdict === wanted).length;
  const brokenIn = ({ checks }: GateOutcome): string[] =>
    checks.flatMap(({ verdict, metric }) => (verdict === "fail" && metric) || []);
  const median = (metric: MetricName, of: (own: number, base: number) => number): number | null => {
    const values = outcomes
      .flatMap(({ checks }) => checks)
      .flatMap(({ suite, figures, ...check }) =>
        suite === "against" && check.metric === metric && figures
          ? of(figures.own, figures.base)
          : [],
      );
    return percentile(values, 50);
  };
  const broken = new Set(outcomes.flatMap(brokenIn));
  const seconds = outcomes.map((outcome) => outcome.seconds);
  return {
    metrics: rounded({
      runs: outcomes.length,
      passed: count("pass"),
      failed: count("fail"),
      inconclusive: count("inconclusive"),
      caught: shows
        ? outcomes.filter((one) => brokenIn(one).some((name) => shows.includes(name))).length
        : count("fail"),
      meanSec: Math.round(mean(seconds)),
      longestSec: Math.round(Math.max(...seconds)),
      earlierCpuMsPerCall: median("cpuMsPerCall", (_own, base) => base),
      earlierBytesPerCall: median("allocatedBytesPerCall", (_own, base) => base),
      cpuRatio: median("cpuMsPerCall", (own, base) => own / base),
      bytesRatio: median("allocatedBytesPerCall", (own, base) => own / base),
      addedOwnMsPerCall: median("ownMsPerCall", (own, base) => own - base),
    }),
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
