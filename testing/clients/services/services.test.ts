// Each SDK, behind a small service, plays a whole recording through `run` and an agent file.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { readRecording } from "../../../bench/traffic/recording.ts";
import { runCli, tempFolder } from "../../cli.ts";
import { DATA, NO_DATA } from "../../traffic.ts";
import { BOOKSHOP, needInstalled, runAgent } from "../agent-run.ts";

const HERE = import.meta.dirname;
const SERVICES = ["langchain.ts", "openai-agents.ts", "ai-sdk.ts", "anthropic.ts"];

async function importAirline() {
  const out = join(tempFolder(), "airline.jsonl");
  const logs = join(DATA, "tau-bench/gpt-4o-airline-first-50.json");
  const tools = join(DATA, "tau-bench/airline-tools.json");
  expect(await runCli(["import", logs, "--tools", tools, "--out", out])).toMatchObject({ code: 0 });
  return out;
}

const AIRLINE = { name: "airline", get: importAirline, runs: 50, turns: 370, calls: 642 };
const STAND_IN = { name: "bookshop", get: () => BOOKSHOP, runs: 8, turns: 19, calls: 35 };
// The long airline conversations are played by one SDK, since each takes a while.
const TRAFFIC = [
  { ...AIRLINE, services: SERVICES.slice(0, 1) },
  { ...STAND_IN, services: SERVICES },
];

describe.each(TRAFFIC)(
  "the $runs $name conversations",
  ({ name, get, runs, turns, calls, services }) => {
    beforeEach(({ skip }) => {
      needInstalled(skip, join(HERE, "../.venv/installed"), join(HERE, "../node_modules"));
      skip(name === AIRLINE.name && !DATA, NO_DATA);
    });

    async function play(service) {
      const [recording, folder] = [await get(), tempFolder()];
      const [file, setup] = [join(folder, "agent.json"), join(folder, "setup.json")];
      const request = {
        url: `http://127.0.0.1:\${PORT}/chat`,
        body: { thread: `\${CONVERSATION}`, message: `\${MESSAGE}` },
      };
      const start = `node "$SERVICES"/${service}`;
      writeFileSync(file, JSON.stringify({ format: 1, start, request }));
      writeFileSync(
        setup,
        JSON.stringify(readRecording(recording).conversations[0].threads[0].setup),
      );
      const { metrics } = await runAgent(file, recording, { AGENT_SETUP: setup, SERVICES: HERE });
      expect(metrics).toMatchObject({ runs, turns });
      return metrics;
    }

    test.each(services)("are played by %s with no failure", async (service) => {
      const { modelCalls, unmatchedCalls } = await play(service);
      expect(modelCalls * runs).toBeCloseTo(calls, 1);
      expect(unmatchedCalls).toBe(0);
    });

    test("are played by langchain.ts while it summarises", async ({ skip }) => {
      skip(name === AIRLINE.name, "The bookshop shows it.");
      const { modelCalls, unmatchedCalls } = await play("langchain.ts --summarise");
      expect(unmatchedCalls).toBeGreaterThan(0);
      expect(((modelCalls - unmatchedCalls) * runs) / calls).toBeCloseTo(1, 1);
    });
  },
);
