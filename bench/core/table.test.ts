import { expect, test } from "vitest";
import { tableOf, terminalTable } from "./table.ts";

test("columns line up in a terminal, whatever the width of their characters", () => {
  const table = tableOf(
    ["客服", "cafe\u0301", "agent"],
    [
      { title: "Loop", align: "left", cell: (name) => name },
      { title: "n", cell: () => "1" },
    ],
  );
  expect(terminalTable(table).split("\n")).toEqual([
    "Loop   n",
    "客服   1",
    "cafe\u0301   1",
    "agent  1",
  ]);
});
