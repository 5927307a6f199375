// Between the contract's messages and events, and those of Strands.
import {
  type AgentStreamEvent,
  MaxTokensError,
  Message as StrandsMessage,
  TextBlock,
  ToolResultBlock,
  ToolUseBlock,
} from "@strands-agents/sdk";
import { Twins } from "../../../shared/agent/adapter.ts";
import { type Message, userMessage } from "../../../shared/agent/messages.ts";
import type { Tally } from "../../../shared/agent/tally.ts";

const twins = new Twins<StrandsMessage["content"]>((message) => {
  const text = new TextBlock(message.text);
  if (message.role === "user") return [text];
  if (message.role === "tool") {
    const status = message.isError ? "error" : "success";
    return [new ToolResultBlock({ toolUseId: message.callId, status, content: [text] })];
  }
  const calls = message.toolCalls.map(
    ({ id, name, arguments: json }) =>
      new ToolUseBlock({ toolUseId: id, name, input: JSON.parse(json) }),
  );
  return message.text ? [text, ...calls] : calls;
});

/** The results of one reply's calls share a message. */
export function toStrands(history: readonly Message[]): StrandsMessage[] {
  const messages: StrandsMessage[] = [];
  for (const [at, blocks] of twins.of(history).entries()) {
    const role = history[at]?.role;
    if (role === "tool" && history[at - 1]?.role === "tool")
      messages.at(-1)?.content.push(...blocks);
    else
      messages.push(
        new StrandsMessage({ role: role === "assistant" ? role : "user", content: [...blocks] }),
      );
  }
  return messages;
}

export function report(event: AgentStreamEvent, tally: Tally): void {
  if (event.type === "beforeModelCallEvent") tally.step();
  else if (event.type === "modelMessageEvent") reportReply(event.message, tally, false);
  else if (event.type === "toolResultEvent") {
    const { toolUseId, content, status } = event.result;
    tally.result(toolUseId, textOf(content), status === "error");
  } else if (event.type === "modelStreamUpdateEvent") {
    if (event.event.type !== "modelContentBlockDeltaEvent") return;
    const { delta } = event.event;
    if (delta.type === "textDelta") tally.delta("text", delta.text);
    if (delta.type === "reasoningContentDelta") tally.delta("reasoning", delta.text ?? "");
    if (delta.type === "toolUseInputDelta") tally.delta("tool_call", delta.input);
  }
}

/** `messages` are the Agent's, of which the first is now a summary. Strands keeps that call's usage to itself. */
export function reportSummary([summary, ...kept]: readonly StrandsMessage[], tally: Tally): void {
  const ours = kept.flatMap(({ role, content }): unknown[] =>
    role === "user" && content[0] instanceof ToolResultBlock ? content : [content],
  );
  tally.summaryCall();
  tally.summarised(userMessage(textOf(summary?.content ?? [])), ours.length);
}

/** Strands throws on a reply that ran into the output limit. Any other error is thrown on. */
export function reportCutOff(error: unknown, tally: Tally): void {
  if (error instanceof MaxTokensError) reportReply(error.partialMessage, tally, true);
  if (tally.answered !== "truncated") throw error;
}

function reportReply({ content, metadata }: StrandsMessage, tally: Tally, cutOff: boolean): void {
  const toolCalls = content
    .filter((block) => block.type === "toolUseBlock")
    .map(({ toolUseId: id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));
  const usage = {
    input: metadata?.usage?.inputTokens,
    output: metadata?.usage?.outputTokens,
    cacheRead: metadata?.usage?.cacheReadInputTokens,
    cacheWrite: metadata?.usage?.cacheWriteInputTokens,
  };
  twins.keep(tally.reply({ text: textOf(content), toolCalls, usage, cutOff }), content);
}

function textOf(blocks: readonly { type: string }[]): string {
  return blocks.map((block) => (block instanceof TextBlock ? block.text : "")).join("");
}
