// Between the contract's messages and events, and those of Strands on its Anthropic model.
import {
  type AgentStreamEvent,
  type ContentBlockData,
  MaxTokensError,
  type MessageData,
  type Message as StrandsMessage,
} from "@strands-agents/sdk";
import type { Message } from "../../../shared/agent/messages.ts";
import type { TalliedReply, Tally } from "../../../shared/agent/tally.ts";
import type { ReportRetry } from "../settings.ts";

export function messagesOf(history: readonly Message[]): MessageData[] {
  const messages: MessageData[] = [];
  for (const message of history) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = messages.at(-1);
    if (message.role === "tool" && last?.role === role) last.content.push(...blocksOf(message));
    else messages.push({ role, content: blocksOf(message) });
  }
  return messages;
}

function blocksOf(message: Message): ContentBlockData[] {
  const content = [{ text: message.text }];
  if (message.role === "user") return content;
  if (message.role === "tool") {
    const status = message.isError ? "error" : "success";
    return [{ toolResult: { toolUseId: message.callId, status, content } }];
  }
  const uses = message.toolCalls.map((call) => ({
    toolUse: { toolUseId: call.id, name: call.name, input: JSON.parse(call.arguments) },
  }));
  return [...(message.text ? content : []), ...uses];
}

export async function report(
  events: AsyncIterable<AgentStreamEvent>,
  tally: Tally,
  reportRetry: ReportRetry,
): Promise<void> {
  try {
    for await (const event of events) {
      if (event.type === "afterModelCallEvent" && event.retry) reportRetry(event.error);
      else reportEvent(event, tally);
    }
  } catch (error) {
    if (error instanceof MaxTokensError) {
      tally.reply({ ...replyOf(error.partialMessage), cutOff: true });
    }
    if (tally.answered !== "truncated") throw error;
  }
}

function reportEvent(event: AgentStreamEvent, tally: Tally): void {
  switch (event.type) {
    case "beforeModelCallEvent":
      tally.step();
      break;
    case "modelMessageEvent":
      tally.reply(replyOf(event.message));
      break;
    case "toolResultEvent":
      tally.result(
        event.result.toolUseId,
        textOf(event.result.content),
        event.result.status === "error",
      );
      break;
    case "modelStreamUpdateEvent": {
      const delta = "delta" in event.event ? event.event.delta : undefined;
      if (delta?.type === "textDelta") tally.delta("text", delta.text);
      if (delta?.type === "toolUseInputDelta") tally.delta("tool_call", delta.input);
    }
  }
}

function replyOf({ content, metadata }: StrandsMessage): TalliedReply {
  const toolCalls = content.flatMap((block) =>
    block.type === "toolUseBlock"
      ? { id: block.toolUseId, name: block.name, arguments: JSON.stringify(block.input) }
      : [],
  );
  const reply = { text: textOf(content), toolCalls };
  if (!metadata?.usage) return reply;
  const { inputTokens, outputTokens: output } = metadata.usage;
  const { cacheReadInputTokens: cacheRead, cacheWriteInputTokens: cacheWrite } = metadata.usage;
  // Anthropic's input leaves out what was read and written.
  const input = inputTokens + (cacheRead ?? 0) + (cacheWrite ?? 0);
  return { ...reply, usage: { input, output, cacheRead, cacheWrite } };
}

function textOf(blocks: readonly { type: string; text?: unknown }[]): string {
  return blocks.map(({ type, text }) => (type === "textBlock" ? text : "")).join("");
}
