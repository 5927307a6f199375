// Anthropic's SDK with its tool runner, which sends only what is new to a thread of the Messages API.
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

const [system = "", ...questions] = process.argv.slice(2);
let toolRuns = 0;

const getWeather = betaZodTool({
  name: "get_weather",
  description: "Gives the weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  run: ({ city }) => {
    toolRuns++;
    return `It is sunny in ${city}.`;
  },
});
const client = new Anthropic();
const THINKING = { thinking: { type: "adaptive" }, cache_control: { type: "ephemeral" } } as const;

for (const form of ["plain", "streamed", "thinking, plain", "thinking, streamed"]) {
  const settings = {
    model: "claude-sonnet-4-6",
    system,
    tools: [getWeather],
    ...(form.startsWith("thinking") && THINKING),
  };
  let messages: Anthropic.Beta.BetaMessageParam[] = [];
  for (const question of questions) {
    toolRuns = 0;
    messages.push({ role: "user", content: question });
    const counted = await client.beta.messages.countTokens({ ...settings, messages });
    const stream = form.endsWith("streamed");
    const runner = client.beta.messages.toolRunner({
      ...settings,
      max_tokens: 4096,
      messages,
      stream,
    });
    const replies: Anthropic.Beta.BetaMessage[] = [];
    for await (const reply of runner) {
      replies.push("finalMessage" in reply ? await reply.finalMessage() : reply);
    }
    messages = [...runner.params.messages];
    const blocks = replies.flatMap(({ content }) => content);
    const usage = replies.map(({ usage: used }) => ({
      input:
        used.input_tokens +
        (used.cache_read_input_tokens ?? 0) +
        (used.cache_creation_input_tokens ?? 0),
      output: used.output_tokens,
      cacheRead: used.cache_read_input_tokens,
    }));
    const turn = {
      form,
      answer: blocks.map((block) => (block.type === "text" ? block.text : "")).join(""),
      toolRuns,
      usage,
      thought: blocks.some((block) => block.type === "thinking" && block.signature !== ""),
      counted: counted.input_tokens,
    };
    console.log(JSON.stringify(turn));
  }
}
