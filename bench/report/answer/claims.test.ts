import { describe, expect, test } from "vitest";
import type { Results } from "../../core/results.ts";
import { DEFAULT, HAND, type Stored, TUNED } from "./evidence.ts";
import { debate, results, reversed, row, STORED } from "./fixtures/results.ts";
import { answerBlocks } from "./index.ts";

function answer(stored: Stored): string {
  return answerBlocks(stored, () => []).join("\n\n");
}

function verdict(stored: Stored, claim: number): string | undefined {
  return new RegExp(`^${claim}\\. “.*” \\*\\*(.*)\\.\\*\\*`, "m").exec(answer(stored))?.[1];
}

describe("the claims", () => {
  test.each([
    [1, "Holds only when the loops wait on a 50 ms model"],
    [2, "Holds only when a checkpointer saves a run of 21 calls"],
    [8, "Holds only when several machines must share the state"],
  ])("claim %i falls with reversed results", (claim, expected) => {
    expect(verdict(STORED, claim)).toBe(expected);
    expect(verdict(reversed(STORED), claim)).toBe("Does not hold");
    expect(verdict([], claim)).toBe("Not measured");
  });

  test("claim 1 names the case that its interval cannot settle", () => {
    const rows = [
      debate(HAND, "fast", [1000, 1000]),
      debate(TUNED, "fast", [1500, 2500]),
      debate(HAND, "hosted", [1000, 1000]),
      debate(TUNED, "hosted", [1000, 1001]),
    ];
    expect(verdict([results("debate", rows)], 1)).toBe(
      "Inconclusive when the loops wait on a 50 ms model, and does not hold otherwise",
    );
  });

  test("claim 3 tells tokens from their price, and takes in a peer's own breakpoints", () => {
    const cell = {
      workload: "conversation",
      mistake: "none",
      cache: "explicit",
      concurrency: 1,
      start: "cold",
    };
    const cache = (cost: number): Results =>
      results("cache", [
        row(HAND, { ...cell, breakpoints: false }, { inputTokens: 100, costInInputTokens: 100 }),
        row(HAND, { ...cell, breakpoints: true }, { inputTokens: 100, costInInputTokens: cost }),
      ]);
    const params = { ...cell, suite: "cache", breakpoints: false };
    const peers = results("peers", [
      row("strands-anthropic", params, { inputTokens: 100, costInInputTokens: 100 }),
      row("strands-cache", params, { inputTokens: 100, costInInputTokens: 25 }),
      row(
        "strands",
        { suite: "overhead", profile: "instant", stream: true },
        { cpuMsPerCall: 2.4 },
      ),
    ]);
    expect(verdict([cache(20)], 3)).toBe("Holds only when tokens are weighted by their price");
    expect(verdict([cache(90)], 3)).toBe("Does not hold");
    expect(answer([peers])).toMatch(
      /`strands` 2\.40.*`strands-cache`.*1\.00× the input tokens, at 4\.00×/s,
    );
  });

  const triage = (solved: number): Results["rows"] => [
    row("fixed-script", { set: "known" }, { runs: 30, solved: 6 }),
    row(HAND, { set: "known" }, { runs: 30, solved }),
  ];
  const patterns = (totalTokens: number): Results["rows"] =>
    ["single-call", "sub-agents", "orchestrator"].map((pattern, at) =>
      row(HAND, { pattern }, { totalTokens: at ? totalTokens : 100 }),
    );
  const context = (right: number): Results["rows"] =>
    Array.from({ length: 20 }, () => [
      row(HAND, { strategy: "summarise", reasoning: "kept" }, { answerCorrect: right }),
      row(HAND, { strategy: "trim", reasoning: "dropped" }, { answerCorrect: 1 - right }),
    ]).flat();

  test.each([
    [4, "triage", triage(28), triage(9)],
    [5, "patterns", patterns(1500), patterns(300)],
    [6, "context", context(1), context(0)],
  ])("only a live model can judge claim %i", (claim, suite, agreeing, refuting) => {
    expect(verdict([results(suite, agreeing)], claim)).toBe("Cannot be tested offline");
    expect(verdict([results(suite, agreeing, "live")], claim)).toBe("Holds");
    expect(verdict([results(suite, refuting, "live")], claim)).toBe("Does not hold");
  });

  test("one live task is too few for claim 6", () => {
    expect(verdict([results("context", context(1).slice(0, 2), "live")], 6)).toBe("Inconclusive");
  });

  test("claim 7 falls with parity, and tells the two LangGraphs apart", () => {
    const parity = (firstDifference: string | null): Results => ({
      ...results("debate", []),
      parity: [{ loops: [HAND, TUNED], required: true, runs: 5, firstDifference }],
    });
    const faults = results(
      "faults",
      [HAND, DEFAULT].map((loop, at) => row(loop, { fault: "a" }, { recovered: 1 - at })),
    );
    expect(verdict([parity(null), faults], 7)).toMatch(/^Holds only when LangGraph is tuned/);
    expect(verdict([{ ...parity("call 1"), problem: "parity" }], 7)).toBe("Does not hold");
  });
});
