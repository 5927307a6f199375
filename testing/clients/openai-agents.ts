// OpenAI Agents on its default model, which speaks the Responses API.
import { Agent, type AgentInputItem, run, StreamedRunResult, tool, user } from "@openai/agents";
import { z } from "zod";

const [instructions = "", ...questions] = process.argv.slice(2);
let toolRuns = 0;

const getWeather = tool({
  name: "get_weather",
  description: "Gives the weather in a city.",
  parameters: z.object({ city: z.string() }),
  execute: ({ city }) => {
    toolRuns++;
    return `It is sunny in ${city}.`;
  },
});
const agent = new Agent({ name: "Forecaster", instructions, tools: [getWeather] });

for (const form of ["plain", "streamed"]) {
  let history: AgentInputItem[] = [];
  for (const question of questions) {
    toolRuns = 0;
    const asked = [...history, user(question)];
    const result = await (form === "plain"
      ? run(agent, asked)
      : run(agent, asked, { stream: true }));
    let answer = "";
    if (result instanceof StreamedRunResult) {
      for await (const text of result.toTextStream({ compatibleWithNodeStreams: true })) {
        answer += text;
      }
      await result.completed;
    } else {
      answer = result.finalOutput ?? "";
    }
    ({ history } = result);
    const usage = result.rawResponses.map(({ usage: used }) => ({
      input: used.inputTokens,
      output: used.outputTokens,
      cacheRead: used.inputTokensDetails[0]?.cached_tokens,
    }));
    console.log(JSON.stringify({ form, answer, toolRuns, usage }));
  }
}
