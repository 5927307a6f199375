import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SUITE_NAMES } from "../../catalogue.ts";
import type { Metrics } from "../../core/metrics.ts";
import { ROOT } from "../../core/paths.ts";
import type { Results, Row } from "../../core/results.ts";
import { Store } from "../../core/store.ts";
import { countLines } from "../suites/source/index.ts";
import { DEFAULT, HAND, type Stored, TUNED } from "./evidence.ts";
import { LOADED as STORED, steady } from "./fixtures/loaded.ts";
import { debate, results, reversed } from "./fixtures/results.ts";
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
    expect(answerSentences(STORED)[2]).toMatch(/4,500 on the hand-written.* 890 on tuned/);
    expect(answerSentences(reversed(STORED))[2]).toMatch(
      /890 on the hand-written.* 4,500 on tuned/,
    );
    expect(firstPage(STORED)).toContain("| 180 | 110 | LangGraph |");
    expect(firstPage(reversed(STORED))).toContain("| 110 | 180 | Hand-written |");
  });

  test("the table has no holes, and takes only the levels that every loop met", () => {
    const level = (loop: string, concurrency: number): Row =>
      steady(
        loop,
        { profile: "chat", stream: true, load: "closed", concurrency },
        { p95Ms: 4e4, inputTokens: 9 },
      );
    const load = results("load", [level(HAND, 100), level(TUNED, 100), level(HAND, 2500)]);
    const rows = mainTable([STORED[0] as Results, load])?.rows ?? [];
    expect(rows.map((cells) => cells.slice(0, 3).join(" "))).toEqual(
      ["1.9 s, streamed", "500 ms", "50 ms"].flatMap((model) => [
        `${model} 100 at once Hand-written`,
        `${model} 100 at once Tuned LangGraph`,
      ]),
    );
    expect(rows[0]?.slice(3)).toEqual(["40.00 s†", "baseline", "9", "not reported"]);
    expect(rows.flat()).not.toContain("n/a");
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

  test("a capacity that the gateway cut short does not lose", () => {
    const stored = structuredClone(STORED);
    for (const { metrics } of stored.flatMap(({ suite, rows }) => (suite === "load" ? rows : [])))
      Object.assign(metrics, busy);
    expect(findingOn(stored, "capacity")).toMatchObject({
      lead: "open",
      text: expect.stringMatching(/880 or more.*170 or more/),
    });
  });

  test("a load that one loop alone missed on a slower model hides no finding", () => {
    const alone = steady(
      HAND,
      { profile: "chat", stream: false, load: "closed", concurrency: 2500 },
      { p95Ms: 6e4, unloadedP95Ms: 5e4, slowdown: 1.2, failures: 0, ...busy },
    );
    const stored = STORED.map((one) =>
      one.suite === "load" ? { ...one, rows: [...one.rows, alone] } : one,
    );
    expect(findingOn(stored, "capacity")?.lead).toBe(HAND);
  });

  test("with under five rounds, the break-even point is a rough guide and opens nothing", () => {
    const short = STORED.map((one) => ({
      ...one,
      rows: one.rows.map((row) => ({ ...row, rounds: row.rounds?.slice(1) })),
    }));
    expect(answer(short)).toContain("are a rough guide");
    expect(answerSentences(short).join()).not.toMatch(/predict|users wait/);
    expect([LATENCY, "CPU time", "capacity"].map((topic) => findingOn(short, topic)?.lead)).toEqual(
      ["open", "open", undefined],
    );
  });

  test.each(["chat", "fast"])(
    "a stream's cost on %s gives a bound only with real chunks",
    (profile) => {
      const row = steady(HAND, { profile, concurrency: 10, stream: true }, { cpuMsPerCall: 5 });
      const text = answer([results("debate", [row])]);
      expect(text.includes("440 or more")).toBe(profile === "chat");
    },
  );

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
    expect(text).toContain("2.0 ms on default LangGraph");
  });

  test("a figure that was not measured gets no unit and no finding", () => {
    const rows = [HAND, DEFAULT].map((loop) => debate(loop, "fast", [100, 100]));
    const text = answer([results("debate", rows)]);
    expect(text).not.toMatch(/n\/a (ms|MB)|CPU per call/);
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
