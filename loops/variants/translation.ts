import { AIMessage, type BaseMessage, type ToolMessage } from "@langchain/core/messages";
import type { AgentEvent, Stop } from "../../shared/agent/events.ts";
import type { RunRequest, RunResult } from "../../shared/agent/loop.ts";
import type { AssistantMessage, Message } from "../../shared/agent/messages.ts";
import { addCost, costOf } from "../../shared/agent/prices.ts";
import { addUsage, NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import { contentText, reasoningText } from "../../shared/model/wire.ts";
import { toLangChain } from "../langgraph/messages.ts";

/** A later run gets LangChain's own messages back, as if the application had kept them. */
const sources = new WeakMap<Message, BaseMessage>();

/** One run of a plain createAgent graph, told in the contract's terms. It reads, and never steers. */
export class Translation {
  /** LangChain reported that the latest reply ran into the output limit. */
  cutOff = false;

  readonly #request: RunRequest;
  readonly #added: Message[] = [];
  readonly #counts = { modelCalls: 0, toolCalls: 0, modelMs: 0 };
  #usage = NO_USAGE;
  #cost: number | null = 0;
  #text = "";
  #stepStartedAt: number | undefined;

  constructor(request: RunRequest) {
    this.#request = request;
  }

  input(): BaseMessage[] {
    return this.#request.messages.map((message) => sources.get(message) ?? toLangChain(message));
  }

  /** Takes the graph's messages, as they stand at its start and after each of its steps. */
  readState(messages: readonly BaseMessage[]): void {
    const { messages: given, limits } = this.#request;
    const fresh = messages.slice(given.length + this.#added.length);
    for (const source of fresh) {
      const message = AIMessage.isInstance(source)
        ? this.#readReply(source)
        : this.#readResult(source as ToolMessage);
      sources.set(message, source);
      this.#added.push(message);
    }
    const modelIsNext =
      this.#counts.modelCalls === 0 || (fresh.length > 0 && this.#added.at(-1)?.role === "tool");
    if (modelIsNext && this.#counts.modelCalls !== limits?.maxSteps) {
      this.#stepStartedAt = performance.now();
      this.#emit({ type: "step", step: ++this.#counts.modelCalls });
    }
  }

  readToken(chunk: BaseMessage): void {
    if (chunk.type !== "ai") return;
    const reasoning = reasoningText(chunk.additional_kwargs);
    const text = contentText(chunk.content);
    if (reasoning) this.#emit({ type: "delta", kind: "reasoning", text: reasoning });
    if (text) this.#emit({ type: "delta", kind: "text", text });
    const { tool_call_chunks: parts = [] } = chunk as { tool_call_chunks?: { args?: string }[] };
    for (const { args = "" } of parts) this.#emit({ type: "delta", kind: "tool_call", text: args });
  }

  end(stop: Stop, error?: string): RunResult {
    this.#endStep();
    const last = this.#added.at(-1);
    if (last?.role === "assistant" && last.toolCalls.length > 0) this.#added.pop(); // Unanswered.
    const cause = error === undefined ? {} : { error };
    this.#emit({ type: "end", stop, ...cause });
    return {
      stop,
      text: stop === "answer" || stop === "truncated" ? this.#text : "",
      ...cause,
      added: this.#added,
      history: [...this.#request.messages, ...this.#added],
      ...this.#counts,
      // LangChain reports neither. Its waits are inside `modelMs`, and the gateway counts attempts.
      retries: 0,
      waitMs: 0,
      usage: this.#usage,
      ...(this.#request.prices && { cost: this.#cost }),
    };
  }

  #readReply(source: AIMessage): Message {
    this.#endStep();
    const toolCalls = (source.tool_calls ?? []).map(({ id = "", name, args }) => ({
      id,
      name,
      arguments: JSON.stringify(args),
    }));
    this.#text = contentText(source.content);
    this.cutOff = source.response_metadata.finish_reason === "length";
    const message: AssistantMessage = { role: "assistant", text: this.#text, toolCalls };
    const usage = usageOf(source);
    const { prices } = this.#request;
    this.#usage = addUsage(this.#usage, usage);
    if (prices) this.#cost = addCost(this.#cost, costOf(usage, prices));
    this.#emit({ type: "reply", message, usage, cutOff: this.cutOff });
    this.#counts.toolCalls += toolCalls.length;
    for (const call of toolCalls) this.#emit({ type: "tool_call", call });
    return message;
  }

  #readResult({ tool_call_id: callId, content, status }: ToolMessage): Message {
    const text = contentText(content);
    const message = { role: "tool", callId, text, isError: status === "error" } as const;
    this.#emit({ type: "tool_result", message });
    return message;
  }

  #endStep(): void {
    if (this.#stepStartedAt === undefined) return;
    this.#counts.modelMs += performance.now() - this.#stepStartedAt;
    this.#stepStartedAt = undefined;
  }

  #emit(event: AgentEvent): void {
    this.#request.onEvent?.(event);
  }
}

function usageOf({ usage_metadata: usage }: AIMessage): Usage {
  return {
    input: usage?.input_tokens ?? null,
    output: usage?.output_tokens ?? null,
    cacheRead: usage?.input_token_details?.cache_read ?? null,
    cacheWrite: usage?.input_token_details?.cache_creation ?? null,
  };
}
