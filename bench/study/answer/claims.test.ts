import { describe, expect, test } from "vitest";
import type { Results } from "../../core/results.ts";
import { judgementsOf } from "./claims.ts";
import { DEFAULT, HAND, STOCK, type Stored, TUNED } from "./evidence.ts";
import { debate, results, reversed, row, rung, STORED } from "./fixtures/results.ts";

function judgement(stored: Stored, claim: number) {
  return judgementsOf(stored).find(({ number }) => number === claim);
}

function verdict(stored: Stored, claim: number): string | undefined {
  return judgement(stored, claim)?.verdict;
}

describe("the claims", () => {
  test.each([
    [1, "Holds only when the loops wait on a 50 ms model"],
    [2, "Holds only when a checkpointer saves each step (tried on a run of 21 calls)"],
    [8, "Holds only when several machines must share the state"],
  ])("claim %i falls with reversed results", (claim, expected) => {
    expect(verdict(STORED, claim)).toBe(expected);
    expect(verdict(reversed(STORED), claim)).toBe("Does not hold");
    expect(verdict([], claim)).toBeUndefined();
  });

  const steady = (ms: number): number[] => [ms, ms + 1, ms, ms + 1, ms];

  test("claim 1 names the case that its interval cannot settle", () => {
    const rows = [
      debate(HAND, "fast", steady(1000)),
      debate(TUNED, "fast", [1500, 2500, 1500, 2500, 1900]),
      debate(HAND, "hosted", steady(1000)),
      debate(TUNED, "hosted", steady(1000)),
    ];
    expect(verdict([results("debate", rows)], 1)).toMatch(
      /^Inconclusive when the loops wait on a 50 ms model, and does not hold otherwise$/,
    );
  });

  const today = results("debate", [
    debate(HAND, "fast", steady(1000)),
    debate(STOCK, "fast", steady(5000)),
    debate(TUNED, "fast", steady(1100)),
  ]);
  const earlier = (p95Ms: number[], more = {}): Results =>
    results("versions", [
      debate(HAND, "fast", steady(1000)),
      debate("langgraph-0.2", "fast", p95Ms, more),
    ]);

  test("claim 1 is judged on version 0.2 alone, with today's LangGraph beside it", () => {
    const stored = [today, earlier(steady(1200))];
    expect(verdict(stored, 1)).toBe("Does not hold");
    expect(judgement(stored, 1)?.figures.join()).toMatch(
      /1\.20 s on LangGraph 0\.2.*5\.00 s on stock LangGraph.*1\.10 s on tuned LangGraph/s,
    );
    expect(verdict([today], 1)).toBe("Holds when the loops wait on a 50 ms model");
  });

  test("claim 1 says when it holds at saturation, and needs five rounds", () => {
    expect(verdict([earlier(steady(3000), { loopCpuShare: 1 })], 1)).toBe(
      "Holds when a process runs out of CPU on a 50 ms model",
    );
    expect(verdict([earlier(steady(3000).slice(1))], 1)).toBe("Inconclusive");
  });

  test("claim 2 is tried on stock LangGraph too, and needs five rounds", () => {
    const share = { "profileShare:@langchain/langgraph-checkpoint": 0.9 };
    const rows = [rung(HAND, 0.1), rung(STOCK, 4, share), rung(TUNED, 2)];
    expect(verdict([results("overhead", rows)], 2)).toBe(
      "Holds when stock LangGraph has no checkpointer",
    );
    const few = STORED.map((one) => ({
      ...one,
      rows: one.rows.map((own) => ({ ...own, rounds: own.rounds?.slice(1) })),
    }));
    expect(verdict(few, 2)).toBe("Inconclusive");
  });

  test("claim 8 takes a fork from a run, and never from lines of code", () => {
    const forked = (count: number): Stored =>
      STORED.map((one) => {
        const forks = [
          row(HAND, { part: "fork", store: "journal" }, { forks: 0 }),
          row(TUNED, { part: "fork", store: "sqlite" }, { forks: 5, forked: count }),
        ];
        return one.suite === "durability" ? { ...one, rows: [...one.rows, ...forks] } : one;
      });
    const written = results("source", [row(TUNED, { part: "forks" }, { lines: 100 })]);
    expect(verdict(forked(5), 8)).toContain("runs are forked");
    expect(verdict(forked(4), 8)).not.toContain("runs are forked");
    expect(verdict([written, ...STORED], 8)).not.toContain("runs are forked");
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
    ]);
    expect(verdict([cache(20)], 3)).toBe("Holds only when tokens are weighted by their price");
    expect(verdict([cache(90)], 3)).toBe("Does not hold");
    expect(judgement([peers], 3)?.figures.join()).toMatch(/1\.00× on `strands-cache`.*4\.00× on/);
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
    expect(verdict([results(suite, agreeing, "live")], claim)).toMatch(
      claim === 4 ? /^Holds when the tasks are of our own mix on `m`$/ : /^Holds on `m`$/,
    );
    expect(verdict([results(suite, refuting, "live")], claim)).toBe("Does not hold on `m`");
  });

  test("a model that fails the tasks with no fault does not test claim 4", () => {
    const on = (solved) => [
      ...triage(0),
      row(HAND, { set: "known", class: "works" }, { runs: 6, solved }),
    ];
    expect(verdict([results("triage", on(0), "live")], 4)).toBe("Not tested on `m`");
    expect(verdict([results("triage", on(1), "live")], 4)).toBe("Does not hold on `m`");
  });

  test("one live task is too few for claim 6", () => {
    expect(verdict([results("context", context(1).slice(0, 2), "live")], 6)).toBe(
      "Inconclusive on `m`",
    );
  });

  test("claim 7 falls with parity, and tells the forms of LangGraph apart", () => {
    const parity = (firstDifference: string | null): Results => ({
      ...results("debate", []),
      parity: [{ loops: [HAND, TUNED], required: true, runs: 5, firstDifference }],
    });
    const faults = results(
      "faults",
      [HAND, DEFAULT].map((loop, at) => row(loop, { fault: "a" }, { recovered: 1 - at })),
    );
    expect(verdict([parity(null), faults], 7)).toMatch(/^Holds only when LangGraph is tuned/);
    const stock = results(
      "faults",
      [HAND, STOCK].map((loop) => row(loop, { fault: "a" }, { recovered: 1 })),
    );
    expect(verdict([stock], 7)).toBe("Holds when LangGraph has its own middleware");
    expect(verdict([{ ...parity("call 1"), problem: "parity" }], 7)).toBe("Does not hold");
  });
});
