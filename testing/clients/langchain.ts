// LangChain's createAgent, which speaks the Responses API to a model that is named by a string.
import { AIMessage, type BaseMessage, createAgent, HumanMessage, tool } from "langchain";
import { z } from "zod";

const [systemPrompt = "", ...questions] = process.argv.slice(2);
let toolRuns = 0;

const getWeather = tool(
  ({ city }) => {
    toolRuns++;
    return `It is sunny in ${city}.`;
  },
  {
    name: "get_weather",
    description: "Gives the weather in a city.",
    schema: z.object({ city: z.string() }),
  },
);
const agent = createAgent({ model: "openai:gpt-5", tools: [getWeather], systemPrompt });

for (const form of ["plain", "streamed"]) {
  let messages: BaseMessage[] = [];
  for (const question of questions) {
    toolRuns = 0;
    const asked = [...messages, new HumanMessage(question)];
    let answer = "";
    if (form === "plain") {
      ({ messages } = await agent.invoke({ messages: asked }));
      answer = messages.at(-1)?.text ?? "";
    } else {
      const stream = await agent.stream(
        { messages: asked },
        { streamMode: ["messages", "values"] },
      );
      for await (const [mode, chunk] of stream) {
        if (mode === "values") ({ messages } = chunk);
        else if (chunk[0].type === "ai") answer += chunk[0].text;
      }
    }
    const usage = messages
      .slice(asked.length)
      .flatMap((message) => (AIMessage.isInstance(message) && message.usage_metadata) || [])
      .map((used) => ({
        input: used.input_tokens,
        output: used.output_tokens,
        cacheRead: used.input_token_details?.cache_read,
      }));
    console.log(JSON.stringify({ form, answer, toolRuns, usage }));
  }
}
