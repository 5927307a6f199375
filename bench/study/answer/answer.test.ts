import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SUITE_NAMES } from "../../catalogue.ts";
import type { Metrics } from "../../core/metrics.ts";
import { ROOT } from "../../core/paths.ts";
import type { Results, Row } from "../../core/results.ts";
import { Store } from "../../core/store.ts";
import { countLines } from "../suites/source/index.ts";
import { DEFAULT, HAND, STOCK, type Stored, TUNED } from "./evidence.ts";
import { LOADED as STORED, search, steady, withLoad } from "./fixtures/loaded.ts";
import { debate, results, reversed } from "./fixtures/results.ts";
import { headlineTable } from "./headline.ts";
import { answerBlocks, evidenceBlocks, withHeadline } from "./index.ts";
import { allFindings } from "./rules.ts";
import { answerSentences } from "./sentences.ts";
import { mainTable } from "./table.ts";

function firstPage(stored: Stored): string {
  return answerBlocks(stored, () => [], "evidence.md").join("\n\n");
}

function answer(stored: Stored): string {
  return [firstPage(stored), ...evidenceBlocks(stored, () => [])].join("\n\n");
}

function findingOn(stored: Stored, topic: string) {
  return allFindings(stored, "highest").find((finding) => finding.topic === topic);
}

const LATENCY = "latency on a 50 ms model";

