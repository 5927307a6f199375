// LangChain's model calls go straight to the same connection pool as the hand-written loop's. The
// OpenAI SDK, Node's fetch and web streams would cost CPU time that has nothing to do with the graph.
import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import type { Connection, Post } from "../../shared/model/connection.ts";
import { errorInReply } from "../../shared/model/errors.ts";
import { CallPositions, keepCallFields } from "../../shared/model/fragments.ts";
import { noteCompletion } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  opensEventStream,
  type WireCompletion,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Exchange } from "./exchange.ts";

/** The whole reply. If the provider streams unasked, its text and calls are joined, and the rest is noted on the exchange. */
export async function postPlain(
  connection: Connection,
  body: unknown,
  exchange: Exchange,
): Promise<unknown> {
  const message = { content: "", tool_calls: [] as WireToolCall[] };
  const positions = new CallPositions();
  const whole = await readReply(connection, body, exchange, (chunk) => {
    const delta = noteCompletion(exchange, chunk, exchange.apiKey());
    message.content += contentText(delta?.content);
    for (const fragment of delta?.tool_calls ?? []) {
      const position = positions.of(fragment);
      message.tool_calls[position] = joinCall(message.tool_calls[position] ?? {}, fragment);
    }
  });
  return whole === undefined ? { choices: [{ message }] } : parseJson(whole);
}

/** The chunks of a reply. `check` sees each as it arrives, and closes the socket if it throws. */
export async function* postStreamed(
  connection: Connection,
  body: unknown,
  exchange: Exchange,
  check: (chunk: unknown) => void,
): AsyncIterable<unknown> {
  const ready: unknown[] = [];
  let wake = (): void => {};
  let ended = false;
  const onChunk = (chunk: unknown): void => {
    check(asChunk(chunk));
    ready.push(chunk);
    wake();
  };
  const reading = readReply(connection, body, exchange, onChunk).then((whole) => {
    if (whole !== undefined) onChunk(parseJson(whole));
  });
  const end = (): void => {
    ended = true;
    wake();
  };
  reading.then(end, end);
  while (ready.length > 0 || !ended) {
    if (ready.length > 0) yield* ready.splice(0);
    else {
      const { promise, resolve } = Promise.withResolvers<void>();
      wake = resolve;
      await promise;
    }
  }
  await reading;
}

/** Hands over each chunk of a stream, or else gives the text of the body. */
async function readReply(
  connection: Connection,
  body: unknown,
  exchange: Exchange,
  onChunk: (chunk: unknown) => void,
): Promise<string | undefined> {
  const utf8 = new StringDecoder();
  let events: EventSourceParser | undefined;
  let whole = "";
  let done = false;
  const onEvent = ({ event, data }: { event?: string; data: string }): void => {
    if (done) return;
    if (event === "error") throw errorInReply(parseJson(data) ?? data, exchange.apiKey());
    if (data === "[DONE]") done = true;
    else if (data) onChunk(parseJson(data));
  };
  await connection.post(postOf(body, exchange), {
    start() {},
    read(chunk) {
      const text = events || whole ? utf8.write(chunk) : utf8.write(chunk).trimStart();
      if (!events && !whole && opensEventStream(text)) events = createParser({ onEvent });
      if (events) events.feed(text);
      else whole += text;
      return done;
    },
  });
  if (!events) return whole;
  if (!done) events.feed("\n\n"); // The last event may lack its blank line.
  connection.streamEnds.check(done, exchange.finishReason);
  return undefined;
}

function joinCall(call: WireToolCall, fragment: WireToolCall): WireToolCall {
  const name = call.function?.name || fragment.function?.name;
  return {
    ...keepCallFields(call, fragment),
    id: call.id || fragment.id,
    function: { name, arguments: argumentsText(call) + argumentsText(fragment) },
  };
}

function postOf(body: unknown, { run: { request, limits, signal } }: Exchange): Post {
  return { body: JSON.stringify(body), signal, conversation: request.key, stallMs: limits.stallMs };
}

/** Once it has asked for a stream, LangChain reads only deltas. */
function asChunk(completion: unknown): unknown {
  const choice = (completion as WireCompletion | undefined)?.choices?.[0];
  if (choice?.message && !choice.delta) {
    choice.delta = choice.message;
    for (const [index, call] of (choice.delta.tool_calls ?? []).entries()) call.index = index;
  }
  return completion;
}
