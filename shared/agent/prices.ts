import type { Usage } from "./usage.ts";

/** Per million tokens, in any one currency. A missing cache price means the input price. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** Null when the provider left out its input or output count. */
export function costOf(usage: Usage, prices: Prices): number | null {
  if (usage.input === null || usage.output === null) return null;
  const read = usage.cacheRead ?? 0;
  const written = usage.cacheWrite ?? 0;
  const perMillion =
    Math.max(0, usage.input - read - written) * prices.input +
    read * (prices.cacheRead ?? prices.input) +
    written * (prices.cacheWrite ?? prices.input) +
    usage.output * prices.output;
  return perMillion / 1e6;
}

/** One unknown part makes the whole unknown. */
export function addCost(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}

export interface CostStop {
  readonly stop: "max_cost" | "error";
  readonly error?: string;
}

/** Says why a cost cap forbids another model call, if it does. What cannot be priced is not free. */
export function costStop(
  spent: number | null,
  maxCost: number,
  prices: Prices | undefined,
): CostStop | undefined {
  if (maxCost === Number.POSITIVE_INFINITY) return undefined;
  if (!prices)
    return { stop: "error", error: "a cost cap needs prices. Set them, or lift the cap." };
  if (spent === null) {
    return { stop: "error", error: "the provider reported no usage, so the cost cap cannot hold." };
  }
  return spent < maxCost ? undefined : { stop: "max_cost" };
}
