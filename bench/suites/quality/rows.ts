import type { Metrics } from "../../core/metrics.ts";
import { rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { proportion } from "../../core/statistics.ts";
import { failed, type Played, wireMetrics } from "../../runner/drivers/tasks.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { MEASURES, type Measure, tally } from "./measures.ts";
import type { Finding } from "./observe.ts";
import { CONDITIONS, type Condition, type Task } from "./plan.ts";

type Play = Omit<Played<Task, Finding>, "seen">;

/** One for each measure, condition and loop. */
export function rowsOf(played: readonly Play[], options: SuiteOptions): Row[] {
  const loops = [...new Set(played.map(({ loop }) => loop))];
  return (Object.keys(MEASURES) as Measure[]).flatMap((measure) => {
    const metricsOf = (condition: Condition | undefined, loop: string): Metrics => {
      const plays = played.filter((one) => one.task.condition === condition && one.loop === loop);
      return measured(measure, plays, options);
    };
    const conditions = CONDITIONS.filter(({ measures }) => measures.includes(measure));
    return conditions.flatMap((condition) =>
      loops.flatMap((loop) => {
        const { control, anchors = "on" } = condition;
        const metrics = metricsOf(condition, loop);
        if (!metrics.runs) return [];
        const caught = control
          ? Number(clearlyWorse(measure, metrics, metricsOf(conditions[0], loop)))
          : null;
        const params = { measure, anchors, control: control ?? "none", stream: options.stream };
        return { loop, params, metrics: rounded({ ...metrics, caught }) };
      }),
    );
  });
}

function measured(measure: Measure, plays: readonly Play[], options: SuiteOptions): Metrics {
  // What the provider or the cap cut short is a failure of the run, and no fault of the model.
  const observations = plays.flatMap((play) =>
    (play.result.observed[measure] ?? []).filter((seen) => seen !== null || !failed(play)),
  );
  const counts = tally(measure, observations);
  const rate = proportion(counts.count, counts.trials);
  return {
    runs: plays.length,
    failures: plays.filter(failed).length,
    ...counts,
    rate: rate?.value ?? null,
    rateLow: rate?.interval?.[0] ?? null,
    rateHigh: rate?.interval?.[1] ?? null,
    ...wireMetrics(options, plays),
  };
}

/** A control that scored badly only because it could not be graded has shown nothing. */
function clearlyWorse(measure: Measure, control: Metrics, model: Metrics): boolean {
  const [lower, upper] = MEASURES[measure].good === "low" ? [model, control] : [control, model];
  return control.ungradable === 0 && (lower.rateHigh ?? 1) < (upper.rateLow ?? 0);
}
