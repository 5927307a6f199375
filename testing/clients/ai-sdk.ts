// The AI SDK, which speaks the Responses API and sends earlier replies as item references.
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, type ModelMessage, streamText, tool } from "ai";
import { z } from "zod";

const [instructions = "", ...questions] = process.argv.slice(2);
let toolRuns = 0;

const getWeather = tool({
  description: "Gives the weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => {
    toolRuns++;
    return `It is sunny in ${city}.`;
  },
});
const settings = {
  model: openai("gpt-5"),
  instructions,
  tools: { get_weather: getWeather },
  stopWhen: isStepCount(5),
};

for (const form of ["plain", "streamed"]) {
  const messages: ModelMessage[] = [];
  for (const question of questions) {
    toolRuns = 0;
    messages.push({ role: "user", content: question });
    const result =
      form === "plain"
        ? await generateText({ ...settings, messages })
        : streamText({ ...settings, messages });
    let answer = "";
    if ("textStream" in result) for await (const text of result.textStream) answer += text;
    else answer = result.text;
    messages.push(...(await result.responseMessages));
    const usage = (await result.steps).map(({ usage: used }) => ({
      input: used.inputTokens,
      output: used.outputTokens,
      cacheRead: used.inputTokenDetails.cacheReadTokens,
    }));
    console.log(JSON.stringify({ form, answer, toolRuns, usage }));
  }
}
