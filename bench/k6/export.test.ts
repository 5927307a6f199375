import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { readAgentFile } from "../runner/agents/file.ts";
import { readRecording } from "../traffic/recording.ts";
import { exportK6 } from "./export.ts";

test("an export replaces an earlier one, and never a team's own script", async () => {
  const out = tempFolder();
  const agent = readAgentFile(join(ROOT, "examples/agents/langchain/agent.json"));
  const recording = readRecording(join(ROOT, "examples/bookshop.jsonl"));
  const write = (concurrency) =>
    exportK6(agent, recording, { out, budgets: [], concurrency, thinkMs: 0, seed: 1 });
  await write(1);
  await write(2);
  const { options, tags } = JSON.parse(readFileSync(join(out, "plan.json"), "utf8"));
  expect([options.vus, tags.credit]).toEqual([2, expect.stringContaining("Model-written")]);

  writeFileSync(join(out, "script.js"), "// Our own test.");
  await expect(write(3)).rejects.toThrow(/script\.js exists, and is not from an export/);
  expect(readFileSync(join(out, "script.js"), "utf8")).toBe("// Our own test.");
});
