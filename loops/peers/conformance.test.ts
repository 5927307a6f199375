import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { ANSWER, CALL_ECHO, echo, play } from "../conformance/harness.ts";
import { checkConformance } from "../conformance/index.ts";
import { startMockProvider } from "../conformance/mock-provider.ts";

/** Runs each form that the peer has, and prints the stops and the files that were loaded. */
const PROGRAM = `
  import { registerHooks } from "node:module";
  const [file, baseUrl] = process.argv.slice(1);
  const loaded = [];
  registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) });
  const { createLoop, abilities } = await import(file);
  const parameters = { type: "object", properties: { text: { type: "string" } } };
  const echo = { name: "echo", description: "Echoes.", parameters, check: (args) => ({ args }), run: () => "hi" };
  const agent = createLoop({ baseUrl, model: "mock" }).agent({ system: "Be brief.", tools: [echo] });
  const stops = [];
  for (const form of abilities.filter((name) => name === "plain" || name === "stream")) {
    const messages = [{ role: "user", text: "Go." }];
    stops.push((await agent.run({ key: form, messages, stream: form === "stream" })).stop);
  }
  console.log(JSON.stringify({ stops, loaded }));`;

for (const name of ["pi", "openai-agents", "strands", "deepagents", "ai-sdk", "langgraph-0.2"]) {
  const folder = join(import.meta.dirname, name);
  const file = join(folder, "index.ts");
  if (!existsSync(join(folder, "node_modules"))) {
    test(`${name} is installed`, ({ skip }) => {
      const why = `${name} is not installed. Run: npm run peers`;
      skip(process.env.LOOP_BENCH_REQUIRE_PEERS !== "1", why);
      throw new Error(why);
    });
    continue;
  }

  checkConformance(name, await import(file));

  if (name === "deepagents") {
    test("a tool that deepagents refuses ends the run with its words", async () => {
      const subject = { name, ...(await import(file)), stream: false };
      const { result } = await play(subject, [ANSWER], { tools: [{ ...echo, name: "ls" }] });
      expect(result).toMatchObject({ stop: "error", error: expect.stringContaining("[ls]") });
    });
  }

  test(`${name} stays on loopback, and loads packages from its own folder only`, async () => {
    const { baseUrl, close } = await startMockProvider([CALL_ECHO, ANSWER, CALL_ECHO, ANSWER]);
    onTestFinished(close);
    const log = join(tempFolder(), "blocked");
    const guard = join(ROOT, "testing/loopback-only.js");
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--import", guard, "--input-type=module", "-e", PROGRAM, file, baseUrl],
      // With a key in reach, a trace exporter that was left on would post before the process ends.
      {
        env: {
          ...process.env,
          BLOCKED_LOG: log,
          OPENAI_API_KEY: "sk-test",
          NODE_ENV: "production",
        },
        maxBuffer: 2 ** 24,
      },
    );
    const { stops, loaded } = JSON.parse(stdout);
    expect(new Set(stops)).toEqual(new Set(["answer"]));
    expect(existsSync(log)).toBe(false);
    // The debug package takes these wherever it finds them, and does without if it does not.
    const needed = loaded.filter((url) => !/supports-color|has-flag/.test(url));
    const owners = needed.flatMap((url) => /([^/]+)\/node_modules\//.exec(url)?.[1] ?? []);
    expect(new Set(owners)).toEqual(new Set([name]));
  });
}
