import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SUITE_NAMES } from "../../catalogue.ts";
import type { Metrics } from "../../core/metrics.ts";
import { ROOT } from "../../core/paths.ts";
import type { Results, Row } from "../../core/results.ts";
import { Store } from "../../core/store.ts";
import { countLines } from "../suites/source/index.ts";
import { breakEvenCaption } from "./break-even.ts";
import { DEFAULT, HAND, type Stored, TUNED } from "./evidence.ts";
import { LOADED as STORED, steady } from "./fixtures/loaded.ts";
import { debate, results, reversed } from "./fixtures/results.ts";
import { answerBlocks, evidenceBlocks, withHeadline } from "./index.ts";
import { answerSentences } from "./sentences.ts";
import { mainTable } from "./table.ts";

const [BY_HAND, BY_LANGGRAPH] = ["When the hand-written loop wins", "When LangGraph wins"];
const [TIE, OPEN] = ["When it does not matter", "Not settled"];

function firstPage(stored: Stored): string {
  return answerBlocks(stored, () => [], "evidence.md").join("\n\n");
}

function answer(stored: Stored): string {
  return [firstPage(stored), ...evidenceBlocks(stored, () => [])].join("\n\n");
}

/** The heading under which the list of findings says this. */
function headingOf(stored: Stored, words: string, list = "Every finding"): string | undefined {
  const part = answer(stored).split(`## ${list}`)[1]?.split("\n## ")[0];
  const sections = part?.split("\n### ").slice(1);
  return sections?.find((section) => section.includes(words))?.split("\n")[0];
}

