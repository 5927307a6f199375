// The parts of a prompt to which a surplus of tokens is traced.
import type { MetricName, Metrics } from "../../../core/metrics.ts";
import { ratio, sum } from "../../../core/statistics.ts";

export const SOURCES = {
  System: "System prompt",
  ExtraTools: "Extra tools",
  ToolSchemas: "Tool schemas",
  MessageFields: "Message fields",
  ToolResults: "Tool results",
  MessageText: "Other text",
};

export type Source = keyof typeof SOURCES;
export type TokensBySource = Record<Source, number>;

export const SOURCE_NAMES = Object.keys(SOURCES) as Source[];

export function surplusMetric(source: Source): MetricName {
  return `surplus${source}Tokens`;
}

export function surplusOf(own: TokensBySource, baseline: TokensBySource): Metrics {
  const [inputTokens, base] = [sum(Object.values(own)), sum(Object.values(baseline))];
  return {
    inputTokens,
    surplusTokens: inputTokens - base,
    surplusShare: ratio(inputTokens - base, base),
    ...Object.fromEntries(SOURCE_NAMES.map((s) => [surplusMetric(s), own[s] - baseline[s]])),
  };
}
