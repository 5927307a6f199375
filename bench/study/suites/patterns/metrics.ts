// What one run of a graph costs.
import { count, declareMetrics, timing } from "../../../core/metrics.ts";

export const PATTERN_METRICS = declareMetrics({
  cpuMsPerRun: timing("ms", 2),
  totalTokens: count("tokens"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    patterns: typeof PATTERN_METRICS;
  }
}