describe("the answer", () => {
  test.each([
    [" 50 ms model", BY_HAND, BY_LANGGRAPH],
    ["ms of CPU", BY_HAND, BY_LANGGRAPH],
    ["one process holds", BY_HAND, BY_LANGGRAPH],
    ["10 steps", BY_HAND, BY_LANGGRAPH],
    ["PostgreSQL", BY_LANGGRAPH, BY_HAND],
    ["The same graphs", BY_LANGGRAPH, BY_HAND],
    ["12.10 s", TIE, TIE],
    ["input tokens", TIE, TIE],
  ])("reversed results reverse the conclusion on %j", (words, before, after) => {
    for (const list of ["Which to choose", "Every finding"]) {
      expect(headingOf(STORED, words, list)).toBe(before);
      expect(headingOf(reversed(STORED), words, list)).toBe(after);
    }
  });

  test("three sentences give it, and each reverses with the results", () => {
    const slowest = STORED.map((one) => ({
      ...one,
      rows: one.rows.filter(({ params }) => one.suite !== "debate" || params.profile === "fast"),
    }));
    const quick = slowest.filter(({ suite }) => suite !== "load");
    expect(answerSentences(STORED)).toEqual([
      expect.stringMatching(/takes 500 ms a call, users wait about equally long.*as many tokens/),
      expect.stringMatching(
        /about 4,500 conversations at once on the hand-written loop and about 890 on tuned/,
      ),
      expect.stringMatching(
        /LangGraph gives you .*machines share, while the hand-written loop gives you smaller saved state/,
      ),
    ]);
    expect(answerSentences(reversed(STORED)).slice(1)).toEqual([
      expect.stringMatching(
        /about 890 conversations at once on the hand-written loop and about 4,500 on tuned/,
      ),
      expect.stringMatching(
        /LangGraph gives you smaller saved state, while the hand-written loop gives you .*machines share/,
      ),
    ]);
    expect(answerSentences(quick)[0]).toContain(
      "wait less on the hand-written loop than on tuned LangGraph (p95 of a debate: 1.00 s against 4.00 s)",
    );
    expect(answerSentences(reversed(quick))[0]).toContain(
      "wait less on tuned LangGraph than on the hand-written loop (p95 of a debate: 1.00 s against 4.00 s)",
    );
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
    ["noise", [900, 4000], {}, {}, OPEN],
    ["four rounds", [4000, 4001], {}, {}, OPEN],
    ["a sure but small gap", [1050, 1051], {}, {}, TIE],
    ["a busy gateway under the winner", [4000, 4001], busy, {}, BY_HAND],
    ["a busy gateway under the loser", [4000, 4001], {}, busy, OPEN],
    ["a busy gateway under a tie", [1000, 1001], busy, {}, OPEN],
    ["failures of the faster loop", [4000, 4001], { failures: 1 }, {}, OPEN],
  ])("latency with %s", (name, two, hand, tuned, heading) => {
    const p95Ms = [...two, ...two, ...(name === "four rounds" ? [] : two)];
    const base = p95Ms.map(() => 1000);
    const rows = [debate(HAND, "fast", base, hand), debate(TUNED, "fast", p95Ms, tuned)];
    expect(headingOf([results("debate", rows)], "p95 is")).toBe(heading);
  });

  test("a capacity that the gateway cut short does not lose", () => {
    const stored = structuredClone(STORED);
    for (const { metrics } of stored.flatMap(({ suite, rows }) => (suite === "load" ? rows : [])))
      Object.assign(metrics, busy);
    expect(headingOf(stored, "one process holds")).toBe(OPEN);
    expect(answer(stored)).toContain(
      "holds 880 or more debates at once on the hand-written loop and 170 or more",
    );
  });

  test("a load that one loop alone missed on a slower model is told, and hides no finding", () => {
    const alone = steady(
      HAND,
      { profile: "chat", stream: false, load: "closed", concurrency: 2500 },
      { p95Ms: 6e4, unloadedP95Ms: 5e4, slowdown: 1.2, failures: 0, ...busy },
    );
    const stored = STORED.map((one) =>
      one.suite === "load" ? { ...one, rows: [...one.rows, alone] } : one,
    );
    expect(headingOf(stored, "On a 500 ms model, one process holds")).toBe(BY_HAND);
    expect(answer(stored)).toContain(
      "process itself. With 2,500 at once, p95 rose by more than 10%, but our gateway may have been",
    );
    const cutShort = "When we loaded the hand-written loop, the benchmark itself may have been";
    expect(breakEvenCaption(stored, "")).toContain(cutShort);
    expect(breakEvenCaption(STORED, "")).not.toContain(cutShort);
  });

  test("the break-even point is checked against the measured one", () => {
    expect(answer(STORED)).toMatch(
      /Tuned LangGraph, 500 ms model: predicted 230, measured 217\..*check is met/,
    );
  });

  test("with under five rounds, the break-even point is a rough guide and opens nothing", () => {
    const short = STORED.map((one) => ({
      ...one,
      rows: one.rows.map((row) => ({ ...row, rounds: row.rounds?.slice(1) })),
    }));
    expect(answer(short)).toContain("are a rough guide");
    expect(answer(short)).not.toMatch(
      /we predict that|one process holds|users wait less|\*\*(Latency|CPU|Capacity)/,
    );
  });

  test.each([
    ["chat", /is a lower bound/],
    ["fast", /fewer chunks than real ones/],
  ])("a stream's cost on %s is a lower bound only with real chunks", (profile, words) => {
    const row = steady(HAND, { profile, concurrency: 10, stream: true }, { cpuMsPerCall: 5 });
    const text = answer([results("debate", [row])]);
    expect(text).toMatch(words);
    expect(text.includes("440+")).toBe(profile === "chat");
  });

  test("a ratio from a full process is labelled so", () => {
    const at = (loopBusyShare: number): string =>
      answer([
        results("debate", [
          debate(HAND, "fast", [1000]),
          debate(TUNED, "fast", [4000], { loopBusyShare }),
        ]),
      ]);
    expect(at(0.95)).toMatch(/4\.00 s§.*no CPU to spare.*\(out of CPU\).*\) at saturation/s);
    expect(at(0.6)).not.toMatch(/saturat|§|out of CPU/);
  });

  test("a live run crowns no winner, and a failed one concludes nothing", () => {
    const rows = [
      debate(HAND, "live", Array(5).fill(1000)),
      debate(TUNED, "live", Array(5).fill(4000)),
    ];
    expect(headingOf([results("debate", rows, "live")], "p95 is")).toBe(OPEN);
    expect(answer([{ ...(STORED[0] as Results), problem: "parity is broken" }])).toBe("");
  });

  test("other loops keep their own names, as text", () => {
    const rows = [HAND, DEFAULT, "./a|<b>.ts"].map((loop, at) =>
      debate(loop, "fast", [1 + at, 1 + at]),
    );
    const text = answer([results("debate", rows)]);
    expect(text).toContain("| Hand-written | Default LangGraph | ./a\\|&lt;b&gt;.ts |");
    expect(text).toContain("2.0 ms on default LangGraph");
  });

  test("a figure that was not measured gets no unit and no finding", () => {
    const rows = [HAND, DEFAULT].map((loop) => debate(loop, "fast", [100, 100]));
    const text = answer([results("debate", rows)]);
    expect(text).toContain("| Peak memory, 100 at once, 50 ms model | n/a | n/a |");
    expect(text).not.toMatch(/n\/a (ms|MB)|A model call takes/);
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
