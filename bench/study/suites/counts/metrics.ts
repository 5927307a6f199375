// How the simulator's counts compare with the providers'.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const COUNT_METRICS = declareMetrics({
  calls: count("calls", 0, "neither"),
  reportedInputTokens: count("tokens", 0, "neither"),
  reportedReadTokens: count("tokens", 0, "neither"),
  laterCalls: count("calls", 0, "neither"),
  agreeingCalls: count("calls", 0, "higher"),
  refusedCalls: count("calls"),
  worstError: count("share", 1),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    counts: typeof COUNT_METRICS;
  }
}
