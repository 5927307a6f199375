import { overRounds } from "../../core/comparison.ts";
import { type MetricName, type Metrics, rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import type { Contestant } from "../../runner/experiment.ts";

interface CpuTrial {
  readonly contestant: Contestant;
  readonly params: Row["params"];
  readonly result: Metrics;
}

/** One row from its rounds. `timings` are their geometric means, and the counts are the first round's. */
export function cpuRow(trials: [CpuTrial, ...CpuTrial[]], timings: readonly MetricName[]): Row {
  const rounds = trials.map(({ result }) => ({ metrics: rounded(result), samplesMs: [] }));
  const means = timings.map((name) => [name, overRounds({ rounds }, name)?.value ?? null]);
  const [{ contestant, params, result }] = trials;
  const metrics = rounded({ ...result, ...Object.fromEntries(means) });
  return { loop: contestant.name, params, metrics, rounds };
}
