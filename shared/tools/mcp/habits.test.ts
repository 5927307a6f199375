// Against a mock on loopback, for what the official server never does. By default it behaves as
// Bailian is reported to: the oldest protocol, no session, and a bare 500 for an unknown method.
import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { serveOnLoopback } from "../../../testing/mcp-server.ts";
import type { Tool } from "../../agent/tools.ts";
import { readPassages } from "../search.ts";
import { discoverTools } from "./discover.ts";
import { asEvidenceSearch, McpFailure } from "./index.ts";
import type { LinkOptions } from "./link.ts";
import { type HttpTarget, resolveTarget } from "./target.ts";

/** Returns a result, or answers by itself and returns nothing. */
type Method = (response: ServerResponse, params: { cursor?: string }) => object | undefined;

const KEY = "sk-bailian-0001";
const NOT_ACTIVATED = "未开通该MCP或非可用开通状态";
const never = new AbortController().signal;
const named = (name: string, schema = {}) => ({ name, inputSchema: { type: "object", ...schema } });
const status =
  (code: number, body = "", headers = {}): Method =>
  (response) =>
    void response.writeHead(code, headers).end(body);

const HELLO = {
  protocolVersion: "2024-11-05",
  capabilities: { tools: {} },
  serverInfo: { name: "mock", version: "1" },
};
const PAGES = [{ title: "风电", url: "https://news.example/1", snippet: "装机容量增长了一倍。" }];
const BAILIAN: Record<string, Method> = {
  initialize: () => HELLO,
  "notifications/initialized": status(202),
  "tools/list": () => ({
    tools: [
      named("search_pro", { properties: { query: { type: "string" } }, required: ["query"] }),
    ],
  }),
  "tools/call": () => ({ content: [{ type: "text", text: JSON.stringify({ pages: PAGES }) }] }),
};
const withSession: Method = (response) => {
  response.setHeader("mcp-session-id", "s");
  return HELLO;
};

