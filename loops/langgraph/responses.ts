// This model shares the hand-written loop's reader of replies, since LangChain ignores the event of a
// failed response.
import { Readable } from "node:stream";
import { ChatOpenAIResponses, type OpenAIClient } from "@langchain/openai";
import type { DeltaKind } from "../../shared/agent/events.ts";
import type { Connection } from "../../shared/model/connection.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { ModelError } from "../../shared/model/errors.ts";
import type { RawReply } from "../../shared/model/reply.ts";
import { responsesFields } from "../../shared/model/responses/fields.ts";
import { type Item, replayedItems } from "../../shared/model/responses/items.ts";
import { postResponses, type ReadOptions } from "../../shared/model/responses/reader.ts";
import { ruleFields } from "../../shared/model/rules.ts";
import type { Exchange } from "./exchange.ts";

/** The events from which LangChain makes each kind of chunk. */
const EVENTS: Record<DeltaKind, string> = {
  text: "response.output_text.delta",
  reasoning: "response.reasoning_summary_text.delta",
  tool_call: "response.function_call_arguments.delta",
};

/** LangChain's model for the Responses API, subclassed as `CompatibleChatModel` is for chat completions. */
export class CompatibleResponsesModel extends ChatOpenAIResponses {
  readonly #connection: Connection;
  readonly #body: Endpoint["body"];
  readonly #apiKey: () => string | undefined;

  constructor(endpoint: Endpoint, connection: Connection) {
    super({
      model: endpoint.model,
      apiKey: "held by the connection",
      configuration: { baseURL: endpoint.baseUrl },
      supportsStrictToolCalling: false,
    });
    this.#connection = connection;
    this.#body = responsesFields(endpoint);
    this.#apiKey = () => endpoint.apiKey;
  }

  /** Makes one attempt: the shared policy does the retries, and keeps the time limits. */
  override async completionWithRetry(
    request: OpenAIClient.Responses.ResponseCreateParams,
    options?: OpenAIClient.RequestOptions,
  ): Promise<never> {
    const { exchange } = (options as unknown as { fetchOptions: { exchange: Exchange } })
      .fetchOptions;
    exchange.apiKey = this.#apiKey;
    const input = restoredInput(request.input as unknown as Item[], exchange);
    const rules = exchange.run.rules && ruleFields(exchange.run.rules, "responses");
    // LangChain's `text` is an empty object, since it is asked for no format.
    const body = JSON.stringify({ ...request, input, text: undefined, ...this.#body, ...rules });
    const post = async (onDelta: ReadOptions["onDelta"]): Promise<Item> => {
      const apiKey = this.#apiKey();
      exchange.whole = await postResponses(this.#connection, body, exchange.run, {
        apiKey,
        outputLimit: this.#body?.max_output_tokens,
        onDelta,
      });
      return tidyResponse(exchange.whole);
    };
    return (request.stream ? eventsOf(post) : await post(() => {})) as never;
  }
}

/** LangChain rewrites arguments, and the graph's messages hold no reasoning. Each would change the prompt. */
function restoredInput(input: readonly Item[], { prompt }: Exchange): Item[] {
  const isSystem = ({ role }: Item): boolean => role === "system" || role === "developer";
  const given = input
    .filter(({ role, type }) => role === "user" || type === "function_call_output")
    .values();
  return [
    ...input.filter(isSystem).map((item) => ({ ...item, role: "system" })),
    ...prompt.flatMap((message): Item[] =>
      message.role === "assistant" ? replayedItems(message) : [given.next().value as Item],
    ),
  ];
}

/** LangChain throws on a response that lacks a field of OpenAI's, as those of other servers do. */
function tidyResponse({ text, toolCalls, usage }: RawReply): Item {
  const content = [{ type: "output_text", text, annotations: [] }];
  const calls = toolCalls.map(({ id, name, arguments: json }) => {
    return { type: "function_call", call_id: id, name, arguments: json };
  });
  const output = [{ type: "message", role: "assistant", content }, ...calls];
  return { status: "completed", output, output_text: text, usage };
}

async function* eventsOf(
  post: (onDelta: ReadOptions["onDelta"]) => Promise<Item>,
): AsyncIterable<Item> {
  const deltas = new Readable({ objectMode: true, read() {} });
  const response = post((kind, delta, event) => {
    deltas.push({ content_index: 0, summary_index: 0, ...event, type: EVENTS[kind], delta });
  });
  const end = (): boolean => deltas.push(null);
  response.then(end, end);
  yield* deltas;
  yield { type: "response.completed", response: await response.catch(conceal) };
}

/** LangChain rewrites or replaces a stream's error by its status and its words, but leaves its cause alone. */
function conceal(error: unknown): never {
  throw error instanceof ModelError ? new Error("The model call failed.", { cause: error }) : error;
}
