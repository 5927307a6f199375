import { describe, expect, it } from "vitest";
import { costOf, costStop } from "./prices.ts";

const usage = { input: 4e6, output: 1e6, cacheRead: 2e6, cacheWrite: 1e6 };
const prices = { input: 2, output: 10 };

describe("cost", () => {
  it("charges each token once, at its own price", () => {
    expect(costOf(usage, { ...prices, cacheRead: 0.25, cacheWrite: 3 })).toBe(2 + 10 + 0.5 + 3);
  });

  it("charges the input price where a cache price or a cache count is missing", () => {
    expect(costOf(usage, prices)).toBe(18);
    expect(
      costOf({ ...usage, cacheRead: null, cacheWrite: null }, { ...prices, cacheRead: 0 }),
    ).toBe(18);
  });

  it.each(["input", "output"])("is unknown without the %s count", (count) => {
    expect(costOf({ ...usage, [count]: null }, prices)).toBeNull();
  });

  it("stops a run whose cap or price is not a number", () => {
    expect(costStop(0, Number.NaN, prices)?.stop).toBe("max_cost");
    expect(costStop(costOf(usage, { ...prices, input: Number.NaN }), 99, prices)?.stop).toBe(
      "max_cost",
    );
  });
});
