// Anthropic's SDK with its tool runner, which has no limit on steps.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { runTool, serve, setup } from "./service.ts";

const client = new Anthropic();
const tools = setup.tools.map(({ name, description, parameters }) =>
  betaTool({ name, description, inputSchema: parameters, run: runTool }),
);
const threads = new Map<string, Anthropic.Beta.BetaMessageParam[]>();

serve(async function* (thread, content) {
  const runner = client.beta.messages.toolRunner({
    model: "claude-sonnet-4-6",
    max_tokens: 4096,
    system: setup.system,
    tools,
    messages: [...(threads.get(thread) ?? []), { role: "user", content }],
  });
  const reply = await runner.runUntilDone();
  threads.set(thread, [...runner.params.messages]);
  for (const block of reply.content) if (block.type === "text") yield block.text;
});
