import { describe, expect, test } from "vitest";
import type { Results, Row } from "../../core/results.ts";
import { FAULTS } from "../suites/faults/catalogue.ts";
import { countLines } from "../suites/source/index.ts";
import { sourceLines } from "../suites/source/lines.ts";
import { DEFAULT, HAND, STOCK, TUNED } from "./evidence.ts";
import { findingsOf } from "./findings.ts";
import { debate, results, row } from "./fixtures/results.ts";
import { writtenLines } from "./readings.ts";
import { countRules, storageRule, tokenRule } from "./rules.ts";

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
    const { read } = countRules(faults({ [STOCK]: 2 })).faults;
    expect([read(STOCK)?.text, read(HAND)]).toEqual(["2 of 3", undefined]);
  });

  test.each([
    [{ [HAND]: 3, [STOCK]: 2, [TUNED]: 3 }, HAND],
    [{ [HAND]: 2, [STOCK]: 3, [TUNED]: 2 }, TUNED],
    [{ [HAND]: 3, [STOCK]: 3, [DEFAULT]: 0 }, "tie"],
    [{ [HAND]: 3, [TUNED]: 3, [DEFAULT]: 0 }, "tie"],
    [{ [HAND]: 3, [DEFAULT]: 0 }, undefined],
  ])("are decided by stock LangGraph, and never by the default: %j", (recovered, lead) => {
    expect(findingsOf(countRules(faults(recovered)).faults)[0]?.lead).toBe(lead);
  });
});

test.each([
  [{ inputTokens: 5200 }, "tie"],
  [{ inputTokens: 6000 }, HAND],
  [{ inputTokens: 4000 }, TUNED],
  [{ inputTokens: 4000, failures: 1 }, "open"],
])("against 5,000 tokens, LangGraph with %j gives %s", (metrics, lead) => {
  const rows = [debate(HAND, "fast", [1]), debate(STOCK, "fast", [1], metrics)];
  expect(findingsOf(tokenRule([results("debate", rows)]))[0]?.lead).toBe(lead);
});

describe("the lines of an agent with tools", () => {
  const agentLines = (stored, loop) => writtenLines(stored, loop, "loop", "tools")?.score;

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
    expect([HAND, STOCK, TUNED].map((loop) => agentLines(stored, loop))).toEqual([
      25,
      10,
      undefined,
    ]);
  });
});

describe("saved state", () => {
  const saved = (part, byLoop) => [
    results(
      "durability",
      Object.entries(byLoop).map(([loop, metrics]) => row(loop, { part, store: "file" }, metrics)),
    ),
  ];

  test.each([
    [10, TUNED],
    [9, "open"],
  ])("with %i of stock LangGraph's 10 forks right, the lead is %s", (forked, lead) => {
    const stored = saved("fork", {
      [HAND]: { forks: 0 },
      [TUNED]: { forks: 10, forked: 10 },
      [STOCK]: { forks: 10, forked },
    });
    expect(findingsOf(countRules(stored).forks)).toMatchObject([{ lead, rival: STOCK }]);
  });

  test("older results speak of tuned LangGraph, and not of forks or a database", () => {
    const kills = { kills: 5, finished: 5 };
    const { crash, forks, database } = countRules(
      saved("crash", { [HAND]: kills, [TUNED]: kills }),
    );
    expect(findingsOf(crash, forks, database)).toMatchObject([{ lead: "tie", rival: TUNED }]);
  });

  test("LangGraph's leanest set-up decides on storage", () => {
    const sizes = { [HAND]: { bytesAt50Steps: 8e4 }, [STOCK]: { bytesAt50Steps: 3e7 } };
    const lead = (more) => findingsOf(storageRule(saved("crash", { ...sizes, ...more })))[0]?.lead;
    expect([lead({}), lead({ [TUNED]: { bytesAt50Steps: 8.1e4 } })]).toEqual([HAND, "tie"]);
  });
});
