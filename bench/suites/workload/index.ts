import { type Metrics, namesOf, only } from "../../core/metrics.ts";
import { percentile, ratio, sum } from "../../core/statistics.ts";
import { metricsOf } from "../../gateway/totals.ts";
import { CODING } from "../../runner/contestants/workload-file.ts";
import { type Figures, summarise, totalsOf } from "../../runner/figures.ts";
import { runClosedLoad } from "../../runner/load/closed-load.ts";
import { checkOwnWork, withOwnWork } from "../../runner/load/own-work.ts";
import { planLoad } from "../../runner/load/plan.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import type { Timing } from "../../runner/processes.ts";
import type { Suite } from "../suite.ts";
import { workloadSection, workloadSummary } from "./view.ts";

export const workloadSuite: Suite = {
  name: "workload",
  speaksResponses: true,
  question:
    "On real conversations or your own task, what does each loop cost in time, CPU, memory and tokens?",
  params: ["workload", "profile", "concurrency", "arrivalsPerSec", "thinkMs", "stream"],
  metrics: namesOf(figuresOf([]).metrics),
  command: "loop-bench run --recording FILE",
  takesAgents: true,
  check: checkOwnWork,
  leftOut: ({ workload, source }) =>
    workload || source.kind === "recorded" ? undefined : "it needs --recording or --workload",
  run,
  summary: workloadSummary,
  section: workloadSection,
};

/** On the coding workload, the usual levels would measure the gateway, which reads 300 kB in each call. */
export function withCodingDefaults(options: SuiteOptions): SuiteOptions {
  const { workload, source, profile = "fast", concurrency, rate } = options;
  if (workload !== CODING || source.kind !== "simulated" || concurrency || rate) return options;
  return { ...options, concurrency: [profile === "fast" || profile === "instant" ? 2 : 10] };
}

function run(given: SuiteOptions): Promise<Measured> {
  const options = withCodingDefaults(given);
  return withOwnWork(options, async (gateway, { workload, warmUpOn, played, ...size }) => {
    const measured = await runClosedLoad(gateway, options, {
      ...planLoad(options, { ...size, params: { workload: workload.name } }),
      work: workload,
      warmUpOn,
      unit: played.recording ? "conversation" : "run",
      figures: figuresOf,
    });
    return { ...measured, ...played };
  });
}

/** The debate's figures, under names that fit any work, and those of a conversation's turns. */
export function figuresOf(timings: readonly Timing[]): Figures {
  return summarise(timings, ({ debatesPerSec = null, ...rest }, of): Metrics => {
    return { ...rest, runsPerSec: debatesPerSec, ...turnMetrics(of, rest) };
  });
}

function turnMetrics(timings: readonly Timing[], usual: Metrics): Metrics {
  const totals = totalsOf(timings);
  const outcomes = timings.flatMap(({ samples }) => samples.map(({ outcome }) => outcome));
  const allMs = outcomes.flatMap(({ turnsMs = [] }) => turnsMs);
  // The last turn of a conversation that failed has no latency, but its calls are counted.
  const answeredMs = outcomes.flatMap(({ stop, turnsMs = [] }) =>
    stop === "answer" ? turnsMs : turnsMs.slice(0, -1),
  );
  const split = sum(
    outcomes.map(({ stop, turnsMs = [] }) => (stop === "answer" ? turnsMs.length : 0)),
  );
  const parts: Record<string, number> = {};
  for (const [name, ms] of timings.flatMap(({ timeParts = {} }) => Object.entries(timeParts))) {
    parts[`turnMs:${name}`] = (parts[`turnMs:${name}`] ?? 0) + ms / split;
  }
  const own = Object.entries(parts).filter(([name]) => !/^turnMs:(model|host):/.test(name));
  const ownMs = own.length > 0 ? sum(own.map(([, ms]) => ms)) * allMs.length : null;
  const turns = allMs.length || outcomes.length;
  const perTurn = (perCall: number | null | undefined): number | null =>
    ratio(perCall && perCall * totals.calls, turns);
  return {
    ...only(metricsOf(totals, outcomes.length), [
      "unmatchedCalls",
      "closingCalls",
      "modelMsPerCall",
    ]),
    turnP50Ms: percentile(answeredMs, 50),
    turnP95Ms: percentile(answeredMs, 95),
    turns: allMs.length > 0 ? answeredMs.length : null,
    ownMsPerCall: ratio(ownMs, totals.calls),
    ownMsPerTurn: ratio(ownMs, turns),
    cpuMsPerTurn: perTurn(usual.cpuMsPerCall),
    allocatedBytesPerTurn: perTurn(usual.allocatedBytesPerCall),
    heldKbPerTurn: ratio(
      sum(timings.map(({ heldBytes = Number.NaN }) => heldBytes / 1000)),
      sum(timings.map(({ playedTurns = 0 }) => playedTurns)),
    ),
    ...parts,
  };
}
