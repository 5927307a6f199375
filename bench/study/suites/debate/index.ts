import { LAPSES, type Lapses, sumLapses } from "../../../../shared/debate/lapses.ts";
import type { DebateOutcome } from "../../../../shared/debate/workload.ts";
import { InputError } from "../../../../shared/input-error.ts";
import { type Metrics, namesOf } from "../../../core/metrics.ts";
import { ratio, sum } from "../../../core/statistics.ts";
import type { Shadowed } from "../../../gateway/cache/shadow.ts";
import { type Figures, summarise } from "../../../runner/figures.ts";
import { runClosedLoad } from "../../../runner/load/closed-load.ts";
import { debateSize, planLoad } from "../../../runner/load/plan.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { type Timing, withGateway } from "../../../runner/processes.ts";
import type { Suite } from "../../../suites/suite.ts";
import { summaryTable } from "../../../suites/tables.ts";
import { holdsDebates } from "../../../traffic/recording.ts";
import { latencyChart } from "../../charts/latency.ts";
import { debateSection } from "./view.ts";
import "./metrics.ts";

export const debateSuite: Suite = {
  name: "debate",
  speaksResponses: true,
  charts: { latency: latencyChart },
  question: "How much slower is the same debate on one loop than on another, as more run at once?",
  params: ["profile", "concurrency", "stream"],
  metrics: [...namesOf(summarise([]).metrics), ...LAPSES],
  run: runDebates,
  summary: ({ rows }) => [summaryTable(rows)],
  section: debateSection,
};

export async function runDebates(options: SuiteOptions): Promise<Measured> {
  const { source } = options;
  const recording = source.conversations ?? source.runs;
  if (recording && !holdsDebates(recording)) {
    throw new InputError(
      `the recording ${recording.name} holds no debates. Play it with --workload FILE or --suite workload.`,
    );
  }
  const plan = planLoad(options, debateSize(options));
  const measured = await withGateway((gateway) =>
    runClosedLoad(gateway, options, {
      ...plan,
      work: "debate",
      unit: "debate",
      figures: source.kind === "simulated" ? figuresOnScript : withLapses,
    }),
  );
  const lapsed = measured.rows.find(({ metrics }) => metrics.forfeitedTurns);
  if (source.kind !== "simulated" || !lapsed || measured.problem) return measured;
  const problem = `on ${lapsed.loop}, a turn was forfeited. The scripted model always speaks, so the loop is at fault.`;
  return { ...measured, problem };
}

function withLapses(timings: readonly Timing[]): Figures {
  return summarise(timings, (usual, of) => ({ ...usual, ...lapsesIn(of), ...shadowIn(of) }));
}

function shadowIn(timings: readonly Timing[]): Metrics {
  const all = timings.flatMap(({ shadowed }) => shadowed ?? []);
  if (all.length === 0) return {};
  const total = (name: keyof Shadowed): number => sum(all.map((one) => one[name]));
  return { simulatorHitRate: ratio(total("simulatorReadTokens"), total("simulatorInputTokens")) };
}

/** The script has no lapses, so its rows hold the counts only where a loop brought one about. */
function figuresOnScript(timings: readonly Timing[]): Figures {
  return Object.values(lapsesIn(timings)).some(Boolean) ? withLapses(timings) : summarise(timings);
}

function lapsesIn(timings: readonly Timing[]): Lapses {
  const outcomes: DebateOutcome[] = timings.flatMap(({ samples }) =>
    samples.map(({ outcome }) => outcome),
  );
  return sumLapses(outcomes.flatMap(({ lapses }) => lapses ?? []));
}
