// `npm test -- graph-drawings -u` draws them again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent } from "langchain";
import { expect, test, vi } from "vitest";
import { evidenceSearch } from "../../shared/tools/search.ts";
import { ROOT } from "../../testing/cli.ts";
import { compiled } from "./graph-patterns.ts";
import { createLoop } from "./index.ts";

// The loop keeps its graph to itself, so the test watches it being built.
vi.mock("langchain", async (importOriginal) => {
  const original = await importOriginal();
  return { ...original, createAgent: vi.fn(original.createAgent) };
});

const DOC = join(ROOT, "docs/graphs.md");
const DRAWING = /(<!-- compiled: (\S+) -->\n\n```mermaid\n)[^`]*/g;

test("the drawings in the docs are those of the compiled graphs", async () => {
  const loop = createLoop({ baseUrl: "http://127.0.0.1/v1", model: "never-called" });
  loop.agent({ system: "", tools: [evidenceSearch([])] });
  await loop.close();
  const graphs = { agent: createAgent.mock.results[0].value, ...compiled };
  const drawings = {};
  for (const [name, graph] of Object.entries(graphs)) {
    drawings[name] = (await graph.getGraphAsync()).drawMermaid({ withStyles: false });
  }

  const doc = readFileSync(DOC, "utf8");
  expect([...doc.matchAll(DRAWING)].map(([, , name]) => name)).toEqual(Object.keys(graphs));
  expect(drawings.agent).toMatch(/tools -\.?-> model_request/);
  const redrawn = doc.replace(DRAWING, (_, head, name) => `${head}${drawings[name].trim()}\n`);
  await expect(redrawn).toMatchFileSnapshot(DOC);
});
