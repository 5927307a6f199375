// The AI SDK, which streams its reply.
import { openai } from "@ai-sdk/openai";
import { isStepCount, jsonSchema, type ModelMessage, streamText, tool } from "ai";
import { MAX_STEPS, runTool, serve, setup } from "./service.ts";

const tools = Object.fromEntries(
  setup.tools.map(({ name, description, parameters }) => [
    name,
    tool({ description, inputSchema: jsonSchema(parameters), execute: runTool }),
  ]),
);
const threads = new Map<string, ModelMessage[]>();

serve(async function* (thread, content) {
  const messages: ModelMessage[] = [...(threads.get(thread) ?? []), { role: "user", content }];
  const result = streamText({
    model: openai("gpt-5"),
    instructions: setup.system,
    tools,
    messages,
    stopWhen: isStepCount(MAX_STEPS),
  });
  yield* result.textStream;
  threads.set(thread, [...messages, ...(await result.responseMessages)]);
});
