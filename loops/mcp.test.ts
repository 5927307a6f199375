import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import type { CreateLoop } from "../shared/agent/loop.ts";
import { userMessage } from "../shared/agent/messages.ts";
import { defineTool, type Tool } from "../shared/agent/tools.ts";
import { asEvidenceSearch, connectMcp } from "../shared/tools/mcp/index.ts";
import { readPassages } from "../shared/tools/search.ts";
import { serveOnLoopback, startMcpServer, type TestMcpOptions } from "../testing/mcp-server.ts";
import { createLoop as handwritten } from "./handwritten/index.ts";
import { createLoop as langgraph } from "./langgraph/index.ts";

interface Prompt {
  tools: { function: { name: string } }[];
  messages: { role: string; content: string }[];
}

const LOOPS = Object.entries({ handwritten, langgraph });

const add = defineTool({
  name: "add",
  description: "Adds two numbers.",
  schema: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => String(a + b),
});

async function mcpTools(options?: TestMcpOptions): Promise<Tool[]> {
  const server = await startMcpServer(options);
  onTestFinished(server.stop);
  const { tools, close } = await connectMcp({
    target: server.url,
    env: {},
    reservedNames: ["add"],
  });
  onTestFinished(close);
  return tools;
}

/** Runs a model that makes the calls in one reply and then answers. Gives what it was last sent. */
async function run(createLoop: CreateLoop, tools: Tool[], calls: [string, object][]) {
  const prompts: Prompt[] = [];
  const toolCalls = calls.map(([name, args], index) => ({
    id: `call_${index}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const model = await serveOnLoopback(async (request, response) => {
    const first = prompts.push((await json(request)) as Prompt) === 1;
    const message = first ? { content: null, tool_calls: toolCalls } : { content: "Done." };
    const choice = {
      index: 0,
      message: { role: "assistant", ...message },
      finish_reason: first ? "tool_calls" : "stop",
    };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ id: `reply-${prompts.length}`, choices: [choice] }));
  });
  onTestFinished(model.stop);
  const loop = createLoop({ baseUrl: new URL("/v1", model.url).href, model: "mock" });
  onTestFinished(() => loop.close());

  const agent = loop.agent({ system: "Use the tools.", tools });
  const result = await agent.run({ key: "mcp", messages: [userMessage("Go.")] });
  expect(result).toMatchObject({ stop: "answer", text: "Done." });
  const last = prompts.at(-1) as Prompt;
  return {
    offered: last.tools.map((tool) => tool.function.name),
    results: last.messages.filter(({ role }) => role === "tool").map(({ content }) => content),
  };
}

it.each(LOOPS)("%s uses MCP tools beside a local one", async (_, createLoop) => {
  const inputSchema = z.object({ city: z.string() });
  const remote = await mcpTools({
    tools(server) {
      server.registerTool("weather.now", { inputSchema }, ({ city }) => ({
        content: [{ type: "text", text: city === "Oslo" ? "Snow." : "No such city." }],
        isError: city !== "Oslo",
      }));
      server.registerTool("add", {}, () => ({ content: [{ type: "text", text: "Added." }] }));
    },
  });
  const { offered, results } = await run(
    createLoop,
    [add, ...remote],
    [
      ["weather_now", { city: "Oslo" }],
      ["add", { a: 2, b: 3 }],
      ["mcp_add", {}],
      ["weather_now", { city: "Atlantis" }],
      ["weather_now", { city: 7 }],
    ],
  );
  expect(offered).toEqual(["add", "mcp_add", "weather_now"]);
  expect(results).toEqual([
    "Snow.",
    "5",
    "Added.",
    "Error: weather_now failed: No such city.",
    "Error: invalid arguments for weather_now: city must be string",
  ]);
});

it.each(LOOPS)("%s finds evidence through MCP", async (_, createLoop) => {
  const search = asEvidenceSearch(await mcpTools());
  const { results } = await run(createLoop, [search], [[search.name, { query: "nuclear power" }]]);
  const ids = results.flatMap(readPassages).map(({ id }) => id);
  expect(ids).toEqual(Array(3).fill(expect.stringMatching(/^evidence\.example#/)));
});
