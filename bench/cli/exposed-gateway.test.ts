import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { post } from "../../testing/upstream.ts";

const TOKEN = "0123456789abcdef-test-token";
const env = { LOOP_BENCH_GATEWAY_TOKEN: TOKEN };
const HOST = ["gateway", "--host", "127.0.0.1"];

test.each([
  [[], {}, /needs a token/],
  [[], { LOOP_BENCH_GATEWAY_TOKEN: "short" }, /16 or more/],
  [["--base-url", "http://127.0.0.1:9/v1"], env, /stays on loopback/],
  [["--anthropic-base-url", "http://127.0.0.1:9"], env, /stays on loopback/],
  [["--live"], env, /stays on loopback/],
  [["--local"], env, /stays on loopback/],
])("--host is refused with %j and %j", async (flags, env, error) => {
  const refused = await runCli([...HOST, ...flags], { env });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(error) });
});

test("with --host, every path needs the token, and nothing stored holds it", async () => {
  const cwd = tempFolder();
  const { child, printed, ended } = startCli([...HOST, "--out", "out"], { cwd, env });
  const [baseUrl] = await printed(/http:\S+\/v1/);
  const body = { model: "m", max_tokens: 50, messages: [{ role: "user", content: "Hello" }] };
  const status = async (path, headers) => (await post(baseUrl + path, body, headers)).status;

  expect(await status("/chat/completions", {})).toBe(401);
  expect(await status("/chat/completions", { authorization: `Bearer ${TOKEN}x` })).toBe(401);
  expect(
    await status("/chat/completions", { authorization: `Bearer ${TOKEN}`, host: "gateway" }),
  ).toBe(200);
  expect(await status("/messages", { "x-api-key": TOKEN })).toBe(200);
  expect(await status(`/${TOKEN}`, { "x-api-key": TOKEN })).toBe(404);
  expect((await fetch(`${baseUrl}/ledger`)).status).toBe(401);
  const ledger = await fetch(`${baseUrl}/ledger`, { headers: { "x-api-key": TOKEN } });
  expect(await ledger.json()).toMatchObject({ format: 1, calls: 6, failedCalls: 4 });

  child.kill("SIGINT");
  const { stdout, stderr } = await ended;
  const files = readdirSync(join(cwd, "out")).map((name) => readFileSync(join(cwd, "out", name)));
  expect([stdout, stderr, ...files].join()).not.toContain(TOKEN);
});
