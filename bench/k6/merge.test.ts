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

test("a ledger whose keys were sorted gives the same figures", () => {
  const sorted = changed(LEDGER, (text) =>
    JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(text)).sort())),
  );
  expect(mergeFiles([sorted, ONE, OTHER]).rows).toEqual(mergeFiles([LEDGER, ONE, OTHER]).rows);
});

test("a damaged sample before the last line is refused, and never left out", () => {
  const damaged = changed(ONE, (text) =>
    text.replace(/("turn_duration".*"value":)[\d.]+/, "$1NaN"),
  );
  expect(() => mergeFiles([LEDGER, damaged, OTHER])).toThrow(/line \d+ of .* not a whole sample/);
});

test("a call that a gateway refused is told with its cause, as are conversations that never began", () => {
  const refused = changed(LEDGER, (text) =>
    JSON.stringify({ ...JSON.parse(text), failedCalls: 2, failures: [{ cause: "No token." }] }),
  );
  const data = { time: "2026-12-30T01:00:00.5+01:00", value: 7, tags: null };
  const point = JSON.stringify({ metric: "dropped_iterations", type: "Point", data });
  const told = [];
  mergeFiles([refused, changed(ONE, (text) => `${text}${point}\n`), OTHER], (one) =>
    told.push(one),
  );
  const cause = "2 calls failed at the gateways. One of them: No token.";
  expect(told.join(" ")).toMatch(new RegExp(`before 7 conversations began.*${cause}`));
  expect(mergeFiles([refused, ONE]).problem).toContain(cause);
});
