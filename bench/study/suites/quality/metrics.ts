// How often something happened in the trials.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const RATE_METRICS = declareMetrics({
  count: count("items", 0, "neither"),
  trials: count("items", 0, "neither"),
  ungradable: count("items"),
  rate: count("share", 0, "neither"),
  rateLow: count("share", 0, "neither"),
  rateHigh: count("share", 0, "neither"),
  caught: count("items", 0, "higher"),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    quality: typeof RATE_METRICS;
  }
}
