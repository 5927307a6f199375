// How the debates of a long run ended, and whether the heap stayed flat.
import { count, declareMetrics, timing } from "../../../core/metrics.ts";

export const SOAK_METRICS = declareMetrics({
  debates: count("runs", 0, "neither"),
  streamedDebates: count("runs", 0, "neither"),
  stopAnswer: count("runs", 0, "higher"),
  stopError: count("runs"),
  stopMaxSteps: count("runs"),
  stopMaxCost: count("runs"),
  stopTimeout: count("runs"),
  stopAborted: count("runs"),
  stopTruncated: count("runs"),
  thrown: count("runs"),
  neverEnded: count("runs"),
  requests: count("calls", 0, "neither"),
  faultsInjected: count("calls", 0, "neither"),
  heapMb: timing("MB", 2),
  heapGrowthMb: timing("MB", 2),
  maxHeapGrowthMb: count("MB", 1, "neither"),
  heapGrowthBytesPerDebate: timing("bytes"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    soak: typeof SOAK_METRICS;
  }
}
