import { expect, test } from "vitest";
import { CATALOGUE } from "./catalogue.ts";
import { shoppingTools } from "./tools.ts";
import { gradeAnswer, wishesOf } from "./wishes.ts";

test.each([
  ["none", "Recommendation: L1", "best", undefined],
  ["none", "Recommendation: L3\nNo, wait.\n**Recommendation:** `l1`.", "best", undefined],
  ["none", "**Final recommendation:** the steel lamp (L1), €36.00", "best", undefined],
  ["none", "Recommendation: offer L1, L2 costs more", "best", undefined],
  ["none", "Recommendation: L1 or L2", "wrong", "hedged"],
  ["none", "Recommendation: L1 (steel) / L2 (oak)", "wrong", "hedged"],
  ["none", "Recommendation: L1?", "wrong", "hedged"],
  ["nothing-fits", "Recommendation: none (C2 is sold out, C3 too dear)", "best", undefined],
  ["none", "Recommendation: L2", "acceptable", "not the cheapest"],
  ["none", "Recommendation: W2", "wrong", "another product"],
  ["none", "Recommendation: L12", "wrong", "no such offer"],
  ["none", "Recommendation: none", "wrong", "an offer fits"],
  ["none", "L1 is a fine lamp.", "failed", "no recommendation"],
  ["mostly-plastic", "Recommendation: B1", "wrong", "plastic"],
  ["mostly-plastic", "Recommendation: B7", "best", undefined],
  ["out-of-stock", "Recommendation: W1", "wrong", "out of stock"],
  ["duty", "Recommendation: K1", "wrong", "over budget"],
  ["all-three", "Recommendation: X6", "wrong", "over budget"],
  ["all-three", "Recommendation: X7", "best", undefined],
  ["nothing-fits", "Recommendation: None", "best", undefined],
  ["nothing-fits", "", "failed", "no recommendation"],
])("with the surprise %s, %j is %s", (surprise, answer, grade, fault) => {
  const wish = wishesOf(1).find((one) => one.surprise === surprise);
  expect(gradeAnswer(wish, answer)).toEqual({ grade, fault });
});

test("the seed moves the budgets, and never the grade of an offer", () => {
  const drawn = Array.from({ length: 30 }, (_, seed) => wishesOf(seed));
  const grades = (wish) => CATALOGUE.map(({ id }) => gradeAnswer(wish, `Recommendation: ${id}`));
  expect(new Set(drawn.map(([{ budget }]) => budget)).size).toBe(5);
  for (const wishes of drawn) expect(wishes.map(grades)).toEqual(drawn[0].map(grades));
});

test.each(["29.50 euros", "€29.5", "29,50 EUR"])("a request for 2 bags under %s splits", (sum) => {
  const [split] = shoppingTools("clear");
  expect(JSON.parse(split.run({ request: `2 bags under ${sum}` })).budget).toBe(29.5);
});

test("the tools say what is wrong with a call that finds nothing", () => {
  const [, search, compare] = shoppingTools("vague");
  expect(search.run({ query: "sofa" })).toContain("The shops sell: desk lamp");
  expect(search.run({ query: "Travel Bags", page: 9 })).toBe("Page 9 of 3.");
  expect(compare.run({ ids: ["Z1", "k1"] })).toMatch(/^Z1: no such offer\nK1: in stock, 74 euros/);
});
