// Runs the real `check` again and again, on copies that have a planted regression or none.
// docs/gate.md gives the rates that this found.
import { join } from "node:path";
import { figure } from "../../bench/core/numbers.ts";
import { ROOT } from "../../bench/core/paths.ts";
import { mean, percentile } from "../../bench/core/statistics.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";
import { notify } from "../../bench/core/terminal.ts";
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
const AGENT_FLAGS = [
  ...["--loops", `./${plants.AGENT_FOLDER}/agent.json`],
  ...["--recording", join(ROOT, "examples/bookshop.jsonl")],
];

export async function run(flags: Flags): Promise<Table> {
  const all: Series[] = [];
  async function repeat(name: string, root: string, args: string[], usual = 20): Promise<Series> {
    const outcomes: GateOutcome[] = [];
    while (outcomes.length < roundsOf(flags, usual)) {
      notify(`${name}, run ${outcomes.length + 1}`);
      outcomes.push(await runGate(root, args));
    }
    all.push({ name, outcomes });
    return { name, outcomes };
  }
  const inAgent = (name: string, plant: plants.Plant): Promise<Series> =>
    repeat(`agent: ${name}`, plantedAgent(plant), [...AGAINST, ...AGENT_FLAGS]);
  const inLoop = (name: string, plant: plants.Plant): Promise<Series> =>
    repeat(`handwritten: ${name}`, keepOneBudget(plantedCopy(plant), "handwritten"), AGAINST);
  const onBudgets = (name: string, plant: plants.Plant, runs = 2): Promise<Series> =>
    repeat(`budgets: ${name}`, plantedCopy(plant), [], runs);

  await inAgent("turns with no model call", plants.APOLOGIES);
  if (flags.quick) return verdictTable(all);
  const cpuMs = medianOf(await inAgent("nothing", plants.NOTHING), "cpuMsPerCall");
  await inAgent("20% more CPU", plants.agentBusyFor(cpuMs * 0.2));
  await inAgent("a timestamp in the system prompt", plants.TIMESTAMP);
  await inAgent("ten more tools", plants.TEN_TOOLS);
  await inAgent("a wait of 20 ms a call", plants.agentWaits(20));
  const bytes = medianOf(await inLoop("nothing", plants.NOTHING), "allocatedBytesPerCall");
  await inLoop("10% more work", plants.workFor("handwritten", bytes * 0.1));
  await onBudgets("nothing", plants.NOTHING, 8);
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
    ...["pass", "fail", "inconclusive"].map((title) => ({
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
