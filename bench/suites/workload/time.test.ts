import { expect, test } from "vitest";
import { turnPartsTable } from "./time.ts";

test("many small tools share a line, and a large one keeps its own", () => {
  const tools = { search: 30, a: 1, b: 2, c: 3, d: 4 };
  const metrics = {
    "turnMs:after": 60,
    ...Object.fromEntries(Object.entries(tools).map(([name, ms]) => [`turnMs:tool:${name}`, ms])),
  };
  const { rows } = turnPartsTable([{ loop: "mine", params: { concurrency: 1 }, metrics }]);
  expect(rows.map((cells) => [cells[2], cells[4]])).toEqual([
    ["The tool search", "30%"],
    ["4 tools, each under 5%", "10%"],
    ["The time after the last call", "60%"],
  ]);
});
