// A provider of chat completions and embeddings that keeps its own log, and counts tokens in its own way.
import { randomUUID } from "node:crypto";
import { hashText } from "../shared/random.ts";
import { events, json, type Received, startUpstream, stream } from "./upstream.ts";

interface Asked {
  readonly messages: { role: string; content: string | { text: string }[] | null }[];
  readonly tools?: { function: { name: string; parameters?: { properties?: object } } }[];
  readonly response_format?: unknown;
  readonly stream?: boolean;
}

export interface Provider {
  /** The flags with which `record` calls it. */
  readonly flags: string[];
  readonly requests: Received[];
  /** The means over so many conversations, named as the metrics are. */
  logged(conversations: number): { modelCalls: number; inputTokens: number };
}

export async function startProvider(): Promise<Provider> {
  const inputs: number[] = [];
  const { origin, requests } = await startUpstream((response, received) => {
    const asked = JSON.parse(String(received.body));
    if (received.url?.endsWith("/embeddings")) {
      const embedding = Array.from({ length: 32 }, (_, at) => hashText(asked.input + at) / 2 ** 32);
      return json({ data: [{ embedding }] })(response, received);
    }
    const input = Math.ceil(JSON.stringify([asked.messages, asked.tools]).length / 4);
    inputs.push(input);
    const usage = { prompt_tokens: input, completion_tokens: 9, total_tokens: input + 9 };
    const message = { role: "assistant", ...replyTo(asked) };
    const choice = { index: 0, finish_reason: "tool_calls" in message ? "tool_calls" : "stop" };
    const about = { id: randomUUID(), model: asked.model, usage };
    const answer = asked.stream
      ? stream(events({ ...about, choices: [{ ...choice, delta: message }] }, "[DONE]"))
      : json({ ...about, choices: [{ ...choice, message }] });
    return setTimeout(answer, 20, response, received);
  });
  return {
    flags: ["--base-url", `${origin}/v1`, "--max-tokens", "1000000"],
    requests,
    logged: (conversations) => ({
      modelCalls: inputs.length / conversations,
      inputTokens: inputs.reduce((sum, input) => sum + input) / conversations,
    }),
  };
}

/** Calls each tool once in a turn, and then answers. No two replies are alike, as with a real model. */
function replyTo({ messages, tools = [], response_format: format }: Asked): object {
  const at = messages.findLastIndex(({ role }) => role === "user");
  const { content } = messages[at] as Asked["messages"][0];
  const question = typeof content === "string" ? content : content?.[0]?.text;
  const id = randomUUID().slice(0, 8);
  if (format) return { content: JSON.stringify({ safe: true, why: `Check ${id}` }) };
  const { name, parameters } = tools[(messages.length - at - 1) / 2]?.function ?? {};
  if (!name) return { content: `Reply ${hashText(id) % 1e4} is that it can be done by Friday.` };
  const fields = Object.keys(parameters?.properties ?? {});
  const args = Object.fromEntries(fields.map((field) => [field, `Look into: ${question}`]));
  const call = { name, arguments: JSON.stringify(args) };
  return { content: null, tool_calls: [{ index: 0, id, type: "function", function: call }] };
}
