// Between the contract's messages and LangChain's. Each is converted once and remembered, since an
// application written for LangGraph alone would keep LangChain's messages and convert nothing.
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { Message } from "../../shared/agent/messages.ts";
import { breakpointsIn, markedContent } from "../../shared/model/breakpoints.ts";

const twins = new WeakMap<Message, BaseMessage>();
const originals = new WeakMap<BaseMessage, Message>();

export function toLangChain(message: Message): BaseMessage {
  const known = twins.get(message);
  if (known) return known;
  const twin = convert(message);
  pair(message, twin);
  return twin;
}

/** Links a twin that was read from a checkpoint to the message that was made of it. */
export function pair(message: Message, twin: BaseMessage): Message {
  twins.set(message, twin);
  originals.set(twin, message);
  return message;
}

export function originalOf(twin: BaseMessage): Message | undefined {
  return originals.get(twin);
}

/**
 * A history as the graph's input. The graph merges messages that share an id, so a message object
 * that stands in the history twice needs a second twin.
 */
export function toGraphInput(history: readonly Message[]): BaseMessage[] {
  const distinct = new Set(history).size === history.length;
  return history.map((message) => toLangChain(distinct ? message : { ...message }));
}

/** A prompt with cache markers. The marked messages are copies, so the graph's state has none. */
export function withBreakpoints(prompt: readonly Message[]): BaseMessage[] {
  const messages = prompt.map(toLangChain);
  for (const at of breakpointsIn(prompt)) {
    const message = prompt[at] as Message;
    messages[at] = convert(message, markedContent(message.text));
  }
  return messages;
}

/** Every message in the graph's state was made by `toLangChain`. */
export function fromLangChain(twin: BaseMessage): Message {
  const message = originals.get(twin);
  if (!message) throw new Error(`the graph holds a ${twin.type} message that no run gave it`);
  return message;
}

/** createAgent takes any call named "extract-…" for structured output, and ends the run on it. */
export function graphName(toolName: string): string {
  return toolName.startsWith("extract-") ? `tool:${toolName}` : toolName;
}

function convert(message: Message, content: BaseMessage["content"] = message.text): BaseMessage {
  switch (message.role) {
    case "user":
      return new HumanMessage({ content });
    case "assistant":
      return new AIMessage({
        content,
        tool_calls: message.toolCalls.map(({ id, name, arguments: json }) => ({
          type: "tool_call",
          id,
          name: graphName(name),
          args: JSON.parse(json),
        })),
      });
    case "tool":
      return new ToolMessage({
        content,
        tool_call_id: message.callId,
        status: message.isError ? "error" : "success",
      });
  }
}
