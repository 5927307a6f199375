// Between the contract's endpoint, messages and events, and those of pi.
import type { AgentEvent } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, Message, Model } from "@earendil-works/pi-ai";
import { Twins } from "../../../shared/agent/adapter.ts";
import type { Tally } from "../../../shared/agent/tally.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";

const API = { api: "openai-completions", provider: "endpoint" } as const;
const ZEROS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** The sizes are not known. With zeros, pi sends no output limit of its own. */
export function describeModel({ baseUrl, model: id }: Endpoint): Model<"openai-completions"> {
  const sizes = { contextWindow: 0, maxTokens: 0 };
  return {
    ...API,
    id,
    name: id,
    baseUrl,
    reasoning: false,
    input: ["text"],
    cost: ZEROS,
    ...sizes,
  };
}

export const twins = new Twins<Message>((message, toolName) => {
  const { role, text } = message;
  const timestamp = Date.now();
  if (role === "user") return { role, content: text, timestamp };
  const content = [{ type: "text" as const, text }];
  if (role === "tool") {
    const { callId: toolCallId, isError } = message;
    return { role: "toolResult", toolCallId, toolName, content, isError, timestamp };
  }
  const calls = message.toolCalls.map(({ id, name, arguments: json }) => ({
    type: "toolCall" as const,
    id,
    name,
    arguments: JSON.parse(json),
  }));
  return {
    ...API,
    role,
    model: "",
    content: [...content, ...calls],
    usage: { ...ZEROS, totalTokens: 0, cost: { ...ZEROS, total: 0 } },
    stopReason: calls.length > 0 ? "toolUse" : "stop",
    timestamp,
  };
});

export function report(event: AgentEvent, tally: Tally): void {
  if (event.type === "message_update") {
    const update = event.assistantMessageEvent;
    if (update.type === "text_delta") tally.delta("text", update.delta);
    if (update.type === "thinking_delta") tally.delta("reasoning", update.delta);
    if (update.type === "toolcall_delta") tally.delta("tool_call", update.delta);
  } else if (event.type === "tool_execution_end") {
    tally.result(event.toolCallId, textOf(event.result.content), event.isError);
  } else if (event.type === "message_end" && event.message.role === "assistant") {
    reportReply(event.message, tally);
  }
}

function reportReply(message: AssistantMessage, tally: Tally): void {
  const { content, usage, stopReason } = message;
  if (stopReason === "error" || stopReason === "aborted") return;
  const { input, output, cacheRead, cacheWrite } = usage;
  const reply = tally.reply({
    text: textOf(content),
    toolCalls: content
      .filter((part) => part.type === "toolCall")
      .map(({ id, name, arguments: args }) => ({ id, name, arguments: JSON.stringify(args) })),
    // Its input leaves out cached tokens, and it has zeros where nothing was reported.
    usage:
      usage.totalTokens > 0
        ? { input: input + cacheRead + cacheWrite, output, cacheRead, cacheWrite }
        : {},
    cutOff: stopReason === "length",
  });
  twins.keep(reply, message);
}

function textOf(content: AssistantMessage["content"]): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}
