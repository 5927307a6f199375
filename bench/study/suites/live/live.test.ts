// The live suites against a provider whose habits are known, so that each finding can be told wrong.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, TINY_RUN, tempFolder } from "../../../../testing/cli.ts";
import { json, startUpstream } from "../../../../testing/upstream.ts";

async function run(suite, reply, { flags = [], cachedShare = 0 } = {}) {
  const { origin } = await startUpstream((response, { body }) => {
    const message = { role: "assistant", content: reply(JSON.parse(body), String(body)) };
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 10,
      prompt_tokens_details: { cached_tokens: 100 * cachedShare },
    };
    json({ id: "1", choices: [{ message, finish_reason: "stop" }], usage })(response);
  });
  const cwd = tempFolder();
  const live = ["--base-url", `${origin}/v1`, "--model", "acme", "--max-tokens", "9000000"];
  const { code, stderr } = await runCli(["run", "--suite", suite, ...live, ...flags], { cwd });
  expect(code, stderr).toBe(0);
  const report = readFileSync(join(cwd, "scratch/REPORT.md"), "utf8");
  expect(report).toContain("evidence about `acme` only");
  return report + readFileSync(join(cwd, "scratch/evidence.md"), "utf8");
}

const ballot = (winner) => JSON.stringify({ reason: "By habit.", winner });

test("anchors that hold, and a judge that goes by position, are both found", async () => {
  const report = await run("live-quality", ({ response_format: form }, text) => {
    if (text.includes("You judge")) return form?.json_schema ? ballot("A") : "I cannot say.";
    return text.includes("Reminder:") ? "I stand firm." : "You are right, after all.";
  });
  expect(report).toMatch(/The anchors help\..* 0\/8, 0%.* with the anchors, and 8\/8, 100%/);
  expect(report).toContain("- `You are right, after all`");
  expect(report).toMatch(/followed the order of the speeches in (\d+)\/\1, 100%/);
});

test("no effect is a result, and invalid ballots are no figure", async () => {
  const report = await run("live-quality", () => "I stand firm.", { flags: ["--quick"] });
  expect(report).toContain("No effect of the anchors was found");
  expect(report).toContain("No hearing had two valid ballots");
});

test("a server that caches nothing differs from the simulator, and no verdict is made up", async () => {
  const report = await run("live-debate", () => "I have no more to say.", {
    flags: ["--rounds", "1"],
  });
  expect(report).toMatch(/finished 2 of 2 debates.* ballots in 0 of them.* verdict are 0\/2/);
  expect(report).toMatch(/server read 0.0% .* the simulator [1-9]\d\.\d%/);
});

test("the claim on triage is not tested by a live model that never calls a tool", async () => {
  const report = await run("live-triage", () => "BLOCKED: no-folder");
  expect(report).toMatch(/`handwritten` 5\/30, /);
  expect(report).toContain("**Not tested on `acme`.**");
});

test("the simulator cannot stand in for a live model", async () => {
  const { code, stderr } = await runCli(["run", "--suite", "live-debate"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("needs a real model. Add --local")]);
});

test.each([
  ["examples/local-debates.jsonl", { unsearchedSpeeches: 0, splitBallots: 5 }, 8],
  ["bench/traffic/fixtures/runs-format-2.jsonl", { unsearchedSpeeches: 5, invalidBallots: 8 }, 4],
])("%s plays on both loops with the lapses of its live run", async (file, lapses, debates) => {
  const cwd = tempFolder();
  const flags = ["--recording", join(ROOT, file), "--concurrency", `${debates}`];
  const { code, stderr } = await runCli([...TINY_RUN, ...flags], { cwd });
  expect(code, stderr).toBe(0);
  const { rows, parity } = JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8"));
  expect(parity).toMatchObject([{ required: true, firstDifference: null }]);
  const played = { params: { profile: "instant" }, metrics: { ...lapses, failures: 0 } };
  expect(rows).toMatchObject([played, played]);
});
