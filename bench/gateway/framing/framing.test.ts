import { describe, expect, test } from "vitest";
import { mediaTokens } from "../media.ts";
import { PromptReader, segmentsOf } from "../prompt.ts";
import { declarationOf } from "./declarations.ts";
import { framingOf } from "./index.ts";
import { readModelName } from "./model-name.ts";

const user = (content) => ({ role: "user", content });
const read = (model, messages, fields = {}, ...protocol) =>
  new PromptReader().read({ model, messages, ...fields }, ...protocol);
const count = (...request) => read(...request).tokenCount;
const TOOL = {
  type: "function",
  function: { name: "add", parameters: { type: "object", properties: { a: { type: "integer" } } } },
};
const step = (id, fields = {}) => [
  {
    role: "assistant",
    tool_calls: [{ id, function: { name: "add", arguments: "{}" } }],
    ...fields,
  },
  { role: "tool", tool_call_id: id, content: "3" },
];

function png(width, height, bytes = 100) {
  const file = Buffer.alloc(bytes, "noise");
  file.write("\x89PNG\r\n\x1a\n", "latin1");
  file.writeUInt32BE(width, 16);
  file.writeUInt32BE(height, 20);
  return file.toString("base64");
}
const picture = (data, detail) => ({
  type: "image_url",
  image_url: { url: `data:image/png;base64,${data}`, detail },
});

test.each([
  ["claude-3-5-sonnet-20240620", "anthropic sonnet 3.5"],
  ["claude-sonnet-4-20250514", "anthropic sonnet 4"],
  ["us.anthropic.claude-opus-4-7-v1:0", "anthropic opus 4.7"],
  ["anthropic/claude-haiku-4.5", "anthropic haiku 4.5"],
  ["ft:gpt-4o-mini:shop", "openai gpt 4"],
  ["openai/gpt-5.6-sol", "openai gpt 5.6"],
  ["o3-mini", "openai o 3"],
  ["deepseek-chat", "deepseek  0"],
  ["gpt-oss-20b", "unknown  0"],
  ["olmo2", "unknown  0"],
])("%s is read as %s", (name, expected) => {
  const { maker, line, version } = readModelName(name);
  expect(`${maker} ${line} ${version}`).toBe(expected);
});

test("a model of no known family has one count on every protocol", () => {
  const request = [
    "m",
    [user("one two"), ...step("a")],
    { tools: [TOOL], tool_choice: "required" },
  ];
  const prompt = read(...request);
  const reader = new PromptReader();
  const tokens = segmentsOf(prompt).map(({ text }) => reader.tokenizer.count(text) + 1);
  expect(prompt.tokenCount).toBe(tokens.reduce((a, b) => a + b));
  expect(count(...request, "anthropic", "/messages")).toBe(prompt.tokenCount);
  expect(count(...request, "openai", "/responses")).toBe(prompt.tokenCount);
});

describe("OpenAI", () => {
  test("counts four tokens a message and three for the reply, and no ids", () => {
    expect(count("gpt-4o", [user("one two"), user("three")])).toBe(14);
    expect(count("gpt-4o", step("a"))).toBe(count("gpt-4o", step("call_8fK2mQ0zXw4Lr7")));
  });

  test("gives GPT-5 a longer tool prompt on chat completions", () => {
    const on = (path) => count("gpt-5", [user("q")], { tools: [TOOL] }, "openai", path);
    expect(on("/chat/completions") - on("/responses")).toBe(82);
  });

  test("declares references, unions and nested objects, and ends on a cycle", () => {
    const node = {
      type: "object",
      required: ["kind"],
      properties: {
        kind: { description: "Which one.\n\n  Be exact.", enum: ["a", "b"] },
        next: { anyOf: [{ $ref: "#/$defs/node" }, { type: "null" }] },
      },
    };
    const properties = { all: { type: "array", items: { $ref: "#/$defs/node" } } };
    expect(declarationOf({ name: "walk", parameters: { properties, $defs: { node } } })).toBe(
      'type walk = (_: {\nall?: {\n// Which one.\n// Be exact.\nkind: "a" | "b",\nnext?: any | null,\n}[],\n}) => any;\n\n',
    );
  });

  test("does not expand definitions that double at each level", () => {
    const $defs = Array.from({ length: 60 }, (_, at) => {
      const next = { $ref: `#/$defs/${at + 1}` };
      return [at, { properties: { left: next, right: next } }];
    });
    const parameters = { $ref: "#/$defs/0", $defs: Object.fromEntries($defs) };
    expect(declarationOf({ name: "t", parameters }).length).toBeLessThan(10_000);
  });
});

