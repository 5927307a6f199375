import { expect, test } from "vitest";
import { shoppingTools } from "./tools.ts";
import { gradeAnswer, WISHES } from "./wishes.ts";

test.each([
  ["none", "Recommendation: L1", "best", undefined],
  ["none", "Recommendation: L3\nNo, wait.\n**Recommendation:** `l1`.", "best", undefined],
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
  const wish = WISHES.find((one) => one.surprise === surprise);
  expect(gradeAnswer(wish, answer)).toEqual({ grade, fault });
});

test("the tools say what is wrong with a call that finds nothing", () => {
  const [, search, compare] = shoppingTools("vague");
  expect(search.run({ query: "sofa" })).toContain("The shops sell: desk lamp");
  expect(search.run({ query: "Travel Bags", page: 9 })).toBe("Page 9 of 3.");
  expect(compare.run({ ids: ["Z1", "k1"] })).toMatch(/^Z1: no such offer\nK1: in stock, 74 euros/);
});