describe("the answer", () => {
  test.each([
    [LATENCY, HAND, TUNED],
    ["CPU time", HAND, TUNED],
    ["capacity", HAND, TUNED],
    ["storage", HAND, TUNED],
    ["state in a shared database", TUNED, HAND],
    ["code for graphs", TUNED, HAND],
    ["latency on a 500 ms model", "tie", "tie"],
    ["tokens", "tie", "tie"],
  ])("reversed results reverse the conclusion on %s", (topic, before, after) => {
    expect(findingOn(STORED, topic)?.lead).toBe(before);
    expect(findingOn(reversed(STORED), topic)?.lead).toBe(after);
  });

  test("the sentences and the table of winners reverse with the results", () => {
    const quick = [results("debate", STORED[0].rows.slice(0, 2))];
    expect(answerSentences(quick)[0]).toMatch(/less on the hand-written.*4\.00 s, against 1\.00 s/);
    expect(answerSentences(reversed(quick))[0]).toMatch(/less on tuned.*1\.00 s, against 4\.00 s/);
    expect(answerSentences(STORED)[2]).toMatch(/1,100 debates .* 220 on LangGraph/);
    expect(answerSentences(reversed(STORED))[2]).toMatch(/220 debates .* 1,100 on LangGraph/);
    expect(firstPage(STORED)).toContain("| 180 | 110 | LangGraph |");
    expect(firstPage(reversed(STORED))).toContain("| 110 | 180 | Hand-written |");
  });

  test("the table of loads has no holes", () => {
    const rows = mainTable(STORED)?.rows ?? [];
    expect(rows.map((cells) => cells.slice(0, 3).join(" "))).toEqual(
      ["500 ms", "50 ms"].flatMap((model) => [
        `${model} 100 at once Hand-written`,
        `${model} 100 at once Tuned LangGraph`,
      ]),
    );
    expect(rows[0]?.slice(3)).toEqual(["12.00 s", "baseline", "5,000", "not reported"]);
  });

  function headlined(stockCapacity: number): Stored {
    const chat = { profile: "chat", stream: true };
    const level = (loop: string, p95Ms: number): Row =>
      steady(
        loop,
        { ...chat, load: "closed", concurrency: 100 },
        { p95Ms, inputTokens: 5000, cacheHitRate: 0.5, cpuMsPerCall: 2, modelCalls: 20 },
      );
    return withLoad([
      ...[level(HAND, 47_000), level(STOCK, 48_000), level(TUNED, 47_500)],
      ...[
        search(HAND, 1000, chat),
        search(STOCK, stockCapacity, chat),
        search(TUNED, 500, chat),
      ].flat(),
      ...search(HAND, 800, { ...chat, store: "journal" }),
      ...search(STOCK, 60, { ...chat, store: "postgres" }),
      ...search(HAND, 5000, { ...chat, stream: false }),
    ]);
  }

  test("the headline is of streamed replies on the slowest model, and names each store", () => {
    expect(headlineTable(headlined(200))?.rows.map((cells) => cells.join(" | "))).toEqual([
      "p95 of a debate, 100 at once | 47.00 s | 48.00 s | 47.50 s",
      "Input tokens of a debate | 5,000 | 5,000 | 5,000",
      "Cache hits | 50% | 50% | 50%",
      "CPU per call, 100 at once | 2.00 ms | 2.00 ms | 2.00 ms",
      "Capacity of one process | 1,000 (900 to 1,100) | 200 (180 to 220) | 500 (450 to 550)",
      "Cores per 1,000 debates, at capacity | 1.0 | 5.0 | 2.0",
      "Capacity with each step saved | 800 (720 to 880) on a local journal | 60 (54 to 66) on PostgreSQL | not measured",
    ]);
  });

  test.each([
    [200, "tie"],
    [105, "open"],
  ])("with a capacity of %i, the wait at 100 at once is a %s", (capacity, lead) => {
    expect(findingOn(headlined(capacity), "latency below capacity")?.lead).toBe(lead);
  });

  const busy = { gatewayCpuShare: 0.9 };
  test.each<[string, number[], Metrics, Metrics, string]>([
    ["noise", [900, 4000], {}, {}, "open"],
    ["four rounds", [4000, 4001], {}, {}, "open"],
    ["a sure but small gap", [1050, 1051], {}, {}, "tie"],
    ["a busy gateway under the winner", [4000, 4001], busy, {}, HAND],
    ["a busy gateway under the loser", [4000, 4001], {}, busy, "open"],
    ["a busy gateway under a tie", [1000, 1001], busy, {}, "open"],
    ["failures of the faster loop", [4000, 4001], { failures: 1 }, {}, "open"],
  ])("latency with %s", (name, two, hand, tuned, lead) => {
    const p95Ms = [...two, ...two, ...(name === "four rounds" ? [] : two)];
    const base = p95Ms.map(() => 1000);
    const rows = [debate(HAND, "fast", base, hand), debate(TUNED, "fast", p95Ms, tuned)];
    expect(findingOn([results("debate", rows)], LATENCY)?.lead).toBe(lead);
  });

  test.each([
    ["a bound", { capacityLow: 200 }, "at least 200 on tuned"],
    ["one round", { capacity: 220 }, "220 on tuned"],
  ])("a capacity from %s does not lose, and is not in the answer", (_name, metrics, text) => {
    const stored = withLoad([...search(HAND, 1100), { ...(search(TUNED, 0)[0] as Row), metrics }]);
    expect(findingOn(stored, "capacity")).toMatchObject({
      lead: "open",
      text: expect.stringContaining(text),
    });
    expect(answerSentences(stored).join()).not.toContain("one process holds");
  });

  test("a ratio from a full process is labelled so", () => {
    const at = (loopBusyShare: number): string =>
      answer([
        results("debate", [
          debate(HAND, "fast", [1000]),
          debate(TUNED, "fast", [4000], { loopBusyShare }),
        ]),
      ]);
    expect(at(0.95)).toMatch(/4\.00 s§.*no CPU to spare.*\(out of CPU\)/s);
    expect(at(0.6)).not.toMatch(/saturat|§|out of CPU/);
  });

  test("a live run crowns no winner, and a failed one concludes nothing", () => {
    const rows = [
      debate(HAND, "live", Array(5).fill(1000)),
      debate(TUNED, "live", Array(5).fill(4000)),
    ];
    expect(findingOn([results("debate", rows, "live")], "latency on a live model")?.lead).toBe(
      "open",
    );
    expect(answer([{ ...(STORED[0] as Results), problem: "parity is broken" }])).toBe("");
  });

  test("other loops keep their own names, as text", () => {
    const rows = [HAND, DEFAULT, "./a|<b>.ts"].map((loop, at) =>
      debate(loop, "fast", [1 + at, 1 + at]),
    );
    const text = answer([results("debate", rows)]);
    expect(text).toContain("| ./a\\|&lt;b&gt;.ts |");
    expect(text).toContain("2.0 ms on plain createAgent");
  });

  test("a figure that was not measured gets no unit and no finding", () => {
    const rows = [HAND, DEFAULT].map((loop) => debate(loop, "fast", [100, 100]));
    const text = answer([results("debate", rows)]);
    expect(text).not.toMatch(/n\/a (ms|MB)|CPU per call/);
  });

  test("the published headline is measured, with no bound and no doubt of the instrument", () => {
    const published = new Store(join(ROOT, "results")).read(SUITE_NAMES);
    const headline = withHeadline("<!-- headline --><!-- /headline -->", published);
    expect(headline).toMatch(/Plain createAgent.*Capacity of one process.*on PostgreSQL/s);
    expect(headline).not.toMatch(/predict|or more|at least|‡|n\/a/);
  });

  test("each published suite reads whole alone, with either loop alone, and with the rest", () => {
    const published = new Store(join(ROOT, "results")).read(SUITE_NAMES);
    const all = [...published, results("source", countLines())];
    const only = (name: string): Stored =>
      all.map((one) => ({ ...one, rows: one.rows.filter(({ loop }) => loop === name) }));
    for (const stored of [all, reversed(all), only(HAND), only(TUNED), ...all.map((one) => [one])])
      expect(answer(stored)).not.toMatch(/undefined|NaN|Infinity|null|∞|\n\n\n/);
    expect(firstPage(all).match(/^- “/gm)).toHaveLength(8);
  });
});

test("only what stands between the README's marks is replaced", () => {
  const readme = "a $1\n<!-- headline -->\nold figures\n<!-- /headline -->\nb\n";
  const fresh = withHeadline(readme, STORED);
  expect(fresh).toMatch(
    /^a \$1\n<!-- headline -->\n\n\| Measure .*\| 1\.00 s \| 4\.00 s \|.*\n<!-- \/headline -->\nb\n$/s,
  );
  expect(fresh).not.toContain("old figures");
  expect(withHeadline(fresh, STORED)).toBe(fresh);
  expect(withHeadline("no marks", STORED)).toBe("no marks");
});
