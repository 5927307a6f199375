// How the tasks of the triage and shopping suites were graded.
import { count, declareMetrics } from "../../core/metrics.ts";

export const GRADE_METRICS = declareMetrics({
  solved: count("runs", 0, "higher"),
  explained: count("runs", 0, "higher"),
  best: count("runs", 0, "higher"),
  acceptable: count("runs", 0, "neither"),
  wrong: count("runs"),
  failed: count("runs"),
  runaways: count("runs"),
  toolCalls: count("calls", 1),
  steps: count("calls", 1),
  repeatedCalls: count("calls", 1),
  wastedTokens: count("tokens"),
});

declare module "../../core/metrics.ts" {
  interface DeclaredMetrics {
    grades: typeof GRADE_METRICS;
  }
}
