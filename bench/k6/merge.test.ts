// The fixtures are of a real test: one gateway, and two k6 processes in turn with one conversation each.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../testing/cli.ts";
import { suiteSummary } from "../report/report.ts";
import { mergeFiles as mergeAndTell } from "./merge.ts";

const [ONE, OTHER, LEDGER] = ["k6-1", "k6-2", "ledger-format-1"].map((name) =>
  join(import.meta.dirname, "fixtures", `${name}.json`),
);

function mergeFiles(paths, tell = () => {}) {
  return mergeAndTell(paths, tell);
}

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

test("a k6 that was killed leaves a conversation that counts as failed, and its file is named", () => {
  const torn = changed(ONE, (text) => text.slice(0, text.lastIndexOf('"turn_duration"')));
  const { problem, rows } = mergeFiles([LEDGER, torn, OTHER]);
  expect([rows[0].metrics.failures, problem]).toEqual([1, expect.stringContaining("did not end")]);
  expect(problem).toContain("did not end in changed.json. ");
});

test("a ledger is refused unless it has calls from the time of the test", () => {
  const merge = (...times) => {
    const [firstAt, lastAt] = times.map((time) => Date.parse(`2026-12-29T21:00:${time}Z`));
    const span = { firstAt, lastAt };
    const ledger = changed(LEDGER, (text) => JSON.stringify({ ...JSON.parse(text), span }));
    return mergeFiles([ledger, ONE, OTHER]);
  };
  expect(() => merge("06.0", "07.3")).toThrow(/changed\.json has no call from the time/);
  expect(() => merge("08.2", "09.0")).toThrow(/changed\.json has no call from the time/);
  expect(merge("07.5", "08.1").problem).toBeUndefined();
});

test("k6 processes count as one load only if they ran at the same time", () => {
  const together = changed(OTHER, (text) => text.replaceAll("21:00:08.04", "21:00:07.38"));
  const told = [];
  const loadOf = (other) =>
    mergeFiles([LEDGER, ONE, other], (one) => told.push(one)).rows[0].params.concurrency;
  expect([loadOf(together), told]).toEqual([2, []]);
  expect([loadOf(OTHER), told]).toEqual([1, [expect.stringMatching(/started 662 ms into/)]]);
});

test("a missing segment is noticed, though the counts agree", () => {
  const problemOf = (...segments) => {
    const outputs = [ONE, OTHER].map((path, at) =>
      changed(path, (text) =>
        text.replaceAll('"vus":"1"', `"vus":"1","segment":"${segments[at]}"`),
      ),
    );
    return mergeFiles([LEDGER, ...outputs]).problem;
  };
  expect(problemOf("0:1/3", "2/3:1")).toContain("hold 67% of the test");
  expect(problemOf("0:1/3", "1/3:1")).toBeUndefined();
});

test("ledgers that are not of k6's conversations give no figure for one", () => {
  const tokensOf = (...files) => mergeFiles(files).rows[0].metrics.inputTokens;
  expect([tokensOf(LEDGER, ONE, OTHER), tokensOf(LEDGER, ONE)]).toEqual([2669, undefined]);
  const shown = (...files) => suiteSummary(mergeFiles(files));
  expect(shown(LEDGER, ONE, OTHER)).toContain("Own time");
  expect(shown(LEDGER, ONE)).not.toMatch(/Own time|Tokens in/);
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
