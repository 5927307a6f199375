// It loads no LangChain, so that a peer with its own copy can use it too.
import type { Twins } from "../../shared/agent/adapter.ts";
import { type Message, userMessage } from "../../shared/agent/messages.ts";
import type { Tally } from "../../shared/agent/tally.ts";
import type { Usage } from "../../shared/agent/usage.ts";
import { contentText, finishOf, reasoningInChunk } from "../../shared/model/wire.ts";

/** What is read of a LangChain message, or of a chunk of one. */
interface GraphMessage {
  readonly type: string;
  readonly content: unknown;
  readonly additional_kwargs: Record<string, unknown>;
  readonly response_metadata: object;
  readonly tool_calls?: { id?: string; name: string; args: unknown }[];
  readonly tool_call_chunks?: { args?: string }[];
  readonly tool_call_id?: string;
  readonly status?: string;
  readonly usage_metadata?: {
    input_tokens: number;
    output_tokens: number;
    input_token_details?: { cache_read?: number; cache_creation?: number };
  };
}

type Chunk<Source> =
  | ["values", { messages: Source[] }]
  | ["messages", [Source, unknown]]
  | ["custom", { failedAttempt?: string }];

/** One run of a createAgent graph, told in the contract's terms. It reads, and never steers. */
export class Translation<Source extends GraphMessage> {
  readonly #tally: Tally;
  readonly #twins: Twins<Source>;
  readonly #maxSteps: number | undefined;
  #seen: number;
  #first: Source | undefined;
  #replies = 0;
  /** Why the latest attempt failed. It counts as retried once the run is seen to go on. */
  #failure: string | undefined;

  constructor(tally: Tally, twins: Twins<Source>, maxSteps: number | undefined) {
    this.#tally = tally;
    this.#twins = twins;
    this.#maxSteps = maxSteps;
    this.#seen = tally.request.messages.length;
  }

  async read(chunks: AsyncIterable<Chunk<Source>>): Promise<void> {
    for await (const chunk of chunks) {
      if (this.#failure !== undefined) this.#tally.retry(this.#failure);
      this.#failure = undefined;
      if (chunk[0] === "values") this.#readState(chunk[1].messages);
      else if (chunk[0] === "custom") this.#failure = chunk[1].failedAttempt;
      else this.#readToken(chunk[1][0]);
    }
  }

  /** Takes the graph's messages, as they stand at its start and after each of its steps. */
  #readState(messages: readonly Source[]): void {
    this.#readSummary(messages);
    const fresh = messages.slice(this.#seen);
    this.#seen += fresh.length;
    for (const source of fresh) this.#twins.keep(this.#readMessage(source), source);
    const modelIsNext = this.#tally.modelCalls === 0 || fresh.at(-1)?.type === "tool";
    if (modelIsNext && this.#replies !== this.#maxSteps) this.#tally.step();
  }

  /** The summarising middleware replaces the start of the history with one message, and adds none. */
  #readSummary(messages: readonly Source[]): void {
    const [first] = messages;
    const replaced = this.#first !== undefined && first !== this.#first;
    this.#first = first;
    if (!replaced || first?.additional_kwargs.lc_source !== "summarization") return;
    const summary = userMessage(contentText(first.content));
    this.#twins.keep(summary, first);
    this.#tally.summarised(summary, messages.length - 1);
    this.#seen = messages.length;
  }

  #readToken(chunk: Source): void {
    if (chunk.type !== "ai") return;
    const reasoning = reasoningInChunk(chunk);
    const text = contentText(chunk.content);
    if (reasoning) this.#tally.delta("reasoning", reasoning);
    if (text) this.#tally.delta("text", text);
    for (const { args = "" } of chunk.tool_call_chunks ?? []) this.#tally.delta("tool_call", args);
  }

  #readMessage(source: Source): Message {
    const { tool_calls: calls = [], response_metadata: metadata } = source;
    const text = contentText(source.content);
    if (source.type !== "ai") {
      return this.#tally.result(source.tool_call_id ?? "", text, source.status === "error");
    }
    this.#replies++;
    return this.#tally.reply({
      text,
      toolCalls: calls.map(({ id = "", name, args }) => ({
        id,
        name,
        arguments: JSON.stringify(args),
      })),
      usage: usageOf(source),
      cutOff: isCutOff(metadata),
    });
  }
}

function isCutOff(metadata: {
  finish_reason?: string;
  incomplete_details?: { reason?: string };
}): boolean {
  return (
    finishOf(metadata.finish_reason ?? "") === "cut_off" ||
    metadata.incomplete_details?.reason === "max_output_tokens"
  );
}

export function usageOf({
  usage_metadata: usage,
}: Pick<GraphMessage, "usage_metadata">): Partial<Usage> {
  return {
    input: usage?.input_tokens,
    output: usage?.output_tokens,
    cacheRead: usage?.input_token_details?.cache_read,
    cacheWrite: usage?.input_token_details?.cache_creation,
  };
}
