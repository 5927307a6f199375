import * as fc from "fast-check";
import { expect, it } from "vitest";
import { InputError } from "../../input-error.ts";
import { type CatalogueOptions, catalogue } from "./catalogue.ts";

function offered(names: string[], options: CatalogueOptions = {}): string[][] {
  const definitions = names.map((name) => ({ name }));
  return catalogue(definitions, options).map(({ name, definition }) => [name, definition.name]);
}

it("renames only what a provider would refuse or a local tool has", () => {
  expect(offered(["web.find", "search", "clock", "ok-1"], { reservedNames: ["clock"] })).toEqual([
    ["mcp_clock", "clock"],
    ["mcp_search", "search"],
    ["ok-1", "ok-1"],
    ["web_find", "web.find"],
  ]);
});

it("leaves a good name to the tool that has it, whatever the allow-list says", () => {
  const [own, renamed] = offered(["a.b", "a_b"]);
  expect(own).toEqual(["a_b", "a_b"]);
  expect(renamed).toEqual([expect.stringMatching(/^a_b_[\da-f]{8}$/), "a.b"]);
  expect(offered(["a.b", "a_b"], { allow: ["a.b"] })).toEqual([renamed]);
});

it("gives any list distinct, accepted names, in an order that is not the server's", async () => {
  const part = fc.constantFrom("a", ".", "_", "/", "搜", "mcp_", "search", "x".repeat(62));
  const name = fc.string({ unit: part, maxLength: 3 });
  await fc.assert(
    fc.property(fc.array(name, { maxLength: 30, size: "max" }), (names) => {
      const entries = offered(names, { reservedNames: ["a"] });
      const ours = entries.map(([ourName]) => ourName);
      expect(new Set(ours).size).toBe(new Set(names).size);
      for (const ourName of ours) expect(ourName).toMatch(/^(?!search$|a$)[\w-]{1,64}$/);
      expect(offered(names.toReversed(), { reservedNames: ["a"] })).toEqual(entries);
    }),
  );
});

it("allows a tool by the server's name or by ours", () => {
  expect(offered(["a.b", "c.d", "e"], { allow: ["c_d", "a.b"] })).toEqual([
    ["a_b", "a.b"],
    ["c_d", "c.d"],
  ]);
});

it.each([[["a", "typo"]], [[]]])("refuses the allow-list %j, and names the choices", (allow) => {
  expect(() => offered(["b", "a"], { allow })).toThrow(InputError);
  expect(() => offered(["b", "a"], { allow })).toThrow(/--mcp-allow.*Choose from: a, b\./);
});
