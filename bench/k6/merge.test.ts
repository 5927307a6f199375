// The fixtures are of a real test: one gateway, and two k6 processes in turn with one conversation each.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../testing/cli.ts";
import { Account } from "../gateway/account.ts";
import { suiteSummary } from "../report/report.ts";
import { rowOf } from "../suites/gateway/row.ts";
import { ledgerMetrics, readLedger } from "./ledgers.ts";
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
  // The cause may quote a request, so it is no part of a problem that is stored as it is.
  expect(mergeFiles([refused, ONE], () => {}).problem).not.toContain("No token");
});

/** The ledger of a gateway that answered these calls, each given as its input and cached tokens. */
function statementOf(calls, more = () => {}) {
  const account = new Account("fast");
  for (const [input, cacheRead] of calls) {
    const usage = { input, output: 1, cacheRead, cacheWrite: null };
    account.spent({ usage });
    account.ended({ usage, isModelCall: true, latencyMs: 1 });
  }
  more(account);
  return account.statement;
}

function merged(...statements) {
  const stored = statements.map((one) => readLedger(changed(LEDGER, () => JSON.stringify(one))));
  return ledgerMetrics(stored, 1);
}

const [HIT, MISS, SILENT] = [800, 0, null].map((cacheRead) => [1000, cacheRead]);
const withoutReports = (statement) => ({ ...statement, cacheReports: undefined });

test.each([
  ["one call of two reports its cache", [[HIT, SILENT]], 0.8, 0.8],
  ["one gateway of two is told of the cache", [[HIT], [SILENT]], 0.8, 0.8],
  ["one gateway has only misses", [[HIT, SILENT], [MISS]], 0.4, 0.4],
  ["nothing is cached", [[MISS, SILENT]], 0, 0],
  ["no call reports its cache", [[SILENT]], null, null],
  ["a gateway has only a miss and a call with no report", [[HIT], [MISS, SILENT]], 0.4, null],
])("the hit rate is that of one gateway when %s", (_, gateways, rate, rateWithoutReports) => {
  const statements = gateways.map((calls) => statementOf(calls));
  expect(statementOf(gateways.flat()).cacheHitRate).toBe(rate);
  expect(merged(...statements).cacheHitRate).toBe(rate);
  expect(merged(...statements.map(withoutReports)).cacheHitRate).toBe(rateWithoutReports);
});

test("cached tokens without an input count are no part of the hit rate", () => {
  const statement = statementOf([HIT, [null, 900]]);
  expect([statement.cacheHitRate, merged(statement).cacheHitRate]).toEqual([0.8, 0.8]);
});

test.each([
  ["cached counts", statementOf([HIT, SILENT]), 0],
  ["no cached counts", statementOf([SILENT]), null],
  ["a call that could not be read", statementOf([HIT], (account) => account.examined()), null],
  ["a call that reported no tokens", statementOf([HIT, [null, null]]), null],
])("with %s, each total is the gateway's own", (_, statement, avoidableMisses) => {
  const { modelMsPerCall: _time, gatewayLateP95Ms: _late, ...totals } = merged(statement);
  expect(totals.avoidableMisses).toBe(avoidableMisses);
  expect(rowOf(statement, { name: "mine", runs: 1, params: {} }).metrics).toMatchObject(totals);
});
