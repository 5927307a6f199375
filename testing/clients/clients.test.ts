// Real SDKs against the command line. Each program beside this file takes a system prompt and the
// questions of a conversation, holds that conversation in each of its forms, and prints a line a turn.
import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeEach, describe, expect, test } from "vitest";
import { ROOT, startCli, tempFolder } from "../cli.ts";

const HERE = import.meta.dirname;
const NOT_INSTALLED = "The SDKs are not installed. Run: bash scripts/install-clients.sh";

/** It is long enough to be cached, so that the counts of cached tokens are compared too. */
const SYSTEM = "Report the weather. Look it up first, and never guess it.\n".repeat(350);
const QUESTIONS = ["What is the weather in Lisbon today?", "And how is it in Oslo, further north?"];

const BOTH = ["plain", "streamed"];
const WITH_THINKING = [...BOTH, "thinking, plain", "thinking, streamed"];
const FORMS = {
  "langchain.ts": BOTH,
  "openai-agents.ts": BOTH,
  "ai-sdk.ts": BOTH,
  "anthropic.ts": WITH_THINKING,
  "openai_client.py": ["chat, plain", "chat, streamed", "responses, plain", "responses, streamed"],
  "anthropic_client.py": WITH_THINKING,
};

beforeEach(({ skip }) => {
  // The script writes this file last, so a broken install has none.
  if (existsSync(join(HERE, ".venv/installed")) && existsSync(join(HERE, "node_modules"))) return;
  skip(process.env.LOOP_BENCH_REQUIRE_CLIENTS !== "1", NOT_INSTALLED);
  throw new Error(NOT_INSTALLED);
});

async function startGateway(...flags) {
  const cli = startCli(["gateway", ...flags]);
  const [url] = await cli.printed(/^http:\/\/127\.0\.0\.1:\d+\/v1$/m);
  const { origin } = new URL(url);
  return {
    url,
    origin,
    ledger: async () => (await fetch(`${origin}/ledger`)).json(),
    stop: () => cli.child.kill("SIGTERM") && cli.ended,
  };
}

/** The program inherits no variable, so it sees no proxy, no real key and no switch for tracing. */
async function converse(program, gateway) {
  const home = tempFolder();
  const env = {
    OPENAI_BASE_URL: gateway.url,
    OPENAI_API_BASE: gateway.url,
    OPENAI_API_KEY: "dummy-openai-key",
    ANTHROPIC_BASE_URL: gateway.origin,
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    HOME: home,
    BLOCKED_LOG: join(home, "blocked"),
    NODE_OPTIONS: `--import=${join(ROOT, "testing/loopback-only.js")}`,
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
    PYTHONPATH: HERE,
  };
  const command = program.endsWith(".py") ? join(HERE, ".venv/bin/python") : process.execPath;
  const args = [join(HERE, program), SYSTEM, ...QUESTIONS];
  const { stdout } = await promisify(execFile)(command, args, { env, timeout: 60_000 }).catch(
    ({ stderr, signal }) => expect.fail(`${program} failed: ${signal ?? ""}\n${stderr}`),
  );
  expect(existsSync(env.BLOCKED_LOG) && readFileSync(env.BLOCKED_LOG, "utf8")).toBe(false);
  const turns = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(turns).toMatchObject(
    FORMS[program].flatMap((form) =>
      QUESTIONS.map(() => ({ form, toolRuns: 1, answer: expect.stringMatching(/\w/) })),
    ),
  );
  return turns;
}

/** Each turn is a call that asks for the tool and a call that answers. */
function expectCalls(ledger, turns) {
  const otherCalls = turns.filter((turn) => "counted" in turn).length;
  expect(ledger).toMatchObject({
    calls: 2 * turns.length + otherCalls,
    otherCalls,
    failedCalls: 0,
    callsWithoutUsage: 0,
    unmatchedCalls: 0,
  });
}

function expectSameAsSdk(ledger, turns) {
  // A chat stream that does not ask for usage must show none. It used what the plain form did.
  const silent = turns.filter(({ form }) => form === "chat, streamed");
  expect(silent.flatMap(({ usage }) => usage)).toEqual([]);
  const twins = turns.filter(({ form }) => form === "chat, plain");
  const calls = [...turns, ...twins].flatMap(({ usage }) => usage);
  const total = (name) => calls.reduce((sum, usage) => sum + usage[name], 0);
  expect(ledger.usage).toMatchObject({ input: total("input"), output: total("output") });
  expect(total("cacheRead")).toBeGreaterThan(0);
  if (silent.length === 0) expect(ledger.usage.cacheRead).toBe(total("cacheRead"));

  for (const { form, thought, counted, usage } of turns.filter((turn) => "counted" in turn)) {
    expect({ form, thought, counted }).toEqual({
      form,
      thought: form.startsWith("thinking"),
      counted: usage[0].input,
    });
  }
}

describe.each(Object.keys(FORMS))("%s finishes two turns with a tool", (program) => {
  test("on the simulator", async () => {
    const gateway = await startGateway();
    const turns = await converse(program, gateway);
    const ledger = await gateway.ledger();
    expectCalls(ledger, turns);
    expectSameAsSdk(ledger, turns);
  });

  test("through a forwarding gateway", async () => {
    const upstream = await startGateway();
    const gateway = await (program === "anthropic.ts"
      ? startGateway("--anthropic-base-url", upstream.origin)
      : startGateway("--base-url", upstream.url));
    const turns = await converse(program, gateway);
    const [near, far] = [await gateway.ledger(), await upstream.ledger()];
    expectCalls(near, turns);
    expectCalls(far, turns);
    expectSameAsSdk(near, turns);
    expect(near.usage).toEqual(far.usage);
  });
});

test("what the AI SDK recorded over Responses replays in all three protocols", async () => {
  const file = join(tempFolder(), "recording.jsonl");
  const upstream = await startGateway();
  const recorder = await startGateway("--base-url", upstream.url, "--record", file);
  const recorded = await converse("ai-sdk.ts", recorder);
  expect(await recorder.stop()).toMatchObject({ code: 0 });

  // The simulator would give the same answers again, so the recorded ones are marked.
  let recording = readFileSync(file, "utf8");
  for (const answer of new Set(recorded.map((turn) => turn.answer))) {
    recording = recording.replaceAll(JSON.stringify(answer), JSON.stringify(`Recorded: ${answer}`));
  }
  writeFileSync(file, recording);
  const answers = recorded.slice(0, QUESTIONS.length).map(({ answer }) => `Recorded: ${answer}`);

  const replayer = await startGateway("--recording", file, "--profile", "instant");
  const turns = [];
  for (const program of ["anthropic_client.py", "openai_client.py"]) {
    const replayed = await converse(program, replayer);
    expect(replayed.map(({ answer }) => answer)).toEqual(FORMS[program].flatMap(() => answers));
    turns.push(...replayed);
  }
  expectCalls(await replayer.ledger(), turns);
});
