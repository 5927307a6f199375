import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../../../testing/cli.ts";
import { BOOKSHOP, needInstalled } from "../../../../testing/clients/agent-run.ts";
import { readAgentFile } from "../../../runner/contestants/agent-file.ts";
import { liveSource, recordedSource, SIMULATED } from "../../../runner/model-source.ts";
import { readRecording } from "../../../traffic/recording.ts";
import { versionsSuite } from "./index.ts";
import { pythonInstalls, runPython } from "./python.ts";

const INSTALLS = [
  "examples/agents/handwritten-python/.venv",
  "examples/agents/langgraph-python/.venv",
  "loops/peers/langgraph-0.2/node_modules",
].map((path) => join(ROOT, path));
const OPTIONS = { source: SIMULATED, stream: false, quick: true, seed: 1 };

test("a run measures both versions, and stores which packages each row had", async ({ skip }) => {
  needInstalled(skip, ...INSTALLS);
  const cwd = tempFolder();
  const small = "--quick --profile instant --concurrency 2 --rounds 1 --no-warm-up".split(" ");
  const args = ["run", "--suite", "versions", "--out", cwd, ...small];
  const { code, stderr } = await runCli(args, { cwd });
  expect(code, stderr).toBe(0);
  const text = readFileSync(join(cwd, "versions.json"), "utf8");
  const results = JSON.parse(text);
  expect(results.rows.map(({ loop, note }) => [loop, note])).toEqual([
    ["handwritten", undefined],
    ["langgraph-0.2", expect.stringMatching(/^@langchain\/langgraph 0\.2\..*core 0\.3\./)],
    ["langgraph-default", expect.stringMatching(/@langchain\/langgraph [1-9]/)],
    ["handwritten-python", expect.stringMatching(/^openai [\d.]+$/)],
    ["langgraph-python", expect.stringMatching(/langgraph \d/)],
  ]);
  expect(results.rows.map(({ metrics }) => metrics.modelCalls)).toEqual([20, 20, 20, 4.375, 4.375]);
  expect(results.parity.at(-1)).toMatchObject({
    loops: ["handwritten-python", "langgraph-python"],
    runs: 8,
    firstDifference: null,
  });
  expect(text).not.toContain("agent.json");
}, 120_000);

test("both Python agents go on after a call to a tool that they lack", async ({ skip }) => {
  needInstalled(skip, ...INSTALLS);
  const file = join(tempFolder(), "other.jsonl");
  writeFileSync(file, readFileSync(BOOKSHOP, "utf8").replaceAll("get_order", "find_order"));
  const { problem, parity } = await runPython({
    ...OPTIONS,
    source: recordedSource(readRecording(file)),
    profile: "instant",
    concurrency: [2],
    rounds: 1,
    warmUp: false,
  });
  expect(problem).toBeUndefined();
  expect(parity[0].firstDifference).toMatch(/ handwritten-python: .* langgraph-python: /s);
}, 120_000);

test("an agent is installed only when it has each pinned version", () => {
  const folder = tempFolder();
  const fields = { format: 1, install: "make", command: [".venv/bin/python", `\${MESSAGE}`] };
  writeFileSync(join(folder, "agent.json"), JSON.stringify(fields));
  writeFileSync(join(folder, "requirements.txt"), "# Pins.\nPy_Thing==2.0\n");
  const agents = [readAgentFile(join(folder, "agent.json"))];
  const add = (name) =>
    mkdirSync(join(folder, ".venv/lib/python3.11/site-packages", name), { recursive: true });
  expect(pythonInstalls(agents)).toEqual([`(cd "${folder}" && make)`]);
  add("py_thing-1.0.dist-info");
  expect(pythonInstalls(agents)).toHaveLength(1);
  add("py_thing-2.0.dist-info");
  expect(pythonInstalls(agents)).toEqual([]);
});

test("other contestants and a live model are refused", () => {
  const named = { ...OPTIONS, loops: ["handwritten"] };
  expect(() => versionsSuite.check(named)).toThrow("Leave out --loops");
  expect(versionsSuite.leftOut(named)).toBe("it takes no --loops");
  expect(() =>
    versionsSuite.check({ ...OPTIONS, source: liveSource({ endpoint: { model: "m" } }) }),
  ).toThrow("--live");
});