async function mock(methods: Record<string, Method> = {}) {
  const called: string[] = [];
  const server = await serveOnLoopback(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(500).end();
    const { id, method, params } = (await json(request)) as Record<string, never>;
    called.push(String(method));
    const answer = { ...BAILIAN, ...methods }[String(method)] ?? status(500);
    const result = answer(response, params ?? {});
    if (!result) return;
    response.setHeader("content-type", "application/json");
    return response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  onTestFinished(server.stop);
  return { ...server, count: (method: string) => called.filter((name) => name === method).length };
}

/** Bailian's target in all but its address. */
async function connect(url: string, options: LinkOptions & { bailian?: boolean } = {}) {
  const target = resolveTarget("bailian", { BAILIAN_API_KEY: KEY }) as HttpTarget;
  const { bailian = true } = options;
  const { tools, close } = await discoverTools({ ...target, url, label: url, bailian }, options);
  onTestFinished(close);
  return { tools, tool: tools[0] as Tool };
}

describe("Bailian's habits", () => {
  it("connects with the older handshake, and searches", async () => {
    const server = await mock();
    const search = asEvidenceSearch((await connect(server.url)).tools);
    const passages = readPassages(await search.run({ query: "风电" }, never));
    expect(passages).toMatchObject([{ title: "风电", text: "装机容量增长了一倍。" }]);
    expect(server.count("server/discover")).toBe(0);
    expect(server.requests[0]?.authorization).toBe(`Bearer ${KEY}`);
  });

  it.each([
    [
      401,
      `{"code":"InvalidApiKey",\n"message":"${KEY}"}`,
      /InvalidApiKey.*\[key\].*BAILIAN_API_KEY/,
    ],
    [404, NOT_ACTIVATED, /Activate the service/],
    [404, "MCP服务不存在", /service's name/],
    [405, "", /activate it again/],
    [502, "<html>\n<h1>Bad gateway</h1>", /HTTP 502\. Try again later\.$/],
  ])("explains a %i with %j", async (code, body, message) => {
    const server = await mock({ initialize: status(code, body) });
    const error = await connect(server.url).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(McpFailure);
    expect(error.message).toMatch(message);
    expect(server.requests).toHaveLength(1);
  });

  it("follows no redirect, even on the same host", async () => {
    const server = await mock({ initialize: status(307, "", { location: "/moved" }) });
    await expect(connect(server.url)).rejects.toThrow(/HTTP 307.*redirect/);
    expect(server.requests).toHaveLength(1);
  });
});

it.each([500, 404])(
  "reports the refusal of the handshake if the newer probe gets %i",
  async (code) => {
    const server = await mock({
      initialize: status(400, "No region"),
      "server/discover": status(code),
    });
    await expect(connect(server.url)).rejects.toThrow(/HTTP 400: No region/);
    expect(server.count("server/discover")).toBe(1);
  },
);

it("tries no newer protocol on a server that took the handshake", async () => {
  const server = await mock({ "tools/list": status(400, "No list") });
  await expect(connect(server.url)).rejects.toThrow(/No list/);
  expect([server.count("initialize"), server.count("server/discover")]).toEqual([1, 0]);
});

it("takes no other server's key to another origin", async () => {
  const elsewhere = await mock();
  const server = await mock({ initialize: status(307, "", { location: elsewhere.url }) });
  await expect(connect(server.url, { bailian: false })).rejects.toThrow(/HTTP 307/);
  expect(elsewhere.requests).toEqual([]);
});

it.each([
  ["a 404 with no session", {}, status(404), 1],
  ["Bailian's 404 in a session", { initialize: withSession }, status(404, NOT_ACTIVATED), 1],
  ["a 500, after which the tool may have run", { initialize: withSession }, status(500), 1],
  ["a session that always expires", { initialize: withSession }, status(404), 2],
  ["a 400 for the session", { initialize: withSession }, status(400, "No valid session ID"), 2],
])("tries no more than it may on %s", async (_, methods, refusal, tries) => {
  const server = await mock({ ...methods, "tools/call": refusal });
  await expect((await connect(server.url)).tool.run({}, never)).rejects.toThrow(McpFailure);
  expect([server.count("initialize"), server.count("tools/call")]).toEqual([tries, tries]);
});

it("renews a session on a later call, when the first renewal failed", async () => {
  const server = await mock({
    initialize: vi
      .fn(withSession)
      .mockImplementationOnce(withSession)
      .mockImplementationOnce(status(503)),
    "tools/call": (response, params) =>
      (server.count("initialize") < 3 ? status(404) : BAILIAN["tools/call"])?.(response, params),
  });
  const { tool } = await connect(server.url);
  await expect(tool.run({}, never)).rejects.toThrow(/HTTP 503/);
  expect(await tool.run({}, never)).toContain("风电");
});

describe("the list of tools", () => {
  it("is read to its last page, and sorted", async () => {
    const pages: Record<string, object> = {
      first: { tools: [named("c"), named("b")], nextCursor: "empty" },
      empty: { tools: [], nextCursor: "last" },
      last: { tools: [named("b"), named("a")] },
    };
    const server = await mock({ "tools/list": (_, { cursor = "first" }) => pages[cursor] });
    const { tools, tool } = await connect(server.url);
    expect(tools.map(({ name }) => name)).toEqual(["a", "b", "c"]);
    expect(tool.parameters).toEqual({ type: "object", properties: {} });
  });

  it.each<[string, Method]>([
    ["without end", (_, { cursor }) => ({ tools: [], nextCursor: cursor === "a" ? "b" : "a" })],
    ["has no tools", () => ({ tools: [] })],
    ["not MCP", status(200, "Welcome", { "content-type": "text/html" })],
  ])("is refused as %j", async (message, list) => {
    await expect(connect((await mock({ "tools/list": list })).url)).rejects.toThrow(message);
  });

  it("keeps schemas with one $id apart, and a tool whose schema cannot be read", async () => {
    const tools = [
      named("a", { $id: "args", required: ["a"] }),
      named("b", { $id: "args", required: ["b"] }),
      named("c", { properties: { x: { $ref: "#/missing" } } }),
    ];
    const connection = await connect((await mock({ "tools/list": () => ({ tools }) })).url);
    expect(connection.tools.map((tool) => "args" in tool.check({ b: 1 }))).toEqual([
      false,
      true,
      true,
    ]);
  });
});

describe("a server that stalls or breaks", () => {
  function stall() {
    const arrived = Promise.withResolvers<void>();
    const hungUp = vi.fn();
    const method: Method = (response) => {
      response.on("close", hungUp);
      arrived.resolve();
    };
    const expectHangUp = () => vi.waitFor(() => expect(hungUp).toHaveBeenCalled(), 10_000);
    return { method, arrived: arrived.promise, expectHangUp };
  }

  it("is given up on", async () => {
    const server = await mock({ initialize: () => undefined });
    await expect(connect(server.url, { connectTimeoutMs: 100 })).rejects.toThrow(/within 0.1 s/);
  });

  it.each(["initialize", "notifications/initialized", "tools/list", "tools/call"])(
    "sees the socket close on an abort during %s",
    async (name) => {
      const { method, arrived, expectHangUp } = stall();
      const server = await mock({ [name]: method });
      const controller = new AbortController();
      const { signal } = controller;
      const work = connect(server.url, { signal }).then(({ tool }) => tool.run({}, signal));
      await arrived;
      controller.abort(new Error("enough"));
      await expect(work).rejects.toThrow(/^enough$/);
      await expectHangUp();
    },
  );

  it.each([
    ["text/event-stream", 1, /broke off/],
    ["application/json", 11 * 2 ** 20, /over 10 MiB/],
  ])("fails a call whose %s reply is %i bytes of no result", async (type, bytes, message) => {
    const reply = status(200, " ".repeat(bytes), { "content-type": type });
    const { tool } = await connect((await mock({ "tools/call": reply })).url);
    await expect(tool.run({}, never)).rejects.toThrow(message);
  });
});
