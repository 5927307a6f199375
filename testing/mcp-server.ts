// MCP servers on loopback for tests, built on the official server SDK.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { loadCorpus } from "../shared/tools/corpus.ts";
import { evidenceSearch, readPassages } from "../shared/tools/search.ts";

export interface LoopbackServer {
  /** Ends in /mcp. */
  readonly url: string;
  /** The headers of every request so far. */
  readonly requests: readonly IncomingHttpHeaders[];
  stop(): Promise<void>;
}

export interface TestMcpServer extends LoopbackServer {
  /** The queries that the search tool has been given. */
  readonly queries: readonly string[];
  sessions(): { opened: number; open: number };
  /** Forgets every session, but lets running calls finish. */
  expireSessions(): void;
}

export interface TestMcpOptions {
  /** A request without this Bearer key gets a 401 that repeats the header it came with. */
  readonly key?: string;
  /** Registers tools in place of `web_search`. It is called once for each session. */
  readonly tools?: (server: McpServer) => void;
}

/** By default it has one tool, `web_search`, which gives the bundled corpus as Bailian's `pages`. */
export async function startMcpServer({ key, tools }: TestMcpOptions = {}): Promise<TestMcpServer> {
  const queries: string[] = [];
  const register = tools ?? searchTool(queries);
  const sessions = new Map<string, NodeStreamableHTTPServerTransport>();
  const servers: McpServer[] = [];

  async function openSession(): Promise<NodeStreamableHTTPServerTransport> {
    const server = new McpServer({ name: "test", version: "1" });
    servers.push(server);
    register(server);
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await server.connect(transport);
    return transport;
  }

  const http = await serveOnLoopback(async (request, response) => {
    const { authorization, "mcp-session-id": id } = request.headers;
    if (key && authorization !== `Bearer ${key}`) {
      response.writeHead(401).end(`Not a valid key: ${authorization}`);
      return;
    }
    const transport = id ? sessions.get(String(id)) : await openSession();
    if (transport) await transport.handleRequest(request, response);
    else response.writeHead(404).end("Session not found");
  });

  return {
    ...http,
    queries,
    sessions: () => ({ opened: servers.length, open: sessions.size }),
    expireSessions: () => sessions.clear(),
    async stop(): Promise<void> {
      await Promise.all(servers.map((server) => server.close()));
      await http.stop();
    },
  };
}

export async function serveOnLoopback(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
): Promise<LoopbackServer> {
  const requests: IncomingHttpHeaders[] = [];
  const server = createServer(async (request, response) => {
    requests.push(request.headers);
    try {
      await handle(request, response);
    } catch (error) {
      // A client that hangs up in mid-request is no fault of the server.
      if (!request.socket.destroyed) throw error;
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    requests,
    async stop(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function searchTool(queries: string[]): (server: McpServer) => void {
  const search = evidenceSearch(loadCorpus());
  const description = "Searches the web.";
  const inputSchema = z.strictObject({ query: z.string().min(2).max(500) });
  return (server) => {
    server.registerTool("web_search", { description, inputSchema }, async ({ query }, context) => {
      queries.push(query);
      const found = readPassages(await search.run({ query }, context.mcpReq.signal));
      const pages = found.map(({ id, title, text }) => ({
        title,
        url: `https://evidence.example/${id}`,
        hostname: "evidence.example",
        snippet: text,
      }));
      return { content: [{ type: "text", text: JSON.stringify({ pages }) }] };
    });
  };
}
