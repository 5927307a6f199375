import { ChatOpenAICompletions, type OpenAIClient } from "@langchain/openai";
import type { Connection } from "../../shared/model/connection.ts";
import { type Endpoint, extraFields } from "../../shared/model/endpoint.ts";
import { CallPositions } from "../../shared/model/fragments.ts";
import { noteCompletion } from "../../shared/model/reply.ts";
import { ruleFields } from "../../shared/model/rules.ts";
import {
  argumentsText,
  contentText,
  reasoningText,
  replayedFields,
  type WireCompletion,
  type WireMessage,
} from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Exchange } from "./exchange.ts";
import { postPlain, postStreamed } from "./transport.ts";

type Request = OpenAIClient.Chat.ChatCompletionCreateParams;

/**
 * LangChain's chat completions model, subclassed as its own provider packages do, to send the
 * same prompts as the hand-written loop and to read the same range of servers.
 * `ChatOpenAI` would choose the Responses API for some names, and copies itself on every call.
 */
export class CompatibleChatModel extends ChatOpenAICompletions {
  readonly #connection: Connection;
  readonly #body: Endpoint["body"];
  readonly #apiKey: () => string | undefined;

  constructor(endpoint: Endpoint, connection: Connection) {
    super({
      model: endpoint.model,
      apiKey: "held by the connection",
      configuration: { baseURL: endpoint.baseUrl },
    });
    this.#connection = connection;
    this.#body = extraFields(endpoint);
    this.#apiKey = () => endpoint.apiKey;
  }

  /** Makes one attempt: the shared policy does the retries, and keeps the time limits. */
  override async completionWithRetry(
    request: Request,
    options?: OpenAIClient.RequestOptions,
  ): Promise<never> {
    const { exchange } = (options as unknown as { fetchOptions: { exchange: Exchange } })
      .fetchOptions;
    exchange.apiKey = this.#apiKey;
    restorePrompt(request.messages as WireMessage[], exchange);
    const { rules } = exchange.run;
    const sent = { ...request, ...this.#body, ...(rules && ruleFields(rules, "chat")) };
    if (request.stream) {
      return postStreamed(this.#connection, sent, exchange, chunkTidier(exchange)) as never;
    }
    const received = await postPlain(this.#connection, sent, exchange);
    return tidyWhole(received as WireCompletion, exchange) as never;
  }
}

/** LangChain adds names, rewrites arguments and drops reasoning. Each would change the prompt. */
function restorePrompt(wire: WireMessage[], { prompt }: Exchange): void {
  const first = wire.length - prompt.length; // After the system message.
  wire.forEach((message, index) => {
    if (message.role === "developer") message.role = "system"; // Only OpenAI knows this role.
    const original = prompt[index - first];
    if (original?.role !== "assistant") return;
    Object.assign(message, { name: undefined }, replayedFields(original));
  });
}

function tidyWhole(completion: WireCompletion, exchange: Exchange): WireCompletion {
  const message = tidy(completion, exchange);
  // LangChain throws on a reply with no message, and its usage would go uncounted.
  if (!message) return { ...completion, choices: [{ message: { role: "assistant" } }] };
  // Given only calls that it cannot parse, it prints advice to upgrade on standard error.
  if (message.tool_calls?.every((call) => parseJson(argumentsText(call)) === undefined)) {
    exchange.unparsedCalls = message.tool_calls;
    message.tool_calls = undefined;
  }
  return completion;
}

function chunkTidier(exchange: Exchange): (chunk: unknown) => void {
  const positions = new CallPositions();
  return (chunk) => {
    const delta = tidy(chunk as WireCompletion, exchange);
    if (delta?.reasoning) delta.reasoning_content = reasoningText(delta);
    // LangChain joins fragments by index alone.
    for (const call of delta?.tool_calls ?? []) call.index = positions.of(call);
  };
}

function tidy(completion: WireCompletion, exchange: Exchange): WireMessage | undefined {
  const part = noteCompletion(exchange, completion, exchange.apiKey());
  if (!part) return undefined;
  part.role = "assistant"; // Without it, LangChain drops the tool calls.
  part.content = contentText(part.content);
  for (const call of part.tool_calls ?? []) {
    call.type = "function";
    call.function = { name: call.function?.name ?? "", arguments: argumentsText(call) };
  }
  return part;
}
