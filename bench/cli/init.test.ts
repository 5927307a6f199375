import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { project, runOf } from "../../testing/agents.ts";
import { runCli, tempFolder } from "../../testing/cli.ts";
import { readAgentFile } from "../runner/contestants/agent-file.ts";

test("init writes an agent file that runs, and replaces nothing", async () => {
  const { cwd, write } = project();
  rmSync(join(cwd, "agent.json"));
  const { code, stdout } = await runCli(["init", "--name", "shop"], { cwd });
  expect([code, stdout]).toEqual([0, expect.stringContaining("tools really run")]);
  expect(await runCli(runOf("./agent.json"), { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("shop"),
  });
  write("agent.json", "mine");
  expect((await runCli(["init"], { cwd })).stdout).toContain("Kept agent.json");
  expect(readFileSync(join(cwd, "agent.json"), "utf8")).toBe("mine");
});

test("the workflow stands at the repository's root, and runs the gate in the agent's folder", async () => {
  const root = tempFolder();
  const cwd = join(root, "services/help");
  mkdirSync(cwd, { recursive: true });
  execFileSync("git", ["init"], { cwd: root, stdio: "ignore" });
  for (const name of ["app.py", "requirements.txt"]) writeFileSync(join(cwd, name), "");
  await runCli(["init", "--recording", "my chats.jsonl"], { cwd });
  const { start } = JSON.parse(readFileSync(join(cwd, "agent.json"), "utf8"));
  expect(start).toBe(".venv/bin/python app.py");
  const workflow = readFileSync(join(root, ".github/workflows/loop-bench.yml"), "utf8");
  for (const part of [
    'working-directory: "services/help"',
    "setup-python",
    `check --against "$BASE" --loops ./agent.json --recording 'my chats.jsonl'`,
    "GITHUB_STEP_SUMMARY",
  ]) {
    expect(workflow).toContain(part);
  }
});

test.each([
  [
    "an AG-UI endpoint",
    { "main.py": 'app = FastAPI()\nadd_langgraph_fastapi_endpoint(app, agent, path="/agent")' },
    { start: "python3 -m uvicorn main:app --port $PORT", history: { id: `\${ID}` } },
    "/agent",
  ],
  [
    "the AI SDK's chat route",
    {
      "package.json": '{ "scripts": { "start": "next start" } }',
      "app/(shop)/api/help/route.ts": "return result.toUIMessageStreamResponse();",
    },
    { start: "npm start", history: { parts: [{ text: `\${TEXT}` }] } },
    "/api/help",
  ],
  [
    "an OpenAI-compatible endpoint",
    { "proxy.js": 'app.post("/v1/chat/completions", answer).listen(process.env.PORT);' },
    { start: "node proxy.js", request: { body: { messages: `\${HISTORY}` } } },
    "/v1/chat/completions",
  ],
])("init knows %s", async (kind, files, fields, path) => {
  const cwd = tempFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  expect((await runCli(["init"], { cwd })).stdout).toContain(`The service is ${kind}.`);
  const file = readAgentFile(join(cwd, "agent.json"));
  expect(file).toMatchObject(fields);
  expect(file.request.url).toBe(`http://127.0.0.1:\${PORT}${path}`);
});

test("init names no program in a folder that has none", async () => {
  const cwd = tempFolder();
  expect((await runCli(["init"], { cwd })).stdout).toContain('Add "start"');
  expect(readAgentFile(join(cwd, "agent.json")).start).toBeUndefined();
});
