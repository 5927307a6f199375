// The debate on a real model, with the server's own cache counts beside the simulator's.
import { LOOP, metric } from "../../../core/columns.ts";
import { markdownCode } from "../../../core/markdown.ts";
import type { Metrics } from "../../../core/metrics.ts";
import { counted, figure, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import type { Section } from "../../../core/section.ts";
import { estimateMean, ratio } from "../../../core/statistics.ts";
import { type Table, tableOf } from "../../../core/table.ts";
import { cacheModelFor } from "../../../gateway/cache/models.ts";
import { liveSource } from "../../../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { conditions, rateText } from "../../../suites/sentences.ts";
import type { Suite } from "../../../suites/suite.ts";
import { debateSuite, runDebates } from "../debate/index.ts";
import { lapseDetails } from "../debate/view.ts";
import { evidenceLabel, liveOnly, SAMPLES } from "./plan.ts";

export const liveDebateSuite: Suite = {
  ...liveOnly("live-debate"),
  name: "live-debate",
  speaksResponses: true,
  question:
    "What does a real model do in the debate, and does its server cache what the simulator says?",
  params: [...(debateSuite.params ?? []), "cache"],
  metrics: [...(debateSuite.metrics ?? []), "simulatorHitRate"],
  run,
  summary: (results) => [table(results.rows), ...findings(results), evidenceLabel(results)],
  section,
};

/** Warming up is left out, since nearly all of the time is the model's. */
function run(options: SuiteOptions): Promise<Measured> {
  const { source, quick, rounds = quick ? 1 : SAMPLES.rounds } = options;
  if (!source.live) throw new Error("the suite's check lets only a live model pass");
  const cache = source.live.isLocal
    ? "llama.cpp"
    : cacheModelFor({ model: source.model, messages: [] }, "openai").name;
  return runDebates({
    ...options,
    source: liveSource({ ...source.live, shadow: cache }),
    cache,
    rounds,
    warmUp: false,
  });
}

function section(results: Results): Section {
  const { rows } = results;
  return {
    setting:
      `The model holds the debate on each loop. The gateway also shows each request to the simulator's ${markdownCode(String(rows[0]?.params.cache))} cache. ` +
      `${conditions(results)} ${evidenceLabel(results)}`,
    findings: findings(results),
    table: {
      ...table(rows),
      notes: ["The figures are means per debate. Calls and tokens are the server's counts."],
    },
    details: lapseDetails(rows),
    limits: [
      "The model's replies are sampled, so the loops did not do the same work, and their times do not compare them.",
      "The simulator has a tokenizer and a chat template of its own, so only the hit rates compare.",
      "The interval of the gap is Student's 95%, over the rounds of each loop. The server's cache is not emptied between them.",
    ],
  };
}

function table(rows: readonly Row[]): Table {
  return tableOf(rows, [
    LOOP,
    metric("Debates", "runs"),
    { title: "Seconds", cell: ({ metrics }) => figure(ratio(metrics.p50Ms, 1000)) },
    metric("Calls", "modelCalls", 1),
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Server's hit rate", "cacheHitRate"),
    metric("Simulator's", "simulatorHitRate"),
    metric("Failed", "failures"),
  ]);
}

function findings({ rows }: Results): string[] {
  const runs = total(rows, "runs");
  const finished = runs - total(rows, "failures");
  const judged = finished - total(rows, "missingVerdicts");
  const verdicts = judged - total(rows, "splitBallots");
  return [
    `The loops finished ${figure(finished)} of ${counted(runs, "debate")}. The judge cast two valid ballots in ${figure(judged)} of them. A verdict also needs the ballots to agree, so those with a verdict are ${rateText(verdicts, finished)}.`,
    cacheFinding(rows.flatMap(({ rounds = [] }) => rounds.map(({ metrics }) => metrics))),
  ];
}

function cacheFinding(rounds: readonly Metrics[]): string {
  const pairs = rounds.flatMap(({ cacheHitRate: real, simulatorHitRate: simulated }) =>
    real == null || simulated == null ? [] : { real, simulated },
  );
  if (pairs.length === 0)
    return "The server reported no cached tokens, so there is nothing to compare.";
  const real = estimateMean(pairs.map((pair) => pair.real)).value;
  const gap = estimateMean(pairs.map((pair) => 100 * (pair.simulated - pair.real)));
  const range = gap.interval ? ` (${gap.interval.map((end) => figure(end, 1)).join(" to ")})` : "";
  return (
    `The server read ${percent(real, 1)} of the input from its cache, and the simulator ${percent(real + gap.value / 100, 1)}. ` +
    `The gap is ${figure(gap.value, 1)} points${range} over ${counted(pairs.length, "trial")}.`
  );
}
