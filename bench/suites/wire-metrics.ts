/** The names that `wireMetrics` gives, apart from it so that a suite's index loads no gateway. */
export const WIRE_METRICS = [
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "cacheHitRate",
  "cost",
];
