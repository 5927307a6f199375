// An agent with the tools of an MCP server. Usage: node examples/mcp.ts TARGET BASE_URL [MODEL]
// TARGET is what --mcp takes: a URL, or "stdio:COMMAND".
import { userMessage } from "agent-loop-bench";
import { createLoop } from "agent-loop-bench/handwritten";
import { connectMcp } from "agent-loop-bench/mcp";

const [target, baseUrl, model = "simulated"] = process.argv.slice(2);
if (!target || !baseUrl) {
  console.error("Give an MCP server, and then the base URL of a model.");
  process.exit(2);
}

const server = await connectMcp({ target, env: process.env });
const loop = createLoop({ baseUrl, model, apiKey: process.env.LLM_API_KEY });
try {
  const agent = loop.agent({ system: "Use your tools to answer.", tools: server.tools });
  const { stop, toolCalls, text, error } = await agent.run({
    key: "mcp",
    messages: [userMessage("Is nuclear power safe?")],
  });
  console.log(`${stop}, tool calls: ${toolCalls}. ${error ?? text}`);
} finally {
  await Promise.all([loop.close(), server.close()]);
}
