// Runs the real `check` again and again, on copies that have a planted regression or none.
// docs/gate.md gives the rates that this found.
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { figure } from "../../bench/core/numbers.ts";
import { ROOT } from "../../bench/core/paths.ts";
import { mean, percentile } from "../../bench/core/statistics.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";
import { notify } from "../../bench/core/terminal.ts";
import { type Change, NODE, PYTHON } from "../../testing/planted/agents.ts";
import {
  type GateOutcome,
  keepOneBudget,
  plantedAgent,
  plantedCopy,
  runGate,
} from "../../testing/planted/copies.ts";
import * as plants from "../../testing/planted/plants.ts";
import { type Flags, roundsOf } from "./flags.ts";

interface Series {
  readonly name: string;
  readonly outcomes: readonly GateOutcome[];
}

const AGAINST = ["--against", "HEAD"];
const DEBATE_CALLS = 20;
const BOOKSHOP = join(ROOT, "examples/bookshop.jsonl");
/** The bookshop's conversations have so many calls in a turn. */
const CALLS_PER_TURN = 36 / 19;

export async function run(flags: Flags): Promise<Table> {
  const all: Series[] = [];
  async function repeat(
    name: string,
    root: () => string,
    args: string[],
    runs: number,
  ): Promise<Series> {
    const outcomes: GateOutcome[] = [];
    if (flags.only && !new RegExp(flags.only).test(name)) return { name, outcomes };
    const folder = root();
    while (outcomes.length < Math.min(runs, roundsOf(flags, runs))) {
      const outcome = await runGate(folder, args);
      notify(`${name}, run ${outcomes.push(outcome)}: ${outcome.verdict}`);
    }
    all.push({ name, outcomes });
    return { name, outcomes };
  }

  for (const [{ folder, changes, busyFor }, runs] of [
    [NODE, 20],
    [PYTHON, 5],
  ] as const) {
    const args = [...AGAINST, "--loops", `./${folder}/agent.json`, "--recording", BOOKSHOP];
    const inAgent = (name: string, change: Change): Promise<Series> =>
      repeat(
        `${folder}: ${name}`,
        () => plantedAgent(folder, change),
        args,
        change.isCount ? 1 : runs,
      );
    if (flags.quick)
      return verdictTable([await inAgent("no answer", changes["no answer"] as Change)]);
    const series: Series[] = [];
    for (const [name, change] of Object.entries(changes)) series.push(await inAgent(name, change));
    const cpuMs = medianOf(series[0] as Series, "cpuMsPerTurn") / CALLS_PER_TURN;
    if (cpuMs) await inAgent("20% more CPU", { plant: busyFor(cpuMs * 0.2) });
    const busy = new Worker("for (;;);", { eval: true });
    await inAgent("beside a busy process", { plant: plants.NOTHING }).finally(() =>
      busy.terminate(),
    );
  }

  const inLoop = (name: string, plant: plants.Plant): Promise<Series> =>
    repeat(
      `handwritten: ${name}`,
      () => keepOneBudget(plantedCopy(plant), "handwritten"),
      AGAINST,
      5,
    );
  const onBudgets = (name: string, plant: plants.Plant): Promise<Series> =>
    repeat(`budgets: ${name}`, () => plantedCopy(plant), [], 2);
  const bytes =
    medianOf(await inLoop("nothing", plants.NOTHING), "allocatedBytesPerTurn") / DEBATE_CALLS;
  if (bytes) await inLoop("10% more work", plants.workFor("handwritten", bytes * 0.1));
  await onBudgets("nothing", plants.NOTHING);
  await onBudgets("25 ms a call in handwritten", plants.delayOf("handwritten", 25));
  await onBudgets("25 ms a call in langgraph", plants.delayOf("langgraph", 25));
  await onBudgets("an extra prompt line", plants.EXTRA_PROMPT_LINE);
  await onBudgets("a broken cache prefix", plants.BROKEN_PREFIX);
  return verdictTable(all);
}

/** A plant of work is sized by this figure of the unchanged commit. */
function medianOf({ outcomes }: Series, metric: string): number {
  const checks = outcomes.flatMap((outcome) => outcome.checks);
  const values = checks.flatMap((check) => (check.metric === metric && check.figures?.base) || []);
  return Number(percentile(values, 50));
}

function verdictTable(all: readonly Series[]): Table {
  return tableOf(all, [
    { title: "Planted", align: "left", cell: ({ name }) => name },
    ...["pass", "fail", "inconclusive", "unmeasured"].map((title) => ({
      title,
      cell: ({ outcomes }: Series) =>
        figure(outcomes.filter((one) => one.verdict === title).length),
    })),
    {
      title: "Seconds a run",
      cell: ({ outcomes }) => figure(mean(outcomes.map((one) => one.seconds))),
    },
    { title: "Failed on", align: "left", cell: failedMetrics },
  ]);
}

/** A fail is a catch only if it is on the metric that the plant should move. */
function failedMetrics({ outcomes }: Series): string {
  const names = outcomes.flatMap(({ checks }) => [
    ...new Set(checks.flatMap(({ verdict, metric }) => (verdict === "fail" && metric) || [])),
  ]);
  return [...Map.groupBy(names, String)]
    .map(([name, runs]) => `${name} in ${runs.length}`)
    .join(", ");
}
