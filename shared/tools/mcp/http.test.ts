// Against the official server SDK, over Streamable HTTP on loopback.
import { toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import {
  serveOnLoopback,
  startMcpServer,
  type TestMcpOptions,
} from "../../../testing/mcp-server.ts";
import type { Tool } from "../../agent/tools.ts";
import { InputError } from "../../input-error.ts";
import { connectMcp, McpFailure } from "./index.ts";

const never = new AbortController().signal;
const say = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

async function serve(options?: TestMcpOptions) {
  const server = await startMcpServer(options);
  onTestFinished(server.stop);
  return server;
}

async function connect(target: string, env = {}) {
  const { tools, close } = await connectMcp({ target, env });
  onTestFinished(close);
  return { tool: tools[0] as Tool, close };
}

async function toolThatReturns(result: CallToolResult, env = {}): Promise<Tool> {
  const server = await serve({ tools: (mcp) => mcp.registerTool("a.tool", {}, () => result) });
  return (await connect(server.url, env)).tool;
}

it("checks arguments against the tool's schema, calls it, and ends the session", async () => {
  const server = await serve();
  const { tool, close } = await connect(server.url);
  expect(tool.parameters).not.toHaveProperty("$schema");
  expect(tool.check({})).toEqual({ problem: "must have required property 'query'" });
  expect(tool.check({ query: 1 })).toEqual({ problem: "query must be string" });
  expect(tool.check({ query: "ab", count: 3 })).toEqual({
    problem: "must NOT have additional properties (known: query)",
  });
  expect(tool.check({ query: "nuclear" })).toEqual({ args: { query: "nuclear" } });
  expect(JSON.parse(await tool.run({ query: "nuclear" }, never)).pages).toHaveLength(3);

  await close();
  expect(server.sessions()).toEqual({ opened: 1, open: 0 });
  await expect(tool.run({ query: "nuclear" }, never)).rejects.toThrow(/closed/);
});

it("ends the session when the allow-list is wrong", async () => {
  const server = await serve();
  await expect(connectMcp({ target: server.url, env: {}, allow: ["x"] })).rejects.toThrow(
    InputError,
  );
  expect(server.sessions()).toEqual({ opened: 1, open: 0 });
});

describe("a server that speaks only the protocol without a handshake", () => {
  const factory = () => {
    const mcp = new McpServer({ name: "new", version: "1" });
    mcp.registerTool("hello", {}, () => say("hi"));
    return mcp;
  };
  const modern = toNodeHandler(createMcpHandler(factory, { legacy: "reject" }));

  it("is reached", async () => {
    const server = await serveOnLoopback(modern);
    onTestFinished(server.stop);
    expect(await (await connect(server.url)).tool.run({}, never)).toBe("hi");
  });

  it.each([
    [400, -32020],
    [400, -32602],
    [400, undefined],
    [404, -32601],
    [200, -32601],
  ])(
    "is reached when it refuses the handshake with status %i and code %s",
    async (status, code) => {
      const refusal =
        code && JSON.stringify({ jsonrpc: "2.0", id: 0, error: { code, message: "No" } });
      const server = await serveOnLoopback((request, response) =>
        request.headers["mcp-protocol-version"]
          ? modern(request, response)
          : response.writeHead(status, { "content-type": "application/json" }).end(refusal),
      );
      onTestFinished(server.stop);
      expect(await (await connect(server.url)).tool.run({}, never)).toBe("hi");
    },
  );
});

describe("a result", () => {
  it.each<[CallToolResult, string]>([
    [{ content: [] }, "[The tool returned nothing.]"],
    [{ content: [], structuredContent: { n: 1 } }, '{"n":1}'],
    [{ ...say('{ "n": 1 }'), structuredContent: { n: 1 } }, '{ "n": 1 }'],
    [{ ...say("one"), structuredContent: { result: "one" } }, "one"],
    [{ ...say("Found."), structuredContent: { n: 1 } }, 'Found.\n\n{"n":1}'],
    [
      {
        content: [
          { type: "audio", mimeType: "audio/wav", data: "AAAA" },
          { type: "resource", resource: { uri: "note:1", text: "A note." } },
          { type: "resource", resource: { uri: "note:2", blob: "AAAA" } },
          { type: "resource_link", name: "More", uri: "note:3" },
        ],
      },
      "[Not shown: audio/wav, 3 bytes]\n\nA note.\n\n[Not shown: note:2, binary, 3 bytes]\n\n[Link: More, note:3]",
    ],
  ])("%j becomes text", async (result, text) => {
    expect(await (await toolThatReturns(result)).run({}, never)).toBe(text);
  });

  it("with isError is thrown, so that the loop marks it as an error", async () => {
    const tool = await toolThatReturns({ ...say("No such city."), isError: true });
    await expect(tool.run({}, never)).rejects.toThrow(/^No such city\.$/);
  });
});

describe("keys", () => {
  const env = {
    MCP_API_KEY: "mcp-key-0001",
    BAILIAN_API_KEY: "sk-bailian-0002",
    LLM_API_KEY: "sk-model-0003",
  };

  it("sends MCP_API_KEY and no other", async () => {
    const server = await serve({ key: env.MCP_API_KEY });
    await connect(server.url, env);
    expect(server.requests[0]?.authorization).toBe("Bearer mcp-key-0001");
    expect(JSON.stringify(server.requests)).not.toContain("sk-");
  });

  it("are hidden in results and in refusals", async () => {
    const tool = await toolThatReturns(say(Object.values(env).join(" ")), env);
    expect(await tool.run({}, never)).toBe("[key] [key] [key]");

    const { url } = await serve({ key: "another" });
    await expect(connect(url, env)).rejects.toThrow(
      `the MCP server ${url} answered HTTP 401: Not a valid key: Bearer [key]. Check MCP_API_KEY.`,
    );
    await expect(connect(url)).rejects.toThrow(/Set MCP_API_KEY/);
  });
});

describe("an expired session", () => {
  it("is renewed once for all the calls that meet it, each time", async () => {
    const server = await serve();
    const { tool } = await connect(server.url);
    const queries = ["one", "two", "three", "four"];
    for (const opened of [2, 3]) {
      server.expireSessions();
      await Promise.all(queries.map((query) => tool.run({ query }, never)));
      expect(server.sessions()).toEqual({ opened, open: 1 });
    }
    expect(server.queries.toSorted()).toEqual([...queries, ...queries].sort());
  });

  it("does not cost a call that is still running on it", async () => {
    const slow = Promise.withResolvers<CallToolResult>();
    const handler = vi.fn(async () => say("quick")).mockReturnValueOnce(slow.promise);
    const server = await serve({ tools: (mcp) => mcp.registerTool("work", {}, handler) });
    const { tool } = await connect(server.url);
    const running = tool.run({}, never);
    await vi.waitUntil(() => handler.mock.calls.length === 1, 10_000);

    server.expireSessions();
    expect(await tool.run({}, never)).toBe("quick");
    slow.resolve(say("slow"));
    expect(await running).toBe("slow");
  });
});

it("cancels an aborted call on the server, and stays usable", async () => {
  const signals: AbortSignal[] = [];
  const inputSchema = z.object({ hang: z.boolean() });
  const server = await serve({
    tools: (mcp) =>
      mcp.registerTool("work", { inputSchema }, ({ hang }, { mcpReq }) => {
        signals.push(mcpReq.signal);
        return hang ? new Promise<never>(() => {}) : say("done");
      }),
  });
  const { tool } = await connect(server.url);
  const controller = new AbortController();
  const call = tool.run({ hang: true }, controller.signal);
  await vi.waitUntil(() => signals.length === 1, 10_000);

  controller.abort(new Error("enough"));
  await expect(call).rejects.toThrow(/^enough$/);
  await vi.waitUntil(() => signals[0]?.aborted, 10_000);
  expect(await tool.run({ hang: false }, never)).toBe("done");
});

it("says that a server which has stopped cannot be reached", async () => {
  const server = await serve();
  const { tool } = await connect(server.url);
  await server.stop();
  await expect(tool.run({ query: "wind" }, never)).rejects.toThrow(McpFailure);
  await expect(connect(server.url)).rejects.toThrow(/cannot be reached.*running/);
});
