import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import type { ChatGenerationChunk } from "@langchain/core/outputs";
import type { Message, ProviderFields } from "../../shared/agent/messages.ts";
import type { Run } from "../../shared/agent/run.ts";
import { brokenReply, ModelError } from "../../shared/model/errors.ts";
import { keepCallFields } from "../../shared/model/fragments.ts";
import type { RawReply } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  reasoningInChunk,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { withoutKey } from "../../shared/text/secrets.ts";
import { errorText } from "../../shared/text/strings.ts";

/**
 * One attempt at a model call. It rides along in the call's options, so that the model and the
 * transport can note on it what an `AIMessage` has no room for.
 */
export class Exchange {
  readonly run: Run;
  readonly prompt: readonly Message[];
  /** Set by the model. A function, since tracers serialise call options and would show a string. */
  apiKey: () => string | undefined = () => undefined;
  finishReason?: string;
  usage?: unknown;
  extra?: ProviderFields;
  unparsedCalls?: WireToolCall[];
  /** A reply of the Responses API. LangChain's message would keep only its last reasoning item. */
  whole?: RawReply;

  constructor(run: Run, prompt: readonly Message[]) {
    this.run = run;
    this.prompt = prompt;
  }

  callOptions(): Record<string, unknown> {
    const fetchOptions = { exchange: this };
    // A streamed call hands `completionWithRetry` all its options, and a plain one only those under `options`.
    return this.run.request.stream
      ? { fetchOptions, callbacks: [new DeltaReporter(this.run)] }
      : { options: { fetchOptions } };
  }

  async reply(pending: AIMessage | Promise<AIMessage>): Promise<RawReply> {
    let message: AIMessage;
    try {
      message = await pending;
    } catch (error) {
      const failure = toModelError(error, this.apiKey());
      failure.usage ??= this.usage ?? this.whole?.usage;
      throw failure;
    }
    if (this.whole) return this.whole;
    // Not `tool_calls`: there, arguments that were cut off are completed, and broken ones dropped.
    const calls = (message.additional_kwargs.tool_calls ??
      this.unparsedCalls ??
      []) as WireToolCall[];
    return {
      text: contentText(message.content),
      toolCalls: calls.map((call) => ({
        id: call.id ?? "",
        name: call.function?.name ?? "",
        arguments: argumentsText(call),
        extra: keepCallFields(undefined, call),
      })),
      finishReason: this.finishReason,
      usage: this.usage,
      extra: this.extra,
    };
  }
}

function toModelError(error: unknown, apiKey: string | undefined): ModelError {
  if (error instanceof ModelError) return error;
  if (error instanceof Error && error.cause instanceof ModelError) return error.cause;
  return brokenReply(withoutKey(errorText(error), apiKey));
}

/**
 * The cheapest way to stream: `invoke`, with a handler on the model call alone that asks for
 * tokens. `stream` and `streamEvents` pass every token through the graph as well.
 */
class DeltaReporter extends BaseCallbackHandler {
  readonly name = "DeltaReporter";
  readonly lc_prefer_streaming = true;
  /** Otherwise the tokens of all runs queue up behind one another in the background. */
  override awaitHandlers = true;
  readonly #run: Run;

  constructor(run: Run) {
    super();
    this.#run = run;
  }

  override handleLLMNewToken(
    ...[text, , , , , fields]: Parameters<NonNullable<BaseCallbackHandler["handleLLMNewToken"]>>
  ): void {
    const chunk = (fields as { chunk: ChatGenerationChunk }).chunk.message as AIMessageChunk;
    const reasoning = reasoningInChunk(chunk);
    if (reasoning) this.#run.emit({ type: "delta", kind: "reasoning", text: reasoning });
    if (text) this.#run.emit({ type: "delta", kind: "text", text });
    for (const { args = "" } of chunk.tool_call_chunks ?? []) {
      this.#run.emit({ type: "delta", kind: "tool_call", text: args });
    }
  }
}
