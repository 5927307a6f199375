import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli, tempFolder } from "../../testing/cli.ts";
import { llamaSkipReason, startLlama } from "../../testing/llama.ts";

test("a live run on llama.cpp stores the server's own counts, and its recording has parity", async ({
  skip,
}) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const llama = await startLlama();
  onTestFinished(llama.stop);
  const cwd = tempFolder();
  const stored = () => JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8"));

  const flags = ["--base-url", llama.baseUrl, "--max-tokens", "2000000", "--record", "r.jsonl"];
  const live = await runCli(["run", "--quick", "--no-warm-up", "--stream", ...flags], { cwd });
  expect(live.code, live.stderr).toBe(0);
  const total = (metric) => stored().rows.reduce((sum, { metrics }) => sum + metrics[metric], 0);
  const { cached, processed } = await llama.promptTokens();
  expect(cached).toBeGreaterThan(0);
  expect([total("cacheReadTokens"), total("inputTokens")]).toEqual([cached, cached + processed]);

  await llama.stop();
  const played = await runCli(["run", "--quick", "--no-warm-up", "--recording", "r.jsonl"], {
    cwd,
  });
  expect(played.code, played.stderr).toBe(0);
  expect(stored().parity).toMatchObject([{ required: true, runs: 2, firstDifference: null }]);
}, 180_000);
