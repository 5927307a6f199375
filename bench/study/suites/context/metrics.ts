// What became of a task that outgrew the context window.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const CONTEXT_METRICS = declareMetrics({
  overflows: count("calls"),
  firstOverflowCall: count("calls", 0, "neither"),
  summaries: count("calls", 0, "neither"),
  compactions: count("items", 0, "neither"),
  factsPlanted: count("items", 0, "neither"),
  factsInFinalRequest: count("items", 0, "higher"),
  answerCorrect: count("items", 0, "higher"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    context: typeof CONTEXT_METRICS;
  }
}
