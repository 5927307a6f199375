// How much code a framework takes, and how much it adds to a prompt.
import { count, declareMetrics } from "../../../core/metrics.ts";

export const PEER_METRICS = declareMetrics({
  ownLines: count("items"),
  sharedLines: count("items"),
  packages: count("items"),
  installedMb: count("MB", 1),
  surplusTokens: count("tokens"),
  surplusShare: count("share", 1),
});

declare module "../../../core/metrics.ts" {
  interface DeclaredMetrics {
    peers: typeof PEER_METRICS;
  }
}
