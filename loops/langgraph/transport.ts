// LangChain's model calls go straight to the same connection pool as the hand-written loop's. The
// OpenAI SDK, Node's fetch and web streams would cost CPU time that has nothing to do with the graph.
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Connection, Post } from "../../shared/model/connection.ts";
import { brokenReply, errorInReply } from "../../shared/model/errors.ts";
import { isEventStream, type WireCompletion } from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Exchange } from "./exchange.ts";

export async function postPlain(
  connection: Connection,
  body: unknown,
  exchange: Exchange,
): Promise<unknown> {
  const chunks: Buffer[] = [];
  await connection.post(postOf(body, exchange), {
    start() {},
    read(chunk) {
      chunks.push(chunk);
      return false;
    },
  });
  return parseJson(Buffer.concat(chunks).toString());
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
  const reading = readChunks(connection, body, exchange, (chunk) => {
    check(chunk);
    ready.push(chunk);
    wake();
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

async function readChunks(
  connection: Connection,
  body: unknown,
  exchange: Exchange,
  onChunk: (chunk: unknown) => void,
): Promise<void> {
  const utf8 = new StringDecoder();
  let whole: string | undefined;
  let done = false;
  const events = createParser({
    onEvent({ event, data }) {
      if (done) return;
      if (event === "error") throw errorInReply(parseJson(data) ?? data, exchange.apiKey());
      if (data === "[DONE]") done = true;
      else if (data) onChunk(parseJson(data));
    },
  });
  await connection.post(postOf(body, exchange), {
    start(contentType) {
      if (!isEventStream(contentType, true)) whole = "";
    },
    read(chunk) {
      if (whole === undefined) events.feed(utf8.write(chunk));
      else whole += utf8.write(chunk);
      return done;
    },
  });
  if (whole !== undefined) return onChunk(asChunk(whole));
  if (!done) events.feed("\n\n"); // The last event may lack its blank line.
  if (!done && !exchange.finishReason) throw brokenReply("the stream ended early");
}

function postOf(body: unknown, { run: { request, limits, signal } }: Exchange): Post {
  return { body: JSON.stringify(body), signal, conversation: request.key, stallMs: limits.stallMs };
}

/** Once it has asked for a stream, LangChain reads only deltas. */
function asChunk(body: string): unknown {
  const completion = parseJson(body) as WireCompletion | undefined;
  const choice = completion?.choices?.[0];
  if (choice?.message) {
    choice.delta = choice.message;
    for (const [index, call] of (choice.delta.tool_calls ?? []).entries()) call.index = index;
  }
  return completion;
}
