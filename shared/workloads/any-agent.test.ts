import { expect, test } from "vitest";
import { z } from "zod";
import { anyAgentScript } from "./any-agent.script.ts";
import { exampleOf } from "./example.script.ts";

const Tree = z.object({
  get parent() {
    return Tree.nullable();
  },
  get children() {
    return z.array(Tree);
  },
});

test.each([
  z.object({ a: z.string().min(20), b: z.string().max(2), c: z.boolean(), d: z.enum(["x", "y"]) }),
  z.object({
    a: z.int().gt(5),
    b: z.number().gt(0).lt(1),
    c: z.int().max(-3),
    d: z.int().min(7).multipleOf(5),
  }),
  z.object({ a: z.email(), b: z.uuid(), c: z.url(), d: z.iso.datetime(), e: z.iso.date() }),
  z.object({ a: z.array(z.object({ b: z.literal(4) })).min(2), c: z.tuple([z.int(), z.string()]) }),
  z.object({
    a: z.union([z.object({ b: z.int() }), z.string()]),
    c: z.record(z.string(), z.int()),
  }),
  z.object({ a: Tree, b: Tree }),
])("an example fits its schema (%#)", (schema) => {
  expect(schema.safeParse(exampleOf(z.toJSONSchema(schema))).error).toBeUndefined();
});

test("a schema without end gives a small example", () => {
  const endless = { type: "array", minItems: 1e9, items: { $ref: "#" } };
  expect(JSON.stringify(exampleOf(endless)).length).toBeLessThan(200_000);
});

test("the choice of tool is honoured, and a turn ends after a result", () => {
  const called = (roles, toolChoice) =>
    anyAgentScript({
      system: "",
      tools: [{ name: "look" }, { name: "finish" }],
      messages: roles.map((role) => ({ role, text: "" })),
      toolChoice,
    }).calls?.[0].name;
  const afterResult = ["user", "assistant", "tool"];
  expect(called(["user"])).toBe("look");
  expect(called(["user"], "none")).toBeUndefined();
  expect(called(["user"], { type: "function", function: { name: "finish" } })).toBe("finish");
  expect(called(afterResult)).toBeUndefined();
  expect(called([...afterResult, "user"])).toBeUndefined();
  expect(called(afterResult, "required")).toBe("finish");
});
