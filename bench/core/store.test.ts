import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { withoutQuotes } from "../report/user/quotes.ts";
import { differenceText } from "../runner/parity.ts";
import { linesOn } from "../suites/gateway/row.ts";
import { Store } from "./store.ts";

/** Gives a fixture as it is stored, and as it is read. */
function fixture(folder, suite) {
  const store = new Store(join(ROOT, "bench/core/fixtures", folder));
  const { stamp: _, ...old } = JSON.parse(readFileSync(store.pathOf(suite), "utf8"));
  return { old, results: store.read([suite])[0] };
}

test("results of format 1 open whole, and read the same once they are stored again", () => {
  const { old, results } = fixture("format-1", "debate");
  expect(results).toMatchObject({ ...old, format: 2, owner: "study" });
  const store = new Store(tempFolder());
  store.write(results);
  expect(store.readAll([])).toEqual([results]);
});

test("the inputs and a difference of format 1 become fields", () => {
  const { old, results } = fixture("format-1-quoted", "workload");
  const inputs = { loops: ["handwritten", "langgraph-stock"], texts: ["recording", "workload"] };
  expect(results).toMatchObject({ ...old, format: 2, owner: "user", inputs });
  const [{ difference, loops }] = results.parity;
  expect(differenceText(difference, loops)).toBe(old.parity[0].firstDifference);
  expect(difference.surplus.tokens).toBeGreaterThan(0);
  expect(JSON.stringify(difference.excerpts)).toContain("$schema");
  expect(JSON.stringify(withoutQuotes(results))).not.toContain("$schema");
});

test("a gateway's note of format 1 becomes examples, whose quotes can be left out", () => {
  const { old, results } = fixture("format-1-quoted", "gateway");
  const [row] = results.rows;
  const lines = row.examples.map(({ topic }) => `${topic} ${linesOn(topic, row)}`);
  expect(lines).toEqual(old.rows[0].note.split("\n"));
  expect(row.examples.map(({ quote }) => quote.includes("4111-"))).toEqual([true, true]);
  expect(JSON.stringify(withoutQuotes(results))).not.toContain("4111-");
});

test.each([
  ["{", /not JSON/],
  ['{"format":3}', /Upgrade loop-bench/],
  ['{"format":1,"suite":"debate"}', /cannot be read/],
])("the file of a known suite is refused when it holds %s", (text, error) => {
  const store = new Store(tempFolder());
  writeFileSync(store.pathOf("debate"), text);
  expect(() => store.readAll(["debate"])).toThrow(error);
});
