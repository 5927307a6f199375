// What a process costs before it is warm.
import { declareMetrics, timing } from "../../../core/metrics.ts";

export const OVERHEAD_METRICS = declareMetrics({
  coldStartMs: timing("ms"),
  warmUpCpuMsPerCall: timing("ms", 2),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    overhead: typeof OVERHEAD_METRICS;
  }
}
