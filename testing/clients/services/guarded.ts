// OpenAI Agents with a guard beside the agent and a handoff, behind the AI SDK's chat route.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import {
  Agent,
  type GuardrailFunctionOutput,
  type InputGuardrail,
  run,
  setOpenAIAPI,
} from "@openai/agents";
import {
  createUIMessageStream,
  pipeUIMessageStreamToResponse,
  type UIMessage,
  validateUIMessages,
} from "ai";
import { z } from "zod";

setOpenAIAPI("chat_completions");

const judge = new Agent({
  name: "Judge",
  model: "gpt-4o-mini",
  instructions: "Say whether the latest message is safe.",
  outputType: z.object({ safe: z.boolean(), why: z.string() }),
});
const guard: InputGuardrail = {
  name: "Safety",
  async execute({ input }): Promise<GuardrailFunctionOutput> {
    const { finalOutput } = await run(judge, input);
    return { outputInfo: finalOutput, tripwireTriggered: !finalOutput?.safe };
  },
};
const triage = new Agent({
  name: "Triage",
  model: "gpt-4o",
  instructions: "Hand the customer to a specialist.",
  handoffs: [new Agent({ name: "Refunds", model: "gpt-4o", instructions: "Deal with refunds." })],
  inputGuardrails: [guard],
});

function lineOf({ role, parts }: UIMessage): string {
  return `${role}: ${parts.map((part) => (part.type === "text" ? part.text : "")).join("")}`;
}

createServer(async (request, response) => {
  if (request.url !== "/api/chat") return void response.writeHead(404).end();
  const messages = await validateUIMessages(Object(await json(request)));
  const stream = createUIMessageStream({
    async execute({ writer }): Promise<void> {
      const { finalOutput = "" } = await run(triage, messages.map(lineOf).join("\n"));
      writer.write({ type: "text-start", id: "0" });
      writer.write({ type: "text-delta", id: "0", delta: finalOutput });
      writer.write({ type: "text-end", id: "0" });
    },
  });
  await pipeUIMessageStreamToResponse({ response, stream });
}).listen(Number(process.env.PORT), "127.0.0.1");
