import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  reply,
  startMockProvider,
  status,
  unfinished,
} from "../../loops/conformance/mock-provider.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { startMcpServer } from "../../testing/mcp-server.ts";

const SEARCH = reply({ calls: [{ name: "search_evidence", args: { query: "nuclear cost" } }] });

async function provider(...script) {
  const mock = await startMockProvider(script);
  onTestFinished(() => mock.close());
  return mock;
}

describe.each(["handwritten", "langgraph"])("on %s", (loop) => {
  test("a debate on any motion searches the user's corpus, and reaches a verdict", async () => {
    const cwd = tempFolder();
    mkdirSync(join(cwd, "notes"));
    writeFileSync(
      join(cwd, "notes/tea.txt"),
      "Green tea beats coffee in every blind tasting we held.",
    );
    const args = [
      "debate",
      "Green tea beats coffee",
      "--corpus",
      "notes",
      "--loop",
      loop,
      "--stream",
    ];
    const { code, stdout } = await runCli([...args, "--profile", "instant"], { cwd });
    expect(code).toBe(0);
    expect(stdout.match(/^Round \d/gm)).toHaveLength(8);
    expect(stdout).toContain("[verified: tea.txt#1]");
    expect(stdout).toMatch(/^Verdict: /m);
  });

  test("ask --live reads a UTF-16 .env, and prints the result as JSON", async () => {
    const mock = await provider(SEARCH, reply({ text: "Dear." }));
    const cwd = tempFolder();
    const settings = `\ufeffLLM_BASE_URL=${mock.baseUrl}\r\n\r\nLLM_MODEL=m\r\nLLM_API_KEY="sk-from-file"\r\n`;
    writeFileSync(join(cwd, ".env"), settings, "utf16le");
    const { code, stdout } = await runCli(["ask", "Cost?", "--live", "--json", "--loop", loop], {
      cwd,
    });
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toEqual({
      stop: "answer",
      text: "Dear.",
      modelCalls: 2,
      toolCalls: 1,
      usage: { input: 200, output: 20, cacheRead: null, cacheWrite: null },
    });
    expect(mock.requests[0].headers.authorization).toBe("Bearer sk-from-file");
  });
});

test.each([
  ["max_steps", SEARCH, ["--max-steps", "3"]],
  ["max_cost", SEARCH, ["--max-cost", "0.0002"]],
  ["timeout", unfinished(), ["--timeout", "0.3"]],
  ["truncated", reply({ text: "Hal", finish: "length" }), []],
  ["error", status(400, "No."), []],
])("ask names the stop %s, and exits 1", async (stop, responder, flags) => {
  const { baseUrl } = await provider(responder);
  const env = { LLM_PRICE_INPUT: "1", LLM_PRICE_OUTPUT: "1" };
  const { code, stdout, stderr } = await runCli(
    ["ask", "q", "--json", "--base-url", baseUrl, ...flags],
    { env },
  );
  expect({ code, stop: JSON.parse(stdout).stop }).toEqual({ code: 1, stop });
  expect(stderr).toContain(`stopped with "${stop}"`);
});

test("Ctrl-C closes the socket, and the trace says so", async () => {
  const mock = await provider(unfinished());
  const cwd = tempFolder();
  const ask = startCli(["ask", "q", "--stream", "--base-url", mock.baseUrl, "--trace", "t.jsonl"], {
    cwd,
  });
  await expect.poll(() => mock.requests.length, { timeout: 30_000 }).toBe(1);
  ask.child.kill("SIGINT");
  expect((await ask.ended).code).toBe(1);
  expect(await mock.requests[0].hungUp).toBe(true);
  expect(readFileSync(join(cwd, "t.jsonl"), "utf8")).toContain('"stop":"aborted"');
});

test("a broken stream doubles no text, and a model cannot drive the terminal", async () => {
  const broken = unfinished((response) => response.destroy());
  const { baseUrl } = await provider(broken, reply({ text: "Half\u001b[2J\u009b1m and half." }));
  const { stdout } = await runCli(["ask", "q", "--stream", "--base-url", baseUrl]);
  expect(stdout).toBe("Half\ufffd[2J\ufffd1m and half.\n");
});

test("MCP tools stand beside the local one in ask, and do the searching in a debate", async () => {
  const server = await startMcpServer({ key: "mcp-secret-key" });
  onTestFinished(() => server.stop());
  const env = { MCP_API_KEY: "mcp-secret-key" };
  const mock = await provider(reply({ text: "Done." }));
  await runCli(["ask", "q", "--base-url", mock.baseUrl, "--mcp", server.url], { env });
  expect(mock.requests[0].body.tools.length).toBeGreaterThan(1);

  const args = ["debate", "Nuclear power should be expanded", "--mcp", server.url, "--json"];
  const debate = await runCli([...args, "--profile", "instant"], { env });
  const quotes = JSON.parse(debate.stdout).turns.flatMap(({ speech }) => speech.quotes);
  expect(quotes.filter(({ source }) => source).length).toBeGreaterThan(0);

  const refused = await runCli(args);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("MCP_API_KEY") });
});

test("a key that the model repeats reaches neither the terminal nor the trace", async () => {
  const env = { LLM_API_KEY: "sk-test-0123456789" };
  const { baseUrl } = await provider(reply({ text: `Your key is ${env.LLM_API_KEY}.` }));
  const cwd = tempFolder();
  const { stdout } = await runCli(["ask", "q", "--base-url", baseUrl, "--trace", "t"], {
    cwd,
    env,
  });
  expect(stdout).toBe("Your key is [key].\n");
  expect(readFileSync(join(cwd, "t"), "utf8")).not.toContain(env.LLM_API_KEY);
});
