import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool } from "../../agent/tools.ts";
import { refereeSpeech } from "../../debate/referee.ts";
import { InputError } from "../../input-error.ts";
import { readPassages } from "../search.ts";
import { asEvidenceSearch } from "./evidence.ts";
import { formatPassages } from "./passages.ts";

const tool = (name: string, shape: z.ZodRawShape) =>
  defineTool({
    name,
    description: "",
    schema: z.object(shape),
    run: (a) => Object.entries(a).join(),
  });
const find = tool("find", { q: z.string().min(2).max(9), count: z.number().optional() });
const others = [
  tool("sum", { a: z.number() }),
  tool("pair", { a: z.string(), b: z.string() }),
  tool("city", { name: z.enum(["Oslo"]) }),
  tool("clock", {}),
];
const passages = (result: unknown) =>
  readPassages(formatPassages(typeof result === "string" ? result : JSON.stringify(result)));

describe("the evidence search", () => {
  it("passes the query to the one tool that takes a string, within that tool's bounds", async () => {
    const search = asEvidenceSearch([...others, find]);
    expect(search.name).toBe("search_evidence");
    expect(search.parameters.required).toEqual(["query"]);
    expect(search.check({ query: "x" })).toEqual({ problem: expect.stringMatching(/^query: /) });
    const result = await search.run({ query: "wind" }, new AbortController().signal);
    expect(readPassages(result)).toMatchObject([{ text: "q,wind" }]);
  });

  it.each([
    ["none", others, /none of these.*sum.*--mcp-allow/],
    ["several", [find, tool("echo", { text: z.string() })], /find, echo.*--mcp-allow/],
  ])("names --mcp-allow when %s could be it", (_, tools, message) => {
    expect(() => asEvidenceSearch(tools)).toThrow(InputError);
    expect(() => asEvidenceSearch(tools)).toThrow(message);
  });
});

describe("passages", () => {
  const page = {
    title: "风电\n报告",
    url: "https://news.example/a",
    snippet: "One.\n<em>Two</em>.",
  };

  it("come from Bailian's pages, with ids that do not depend on rank", () => {
    const [alone] = passages({ pages: [page] });
    expect(alone).toEqual({
      id: expect.stringMatching(/^news\.example#[\da-f]{8}$/),
      title: "风电 报告",
      text: "One. Two.",
    });
    const [other, ...rest] = passages({ pages: [{ ...page, snippet: "Three." }, page, page] });
    expect(rest).toEqual([alone]);
    expect(other?.id).not.toBe(alone?.id);
  });

  it("come from paragraphs and from blocks of JSON, but not from our remarks", () => {
    const result = `First\nline.\n\n[Not shown: image/png, 3 bytes]\n\n${JSON.stringify(page)}\n\n42`;
    expect(passages(result).map(({ text }) => text)).toEqual(["First line.", "One. Two.", "42"]);
  });

  it.each(['{"pages":[],"status":0}', "[]", "[The tool returned nothing.]"])(
    "are none for %s",
    (result) => expect(formatPassages(result)).toMatch(/^No passage matches/),
  );

  it("let the referee verify a quotation deep in a long text", () => {
    const quote = "the turbines paid for themselves";
    const found = passages(`${"A filler sentence. ".repeat(90)}In 2031 ${quote}.`);
    const retrieved = new Map(found.map(({ id, text }) => [id, text]));
    const speech = refereeSpeech(
      `<quote>${quote}</quote>`,
      { retrieved, fresh: new Set() },
      String,
    );
    expect(found).toHaveLength(2);
    expect(speech.quotes).toEqual([{ text: quote, source: found[1]?.id }]);
  });

  it("read back whole and stay short, whatever a page holds", async () => {
    const piece = fc.constantFrom("\n", "\u2028", "[x#1] t", " ", "😀", "。", "w".repeat(700));
    const text = fc.string({ unit: piece });
    await fc.assert(
      fc.property(fc.array(fc.record({ title: text, url: text, snippet: text })), (pages) => {
        const result = formatPassages(JSON.stringify({ pages: [page, ...pages] }));
        const read = readPassages(result);
        expect(read.map((p) => `[${p.id}] ${p.title}\n${p.text}`).join("\n\n")).toBe(result);
        expect(read.map(({ id }) => id)).not.toContain("x#1");
        expect(result.length).toBeLessThan(7_000);
      }),
    );
  });
});
