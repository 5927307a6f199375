import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BOOKSHOP, needInstalled, runAgent } from "../../testing/clients/agent-run.ts";

const LANGCHAIN = join(import.meta.dirname, "langchain");
const PYTHON = join(import.meta.dirname, "langgraph-python");
const BY_HAND = join(import.meta.dirname, "handwritten-python");

function pinsOf(folder) {
  return readFileSync(join(folder, "requirements.txt"), "utf8").match(/^\S+==\S+$/gm);
}

async function playBookshop(folder) {
  const { metrics, packages } = await runAgent(join(folder, "agent.json"), BOOKSHOP);
  expect(metrics).toMatchObject({ runs: 8, turns: 19, modelCalls: 35 / 8, unmatchedCalls: 0 });
  if (process.platform === "linux") {
    expect(metrics.cpuMsPerCall).toBeGreaterThan(0);
    // A shell that only started the service would take far less.
    expect(metrics.peakRssMb).toBeGreaterThan(30);
  }
  return packages;
}

test("the LangChain example answers the bookshop's customers", async () => {
  await playBookshop(LANGCHAIN);
});

test("the LangGraph example in Python answers them, and the results name its packages", async ({
  skip,
}) => {
  needInstalled(skip, join(PYTHON, ".venv/bin/uvicorn"));
  const packages = await playBookshop(PYTHON);
  const installed = Object.entries(packages).map(([name, version]) => `${name}==${version}`);
  expect(pinsOf(PYTHON)).toEqual(expect.arrayContaining(installed));
  expect(Object.keys(packages)).toEqual(
    expect.arrayContaining(["langgraph", "langchain-core", "langchain-openai", "openai"]),
  );
});

test("the hand-written example in Python answers them with no framework", async ({ skip }) => {
  needInstalled(skip, join(BY_HAND, ".venv/bin/uvicorn"));
  expect(Object.keys(await playBookshop(BY_HAND))).toEqual(["openai"]);
});

test("the Python examples have the same server and client, and are started alike", () => {
  expect(pinsOf(PYTHON)).toEqual(expect.arrayContaining(pinsOf(BY_HAND)));
  const [graph, byHand] = [PYTHON, BY_HAND].map((folder) =>
    JSON.parse(readFileSync(join(folder, "agent.json"), "utf8")),
  );
  expect({ ...byHand, name: graph.name }).toEqual(graph);
});

test("no example imports loop-bench", () => {
  for (const folder of [LANGCHAIN, PYTHON, BY_HAND]) {
    const files = readdirSync(folder).filter((name) => /\.(ts|py|json|txt)$/.test(name));
    expect(files).toContainEqual(expect.stringMatching(/^server\./));
    for (const name of files) {
      const source = readFileSync(join(folder, name), "utf8");
      expect(source, name).not.toMatch(/loop[-_]bench|(from|import)[\s(]+["']?\./i);
    }
  }
});
