// A live model's lapses, as totals over a row's debates, and what the simulator would have cached.
import { LAPSES, type Lapse } from "../../../../shared/debate/lapses.ts";
import { count, declareMetrics, type Metric } from "../../../core/metrics.ts";

export const DEBATE_METRICS = declareMetrics({
  ...(Object.fromEntries(LAPSES.map((lapse) => [lapse, count("items")])) as Record<Lapse, Metric>),
  simulatorHitRate: count("share", 1, "neither"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    debate: typeof DEBATE_METRICS;
  }
}
