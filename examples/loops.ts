// One agent with one tool, on both loops. Usage: node examples/loops.ts BASE_URL [MODEL]
// `loop-bench gateway` starts a simulated model, and prints its base URL.
import { defineTool, userMessage } from "agent-loop-bench";
import * as handwritten from "agent-loop-bench/handwritten";
import * as langgraph from "agent-loop-bench/langgraph";
import { z } from "zod";

const [baseUrl, model = "simulated"] = process.argv.slice(2);
if (!baseUrl) {
  console.error("Give the base URL of a model, such as the one that `loop-bench gateway` prints.");
  process.exit(2);
}

const weather = defineTool({
  name: "weather",
  description: "Gives today's weather in a city.",
  schema: z.object({ city: z.string() }),
  run: ({ city }) => `It is raining in ${city}.`,
});

for (const [name, { createLoop }] of Object.entries({ handwritten, langgraph })) {
  const loop = createLoop({ baseUrl, model, apiKey: process.env.LLM_API_KEY });
  const agent = loop.agent({ system: "You give advice on clothes.", tools: [weather] });
  const { stop, toolCalls, text, error } = await agent.run({
    key: name,
    messages: [userMessage("What should I wear in Oslo?")],
    limits: { maxSteps: 4 },
  });
  console.log(`${name}: ${stop}, tool calls: ${toolCalls}. ${error ?? text}`);
  await loop.close();
}
