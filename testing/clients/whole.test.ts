// Agents on real servers and SDKs go from `init` to a report, with no edit.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../cli.ts";
import { startProvider } from "../provider.ts";
import { jsonLines, said, user } from "../traffic.ts";
import { json, startUpstream } from "../upstream.ts";
import { needInstalled } from "./agent-run.ts";

const HERE = import.meta.dirname;
const VISITS = ["My parcel came open.", "I was charged twice for a lamp."].map((text) => ({
  messages: [user(text), said("Shall I refund it?"), user("yes"), said("Done.")],
}));

async function firstReport(cwd, kind, hosts) {
  const provider = await startProvider();
  expect((await runCli(["init"], { cwd })).stdout).toContain(`The service is ${kind}`);
  // The backend is on loopback here, where only this line makes it an outside host.
  const path = join(cwd, "agent.json");
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), hosts }));
  writeFileSync(join(cwd, "visits.jsonl"), jsonLines(VISITS));
  for (const args of [
    ["record", "./agent.json", "--from", "visits.jsonl", "--out", "r.jsonl", ...provider.flags],
    "run --quick --no-warm-up --loops ./agent.json --recording r.jsonl --concurrency 8".split(" "),
  ]) {
    const { code, stderr } = await runCli(args, { cwd });
    expect(code, stderr).toBe(0);
  }
  const [{ metrics }] = JSON.parse(readFileSync(join(cwd, "scratch/workload.json"), "utf8")).rows;
  const { modelCalls, inputTokens } = provider.logged(VISITS.length);
  expect(metrics).toMatchObject({ failures: 0, unmatchedCalls: 0, modelCalls });
  expect(Math.abs(metrics.inputTokens / inputTokens - 1)).toBeLessThan(0.02);
  return metrics;
}

test("a graph under langgraph dev plays with no backend", async ({ skip }) => {
  const [cwd, source] = [tempFolder(), join(HERE, "langgraph-dev")];
  needInstalled(skip, join(source, ".venv/bin/langgraph"));
  const { origin, requests } = await startUpstream(json({ found: "Refunds take a week." }));
  for (const name of ["graph.py", "langgraph.json", "requirements.txt"])
    cpSync(join(source, name), join(cwd, name));
  symlinkSync(join(source, ".venv"), join(cwd, ".venv"));
  writeFileSync(join(cwd, ".env"), `SEARCH_ORIGIN=${origin}\n`);
  const metrics = await firstReport(cwd, "LangGraph Server", { [new URL(origin).host]: "replay" });
  expect([metrics.modelCalls, requests.length]).toEqual([4, 4]);
  expect(metrics["turnMs:before"]).toBeGreaterThan(0);
});

test("OpenAI Agents plays with its guard and its handoff", async ({ skip }) => {
  needInstalled(skip, join(HERE, "node_modules"));
  const cwd = tempFolder();
  cpSync(join(HERE, "services/guarded.ts"), join(cwd, "server.ts"));
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  symlinkSync(join(HERE, "node_modules"), join(cwd, "node_modules"));
  expect((await firstReport(cwd, "the AI SDK's chat route")).modelCalls).toBe(6);
});
