import { describe, expect, test } from "vitest";
import type { Results, Row } from "../../core/results.ts";
import { FAULTS } from "../suites/faults/catalogue.ts";
import { countLines } from "../suites/source/index.ts";
import { sourceLines } from "../suites/source/lines.ts";
import { faultFindings, faultsText, tokenFindings } from "./behaviour.ts";
import { bundleBlocks } from "./bundle.ts";
import { DEFAULT, HAND, STOCK, TUNED } from "./evidence.ts";
import { debate, results, row, rung } from "./fixtures/results.ts";
import { agentLines, linesNote } from "./lines.ts";

describe("faults", () => {
  const [fatal = [], recoverable = []] = [true, false].map((wanted) =>
    Object.entries(FAULTS).flatMap(([name, fault]) =>
      Boolean(fault.fatal) === wanted ? name : [],
    ),
  );
  const tried = [...recoverable.slice(0, 3), ...fatal.slice(0, 2)];
  const faults = (recovered: Record<string, number>): Results[] => [
    results(
      "faults",
      Object.entries(recovered).flatMap(([loop, count]) =>
        tried.map((fault, at) => row(loop, { fault }, { recovered: Number(at < count) })),
      ),
    ),
  ];

  test("are counted of those that can be recovered from", () => {
    expect(faultsText(faults({ [STOCK]: 2 }), STOCK)).toBe("2 of 3");
    expect(faultsText(faults({ [STOCK]: 2 }), HAND)).toBeUndefined();
  });

  test.each([
    [{ [HAND]: 3, [STOCK]: 2, [TUNED]: 3 }, HAND],
    [{ [HAND]: 2, [STOCK]: 3, [TUNED]: 2 }, TUNED],
    [{ [HAND]: 3, [STOCK]: 3, [DEFAULT]: 0 }, "tie"],
    [{ [HAND]: 3, [TUNED]: 3, [DEFAULT]: 0 }, "tie"],
    [{ [HAND]: 3, [DEFAULT]: 0 }, "open"],
  ])("are decided by stock LangGraph, and never by the default: %j", (recovered, lead) => {
    expect(faultFindings(faults(recovered)).map((finding) => finding.lead)).toEqual([lead]);
  });

  test("that a loop misses are named, if they are few", () => {
    expect(faultFindings(faults({ [HAND]: 3, [STOCK]: 2 }))[0]?.text).toContain(
      `recovers from 2 (not from \`${tried[2]}\`)`,
    );
  });
});

test.each([
  [5200, null, "prompts, and they hold 4.0% more tokens."],
  [4000, "call 1", "prompts, and they hold 20.0% fewer tokens."],
  [5000, "call 1", "prompts, though they are as long."],
  [5000, null, "the same by hand and on stock LangGraph: 5,000."],
])(
  "stock LangGraph's %i tokens, with a first difference at %s",
  (inputTokens, firstDifference, ending) => {
    const p95Ms = [1, 1, 1, 1, 1];
    const rows = [debate(HAND, "fast", p95Ms), debate(STOCK, "fast", p95Ms, { inputTokens })];
    const parity: Results["parity"] = [
      { loops: [HAND, STOCK], required: false, runs: 1, firstDifference },
    ];
    const [finding] = tokenFindings([{ ...results("debate", rows), parity }]);
    expect(finding?.text.slice(-ending.length)).toBe(ending);
  },
);

describe("the lines of an agent with tools", () => {
  test("are stock LangGraph's one file, and less than that for the quick start", () => {
    const stored = [results("source", countLines())];
    const file = sourceLines(`${import.meta.dirname}/../../../loops/stock/agent.ts`);
    expect(agentLines(stored, STOCK)).toBe(file);
    expect(agentLines(stored, DEFAULT)).toBeLessThan(file / 3);
  });

  test("hold the shared code only for the loops that use it, and no adapter", () => {
    const lines = (part: string, loops: string[], count: number): Row[] =>
      loops.map((loop) => row(loop, { part }, { lines: count }));
    const own = [...lines("loop", [HAND, STOCK, "shared"], 10), ...lines("tools", [HAND], 5)];
    const stored = [results("source", [...own, ...lines("adapter", [HAND, STOCK], 100)])];
    expect([HAND, STOCK, TUNED].map((loop) => agentLines(stored, loop))).toEqual([25, 10, 0]);
    expect(linesNote(stored)).toContain("is left out");
    expect(linesNote([results("source", own)])).toContain("of whole files");
  });
});

describe("the bundle", () => {
  const text = (...stored: Results[]): string => bundleBlocks(stored, () => []).join("\n");

  test("holds a loop against the hand-written one on the same client", () => {
    const rows = [rung(HAND, 0.1), rung("handwritten-chatopenai", 1), rung(STOCK, 4)];
    expect(text(results("overhead", rows))).toContain(
      "stock LangGraph takes 4.00 ms and the hand-written loop 1.00 ms, 4.00×",
    );
  });

  test("tells LangChain's summarising from ours", () => {
    const summarised = (loop: string, strategy: string, modelCalls: number): Row =>
      row(loop, { strategy, reasoning: "dropped" }, { modelCalls });
    const ours = ["none", "trim", "summarise"].map((strategy) => summarised(HAND, strategy, 88));
    const both = text(results("context", [summarised(STOCK, "summarise", 91), ...ours]));
    expect(both).toMatch(/our summarising takes 88 calls.*stock LangGraph, takes 91 calls/);
    expect(both).not.toContain("no row of");
    expect(text(results("context", ours))).toContain("no row of LangChain's own summarising");
  });
});