describe("Claude", () => {
  test("adds the tool prompt of its version and of the tool choice", () => {
    const tokens = (model, tool_choice) =>
      count(model, [user("q")], { tools: [TOOL], tool_choice });
    expect(tokens("claude-sonnet-4-5") - tokens("claude-sonnet-4")).toBe(496 - 313);
    expect(tokens("claude-sonnet-4-5", "required") - tokens("claude-sonnet-4-5")).toBe(588 - 496);
  });

  test("needs more tokens for code than for plain words, and more again from Opus 4.7 on", () => {
    const growth = (model, text) =>
      count(model, [user(text.repeat(200))]) / count("m", [user(text.repeat(200))]);
    expect(growth("claude-opus-4-6", " the cat sat")).toBeLessThan(1.06);
    expect(growth("claude-opus-4-6", "row_id = self.next_id;\n")).toBeGreaterThan(1.2);
    expect(growth("claude-opus-4-7", " the cat sat")).toBeGreaterThan(1.3);
  });

  test("reads nothing from before a compaction", () => {
    const summary = { role: "assistant", content: [{ type: "compaction", content: "In short." }] };
    const messages = [user(" word".repeat(5000)), summary, user("q")];
    expect(count("claude-opus-4-6", messages)).toBeLessThan(50);
  });
});

test.each([
  ["gpt-5", false],
  ["gpt-5.6", true],
  ["claude-sonnet-4-5", false],
  ["claude-opus-4-5", true],
])("%s counts encrypted reasoning by its size, and keeps it after the turn: %s", (model, keeps) => {
  const added = (...after) =>
    count(model, [
      user("q"),
      ...step("a", { encrypted_reasoning: "x9Qz".repeat(4000) }),
      ...after,
    ]) - count(model, [user("q"), ...step("a"), ...after]);
  expect(added()).toBeGreaterThan(2700);
  expect(added()).toBeLessThan(3000);
  expect(added(user("next"))).toBe(keeps ? added() : 0);
});

test.each(["gpt-4o", "claude-sonnet-4-5"])("%s counts a schema and a hosted tool", (model) => {
  const schema = { type: "object", description: " word".repeat(100) };
  const added = (fields) => count(model, [user("q")], fields) - count(model, [user("q")]);
  expect(added({ response_format: { json_schema: { schema } } })).toBeGreaterThan(100);
  expect(added({ tools: [{ type: "web_search" }] })).toBeGreaterThan(250);
});

describe("media", () => {
  test.each([
    ["gpt-4o", 1024, 1024, undefined, 765],
    ["gpt-4o", 2048, 4096, "high", 1105],
    ["gpt-4o", 4096, 8192, "low", 85],
    ["gpt-4.1-mini", 1024, 1024, undefined, 1659],
    ["claude-sonnet-4-5", 1000, 1000, undefined, 1334],
  ])("%s counts a picture of %i by %i at detail %s", (model, width, height, detail, tokens) => {
    const { media } = framingOf(model, "/chat/completions");
    expect(mediaTokens(picture(png(width, height), detail), media)).toBe(tokens);
  });

  test.each([
    ["JPEG", "ffd8ffe000040000ffc400040000ffc000110800c8012c"],
    ["GIF", "4749463839612c01c800"],
    ["WebP", "524946460000000057454250565038580a000000000000002b0100c70000"],
  ])("the size of a %s is read from its header", (_format, hex) => {
    const data = Buffer.from(hex.padEnd(80, "0"), "hex").toString("base64");
    expect(mediaTokens({ type: "image", source: { type: "base64", data } })).toBe(80);
  });

  test("a PDF counts by its pages", () => {
    const pdf = `%PDF-1.4 /Type /Pages ${"<< /Type /Page >>".repeat(3)}`;
    expect(mediaTokens({ type: "input_file", file_data: btoa(pdf) })).toBe(6000);
  });

  test("a small file that claims a million pages is refused", () => {
    const file_data = btoa(`%PDF-${"/Type/Page ".repeat(1e6)}`);
    expect(() => read("m", [user([{ type: "input_file", file_data }])])).toThrow("context length");
  });

  const data = png(750, 100, 750_000);
  test.each([
    ["a part", picture(data)],
    ["a nested block", { type: "fetched", pages: [{ type: "image", source: { data } }] }],
    ["a drawn picture", { type: "image_generation_call", result: data }],
  ])("a screenshot in %s is never tokenised", (_where, part) => {
    const prompt = read("m", [user([part])]);
    expect(prompt.tokenCount).toBeGreaterThan(100);
    expect(prompt.tokenCount).toBeLessThan(130);
  });

  test("two pictures of one size make two prompts", () => {
    const [a, b] = [100, 101].map((bytes) => read("m", [user([picture(png(9, 9, bytes))])]));
    expect(a.tokenCount).toBe(b.tokenCount);
    expect(a.fingerprint).not.toBe(b.fingerprint);
  });
});
