// How much code a loop takes.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const SOURCE_METRICS = declareMetrics({
  lines: count("items"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    source: typeof SOURCE_METRICS;
  }
}
