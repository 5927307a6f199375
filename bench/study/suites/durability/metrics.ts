// What saved state buys and costs.
import { count, declareMetrics, timing } from "../../../core/metrics.ts";

export const DURABILITY_METRICS = declareMetrics({
  kills: count("runs", 0, "neither"),
  races: count("runs", 0, "neither"),
  forks: count("runs", 0, "neither"),
  forked: count("runs", 0, "higher"),
  verdicts: count("runs", 0, "neither"),
  refused: count("runs", 0, "neither"),
  killPoints: count("items", 0, "neither"),
  finished: count("runs", 0, "higher"),
  approved: count("runs", 0, "higher"),
  rejected: count("runs", 0, "higher"),
  exactlyOnce: count("runs", 0, "higher"),
  readableAfter: count("runs", 0, "higher"),
  repeatedModelCalls: count("calls"),
  repeatedToolEffects: count("calls"),
  beyondInFlight: count("runs"),
  modelCallsSavedPerKill: count("calls", 1, "higher"),
  breakEvenCrashRate: timing("share", 2),
  startMs: timing("ms"),
  resumeMs: timing("ms"),
  msPerStep: timing("ms", 2),
  cpuMsPerStep: timing("ms", 2),
  addedMsPerStep: timing("ms", 2),
  addedCpuMsPerStep: timing("ms", 2),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    durability: typeof DURABILITY_METRICS;
  }
}
