import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { readAgentFile } from "../runner/contestants/agent-file.ts";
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

  for (const name of ["script.js", "plan.json"]) {
    const path = join(out, name);
    const exported = readFileSync(path, "utf8");
    for (const mine of [exported.replace("vus", "users"), "// Ours."]) {
      writeFileSync(path, mine);
      await expect(write(3)).rejects.toThrow(
        `${name} was not made by loop-bench, or has been edited`,
      );
      expect(readFileSync(path, "utf8")).toBe(mine);
    }
    writeFileSync(path, exported.replaceAll("\n", "\r\n"));
    await write(2);
  }
});
