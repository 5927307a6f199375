import { describe, expect, it } from "vitest";
import { loadCorpus } from "./corpus.ts";
import { evidenceSearch, readPassages } from "./search.ts";

const corpus = loadCorpus();
const bundled = evidenceSearch(corpus);
const { signal } = new AbortController();

async function idsFor(query: string, tool = bundled): Promise<string[]> {
  return readPassages(await tool.run({ query }, signal)).map(({ id }) => id);
}

describe("search_evidence", () => {
  it.each([
    ["hospital nurses wage budget", "four-day-week.md#2"],
    ["ＨＯＳＰＩＴＡＬＳ, nurse's wages?", "four-day-week.md#2"],
    ["客服抽签试验", "remote-work-zh.md#1"],
    ["remote 写字楼租金", "remote-work-zh.md#4"],
  ])("ranks first for %j the passage %s", async (query, id) => {
    expect((await idsFor(query))[0]).toBe(id);
  });

  it("gives three passages that read back as they were", async () => {
    const found = readPassages(await bundled.run({ query: "nuclear power" }, signal));
    expect(found).toHaveLength(3);
    expect(corpus).toEqual(expect.arrayContaining(found));
  });

  it.each(["zzzqqq", "the of and", "?!"])("says that nothing matches %j", async (query) => {
    expect(await bundled.run({ query }, signal)).toMatch(/^No passage matches/);
  });

  it.each([
    ["constructor", "a"],
    ["city", "b"],
    ["煤", "c"],
  ])("finds %j", async (query, id) => {
    const texts = { a: "The constructor, and a constructor.", b: "[x] Two cities.", c: "燃煤电厂" };
    const tool = evidenceSearch(
      Object.entries(texts).map(([id, text]) => ({ id, title: "T", text })),
    );
    expect(await idsFor(query, tool)).toEqual([id]);
    expect(await idsFor(`t ${query}`, tool)).toContain(id);
  });

  it.each([{}, { query: " " }, { query: 1 }, { query: "x".repeat(1_001) }])(
    "refuses bad arguments (%#)",
    (input) => {
      expect(bundled.check(input)).toEqual({ problem: expect.stringMatching(/^query: /) });
    },
  );
});
