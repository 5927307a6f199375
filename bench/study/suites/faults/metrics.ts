// How runs ended under a fault.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const FAULT_METRICS = declareMetrics({
  recovered: count("runs", 0, "higher"),
  stopped: count("runs", 0, "neither"),
  hung: count("runs"),
  silentlyWrong: count("runs"),
  thrown: count("runs"),
  extraCalls: count("calls"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    faults: typeof FAULT_METRICS;
  }
}
