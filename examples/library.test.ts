import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startCli, tempFolder } from "../testing/cli.ts";
import { startMcpServer } from "../testing/mcp-server.ts";

async function output(example, ...args) {
  const file = join(import.meta.dirname, example);
  const run = promisify(execFile);
  return (await run(process.execPath, [file, ...args], { cwd: tempFolder() })).stdout;
}

async function simulatedModel() {
  const gateway = startCli(["gateway", "--port", "0", "--profile", "instant"]);
  return (await gateway.printed(/^http:\/\/127\.0\.0\.1:\d+\/v1$/m))[0];
}

test("both loops call the tool and answer", async () => {
  expect(await output("loops.ts", await simulatedModel())).toMatch(
    /^handwritten: answer, tool calls: 1\..*\nlanggraph: answer, tool calls: 1\./,
  );
});

test("the graph goes round until the headline fits", async () => {
  expect(await output("graph.ts")).toBe(
    "measure > shorten > measure > shorten > measure: Harbour reopens\n",
  );
});

test("the agent calls the MCP server's tool, and ends its session", async () => {
  const server = await startMcpServer();
  onTestFinished(() => server.stop());
  expect(await output("mcp.ts", server.url, await simulatedModel())).toMatch(/^answer/);
  expect(server.queries).toHaveLength(1);
  expect(server.sessions()).toEqual({ opened: 1, open: 0 });
});

test("a suite runs from code", async () => {
  expect(await output("suite.ts", "handwritten")).toMatch(/^handwritten: [\d.]+ ms of CPU/);
});
