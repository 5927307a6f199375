import { execFileSync } from "node:child_process";
import { defineTool } from "agent-loop-bench";
import { expect, test } from "vitest";
import * as tools from "../shared/agent/tools.ts";
import { ROOT } from "./cli.ts";

/** The packages that a fresh process loads to import these. */
function packagesLoadedBy(...specifiers) {
  const program = `
    import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) });
    for (const specifier of ${JSON.stringify(specifiers)}) await import(specifier);`;
  const options = { cwd: ROOT, encoding: "utf8" };
  const urls = execFileSync(process.execPath, ["--input-type=module", "-e", program], options);
  return [...new Set(urls.match(/(?<=\/node_modules\/)[^/]+/g))];
}

test("in a checkout, the package's name leads to the source", () => {
  expect(defineTool).toBe(tools.defineTool);
});

test("the root, the hand-written loop and its graph runner load no LangChain", () => {
  const light = ["", "/handwritten", "/graph"].map((path) => `agent-loop-bench${path}`);
  const loaded = packagesLoadedBy(...light);
  expect(loaded).toContain("undici");
  expect(loaded.filter((name) => /lang|openai/.test(name))).toEqual([]);
  expect(packagesLoadedBy("agent-loop-bench/langgraph")).toContain("@langchain");
});
