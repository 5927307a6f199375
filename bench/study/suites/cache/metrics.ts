// Where tokens went under a cache, and what they cost.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const CACHE_METRICS = declareMetrics({
  uncachedTokens: count("tokens"),
  costInInputTokens: count("tokens"),
  bestHitRate: count("share", 1, "higher"),
  readPrice: count("ratio", 2, "neither"),
  writePrice: count("ratio", 2, "neither"),
  outputPrice: count("ratio", 2, "neither"),
  simulatorInputTokens: count("tokens", 0, "neither"),
  simulatorReadTokens: count("tokens", 0, "neither"),
  llamaInputTokens: count("tokens", 0, "neither"),
  llamaReadTokens: count("tokens", 0, "neither"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    cache: typeof CACHE_METRICS;
  }
}
