// The fixtures are of a real test: two k6 processes with one conversation each, and one gateway.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../testing/cli.ts";
import { mergeFiles } from "./merge.ts";

const [ONE, OTHER, LEDGER] = ["k6-1", "k6-2", "ledger-format-1"].map((name) =>
  join(import.meta.dirname, "fixtures", `${name}.json`),
);

function changed(path, change) {
  const copy = join(tempFolder(), "changed.json");
  writeFileSync(copy, change(readFileSync(path, "utf8")));
  return copy;
}

test("a percentile is that of all samples, which are 82, 164 and 419 ms", () => {
  const { problem, rows } = mergeFiles([LEDGER, ONE, OTHER]);
  expect(problem).toBeUndefined();
  const { turns, turnP50Ms, turnP95Ms } = rows[0].metrics;
  expect([turns, Math.round(turnP50Ms), Math.round(turnP95Ms)]).toEqual([3, 164, 419]);
});

test("a ledger that a shell saved as UTF-16 gives the same figures", () => {
  const saved = changed(LEDGER, (text) =>
    Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  );
  expect(mergeFiles([saved, ONE, OTHER]).rows).toEqual(mergeFiles([LEDGER, ONE, OTHER]).rows);
});

test("a k6 that was killed leaves a conversation that counts as failed", () => {
  const torn = changed(ONE, (text) => text.slice(0, text.lastIndexOf('"turn_duration"')));
  const { problem, rows } = mergeFiles([LEDGER, torn, OTHER]);
  expect([rows[0].metrics.failures, problem]).toEqual([1, expect.stringContaining("did not end")]);
});

test("an apology with a good status shows as an answer that was never served", () => {
  const fewer = changed(LEDGER, (text) => text.replace('"answers": 3', '"answers": 2'));
  expect(mergeFiles([fewer, ONE, OTHER]).problem).toContain("the agent hid an error");
});
