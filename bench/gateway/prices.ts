// What a call costs: at the user's own prices, or else at those that genai-prices lists for its model.
// That library updates itself from the network only if it is told to, and nothing here tells it.
import { calcPrice, type ModelPrice } from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import { costOf, type Prices } from "../../shared/agent/prices.ts";
import { LISTED_CURRENCY, type OwnPrices } from "../core/settings.ts";
import type { Served } from "./call.ts";

export interface CallPrices extends Prices {
  /** That of a write to Anthropic's cache which lasts an hour. */
  readonly longWrite?: number;
}

/** Gives undefined for a model with no known price. Some models charge more for a long input. */
export type PriceList = (model: string, inputTokens?: number | null) => CallPrices | undefined;

/** A router or a cloud may call a model by a name that only its own list has. */
const RESELLERS = ["openrouter", "groq", "aws", "together", "fireworks"];

const listed = new LRUCache<string, { prices?: ModelPrice }>({
  max: 100,
  memoMethod(model) {
    const found = [
      calcPrice({}, model.replace(/^.*[/:](?=[a-z])/, "")),
      ...RESELLERS.map((providerId) => calcPrice({}, model, { providerId })),
    ];
    return { prices: found.find(Boolean)?.model_price };
  },
});

export const listedPrices: PriceList = (model, inputTokens) => {
  const { prices } = listed.memo(model.slice(0, 200));
  const priceOf = (name: string): number | undefined => {
    const price = prices?.[`${name}_mtok`];
    if (typeof price !== "object") return price;
    return price.tiers.findLast(({ start }) => Number(inputTokens) > start)?.price ?? price.base;
  };
  const [input, output] = [priceOf("input"), priceOf("output")];
  if (input === undefined || output === undefined) return undefined;
  const [cacheRead, cacheWrite] = [priceOf("cache_read"), priceOf("cache_write")];
  return { input, output, cacheRead, cacheWrite, longWrite: priceOf("cache_write_1h") };
};

export function priceListOf({ byModel, forAll, currency }: OwnPrices): PriceList {
  return (model, inputTokens) =>
    byModel.get(model) ??
    forAll ??
    (currency === LISTED_CURRENCY ? listedPrices(model, inputTokens) : undefined);
}

/** It is NaN for tokens that have no price, so that no sum can pass for the whole. */
export function costOfCall(
  { usage, longWriteTokens = 0 }: Pick<Served, "usage" | "longWriteTokens">,
  prices: CallPrices | undefined,
): number | null {
  if (usage.input === null) return null;
  if (!prices) return Number.NaN;
  const { input, cacheWrite = input, longWrite = 2 * input } = prices;
  const cost = Number(costOf({ ...usage, output: usage.output ?? 0 }, prices));
  return cost + (longWriteTokens * Math.max(0, longWrite - cacheWrite)) / 1e6;
}
