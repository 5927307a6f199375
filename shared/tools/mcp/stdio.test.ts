import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import type { Tool } from "../../agent/tools.ts";
import { discoverTools } from "./discover.ts";
import { connectMcp, McpFailure } from "./index.ts";
import { resolveTarget } from "./target.ts";

const never = new AbortController().signal;
const folder = mkdtempSync(join(tmpdir(), "mcp stdio "));
afterAll(() => rmSync(folder, { recursive: true }));

let scripts = 0;
/** A target that runs the source, from a path with spaces in it. */
function script(source: string): string {
  const path = join(folder, `${++scripts}.cjs`);
  writeFileSync(path, source);
  return `stdio:"${process.execPath}" '${path}'`;
}

/** A server with one tool, whose text is the value of the expression. It logs to stdout too. */
const serverSource = (expression: string) => `
  console.log("Starting");
  console.log('{"level":"info"}');
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const result = {
      initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } }),
      "tools/list": () => ({ tools: [{ name: "work", inputSchema: { type: "object" } }] }),
      "tools/call": () => ({ content: [{ type: "text", text: String(${expression}) }] }),
    }[method]?.();
    if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });`;
const STUBBORN = `process.on("SIGTERM", () => {}); setTimeout(() => {}, 60_000);`;

async function connect(target: string, env = {}) {
  const { tools, close } = await connectMcp({ target, env });
  onTestFinished(close);
  return { tool: tools[0] as Tool, close };
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container, nobody may be there to reap an orphan.
    return !existsSync("/proc") || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

it("reaches a server of the protocol without a handshake, whatever code it refuses one with", async () => {
  const target = script(`
    require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method } = JSON.parse(line);
      const result = {
        "server/discover": { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
        "tools/list": { tools: [{ name: "work", inputSchema: { type: "object" } }] },
        "tools/call": { content: [{ type: "text", text: "hi" }] },
      }[method];
      const answer = result
        ? { result: { resultType: "complete", ttlMs: 0, cacheScope: "private", ...result } }
        : { error: { code: -32601, message: "Method not found" } };
      console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });`);
  expect(await (await connect(target)).tool.run({}, never)).toBe("hi");
});

it("uses the allowed tools of the reference server", async () => {
  const server = createRequire(import.meta.url).resolve(
    "@modelcontextprotocol/server-everything/dist/index.js",
  );
  const allow = ["get-tiny-image", "get-sum", "get-structured-content", "get-resource-links"];
  const target = `stdio:"${process.execPath}" "${server}" stdio`;
  const { tools, close } = await connectMcp({ target, allow, env: {} });
  onTestFinished(close);
  expect(tools.map(({ name }) => name)).toEqual(allow.toSorted());

  const [links, weather, sum, image] = tools as [Tool, Tool, Tool, Tool];
  expect(sum.check({ a: "2", b: 3 })).toEqual({ problem: "a must be number" });
  expect(await sum.run({ a: 2, b: 3 }, never)).toContain("5");
  await expect(sum.run({ a: 2 }, never)).rejects.toThrow(/invalid/i);
  expect(await image.run({}, never)).toMatch(/\[Not shown: image\/png, \d+ bytes\]/);
  expect(await links.run({ count: 1 }, never)).toMatch(/\[Link: .*demo:/);
  expect(JSON.parse(await weather.run({ location: "Chicago" }, never))).toHaveProperty("humidity");
});

it("gives the child none of our keys", async () => {
  const env = { LLM_API_KEY: "sk-model-0001", BAILIAN_API_KEY: "sk-0002", MCP_API_KEY: "0003" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { tool } = await connect(script(serverSource("Object.keys(process.env)")), env);
  const names = await tool.run({}, never);
  expect(names).toContain("PATH");
  expect(names).not.toContain("KEY");
});

it.each([
  ["stdio:loop-bench-no-such-program", /cannot be started.*ENOENT.*PATH/],
  [script('throw new Error("no config")'), /exited with code 1: Error: no config\. Run/],
  [script(""), /exited with code 0\. Run/],
  [script('process.stdout.write("x".repeat(11 * 2 ** 20)); process.stdin.resume()'), /10 MiB/],
])("says why a child does not serve (%#)", async (target, message) => {
  const error = await connect(target).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(McpFailure);
  expect(error.message).toMatch(message);
});

it("fails the running call and later ones when the child dies", async () => {
  const { tool } = await connect(script(serverSource("process.exit(3)")));
  await expect(tool.run({}, never)).rejects.toThrow(/exited with code 3/);
  await expect(tool.run({}, never)).rejects.toThrow(/exited with code 3/);
});

it("gives up on a child that never answers", async () => {
  const target = resolveTarget(script("process.stdin.resume()"), {});
  await expect(discoverTools(target, { connectTimeoutMs: 100 })).rejects.toThrow(/did not answer/);
});

it("ends a silent child when connecting is aborted", async () => {
  const file = join(folder, "pid");
  const report = `require("node:fs").writeFileSync(${JSON.stringify(file)}, String(process.pid))`;
  const controller = new AbortController();
  const target = script(STUBBORN + report);
  const connecting = connectMcp({ target, env: {}, signal: controller.signal });
  const pid = await vi.waitUntil(() => existsSync(file) && Number(readFileSync(file)), 20_000);
  controller.abort(new Error("enough"));
  await expect(connecting).rejects.toThrow(/^enough$/);
  expect(isRunning(pid)).toBe(false);
});

it("leaves no process, even a stubborn one behind a wrapper", async () => {
  const source = JSON.stringify(STUBBORN + serverSource("[process.pid, process.ppid]"));
  const { tool, close } = await connect(
    script(
      `require("node:child_process").spawn(process.execPath, ["-e", ${source}], { stdio: "inherit" })`,
    ),
  );
  const pids = (await tool.run({}, never)).split(",").map(Number);
  expect(pids.map(isRunning)).toEqual([true, true]);
  await close();
  await vi.waitFor(() => expect(pids.map(isRunning)).toEqual([false, false]), 5_000);
});
