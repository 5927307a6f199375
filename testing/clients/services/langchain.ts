// LangChain's createAgent, whose checkpointer keeps the threads. With --summarise, a model call
// replaces the older messages of a long thread with a summary.
import { MemorySaver } from "@langchain/langgraph";
import { createAgent, summarizationMiddleware, tool } from "langchain";
import { MAX_STEPS, runTool, serve, setup } from "./service.ts";

const model = "openai:gpt-5";
const agent = createAgent({
  model,
  systemPrompt: setup.system,
  tools: setup.tools.map(({ name, description, parameters }) =>
    tool(runTool, { name, description, schema: parameters }),
  ),
  checkpointer: new MemorySaver(),
  middleware: process.argv.includes("--summarise")
    ? [summarizationMiddleware({ model, trigger: { messages: 8 }, keep: { messages: 2 } })]
    : [],
});

serve(async function* (thread_id, content) {
  const { messages } = await agent.invoke(
    { messages: [{ role: "user", content }] },
    // The model, the tools and the middleware are each a step of the graph.
    { configurable: { thread_id }, recursionLimit: 3 * MAX_STEPS },
  );
  yield messages.at(-1)?.text ?? "";
});
