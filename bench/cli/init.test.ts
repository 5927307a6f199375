import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, runOf } from "../../testing/agents.ts";
import { runCli, tempFolder } from "../../testing/cli.ts";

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
  const { start, install } = JSON.parse(readFileSync(join(cwd, "agent.json"), "utf8"));
  expect(start).toBe(".venv/bin/python app.py");
  const workflow = readFileSync(join(root, ".github/workflows/loop-bench.yml"), "utf8");
  for (const part of [
    'working-directory: "services/help"',
    `- run: ${install}`,
    `check --against "$BASE" --loops ./agent.json --recording 'my chats.jsonl'`,
    "GITHUB_STEP_SUMMARY",
  ]) {
    expect(workflow).toContain(part);
  }
});
