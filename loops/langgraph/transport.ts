// The OpenAI SDK takes any `fetch`. This one sends through the same connection pool as the
// hand-written loop, and answers with only the parts of a Response that the SDK reads: Node's own
// fetch and web streams would cost LangGraph CPU time that has nothing to do with the graph.
import type { Connection } from "../../shared/model/connection.ts";
import { isEventStream, type WireCompletion } from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Exchange } from "./exchange.ts";

const SUCCESS = {
  ok: true,
  status: 200,
  headers: new Headers({ "content-type": "application/json" }),
};

/** A plain call needs nothing of the SDK, whose work on headers and options is then saved. */
export async function postPlain(
  connection: Connection,
  body: unknown,
  { run }: Exchange,
): Promise<unknown> {
  const { request, limits, signal } = run;
  const chunks: Buffer[] = [];
  await connection.post(
    { body: JSON.stringify(body), signal, conversation: request.key, stallMs: limits.stallMs },
    {
      start() {},
      read(chunk) {
        chunks.push(chunk);
        return false;
      },
    },
  );
  return parseJson(Buffer.concat(chunks).toString());
}

/** For streamed calls, which the SDK parses. */
export function pooledFetch(connection: Connection): typeof fetch {
  return async (_url, init) => {
    const { exchange, body, signal } = init as {
      exchange: Exchange;
      body: string;
      signal: AbortSignal;
    };
    const { request, limits } = exchange.run;
    const chunks: Buffer[] = [];
    let ended = false;
    let whole = false;
    let wake = (): void => {};

    const finished = connection
      .post(
        { body, signal, conversation: request.key, stallMs: limits.stallMs },
        {
          start(contentType) {
            whole = !isEventStream(contentType, true);
          },
          read(chunk) {
            chunks.push(chunk);
            wake();
            return false;
          },
        },
      )
      .catch((error: unknown) => {
        exchange.failure = error;
      })
      .then(() => {
        ended = true;
        wake();
      });

    async function text(): Promise<string> {
      await finished;
      if (exchange.failure) throw exchange.failure;
      return Buffer.concat(chunks).toString();
    }

    async function* stream(): AsyncIterable<Buffer> {
      while (chunks.length > 0 || !ended) {
        if (whole) {
          yield asEvents(await text());
          return;
        }
        if (chunks.length > 0) yield Buffer.concat(chunks.splice(0));
        else
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
      }
      if (exchange.failure) throw exchange.failure;
      exchange.readToEnd = true;
    }

    return { ...SUCCESS, body: stream() } as unknown as Response;
  };
}

/** A whole reply as a stream of one chunk. Once it has asked for a stream, the SDK reads no other. */
function asEvents(body: string): Buffer {
  const completion = (parseJson(body) ?? null) as WireCompletion | null;
  const choice = completion?.choices?.[0];
  if (choice?.message) {
    choice.delta = choice.message;
    for (const [index, call] of (choice.delta.tool_calls ?? []).entries()) call.index = index;
  }
  return Buffer.from(`data: ${JSON.stringify(completion)}\n\ndata: [DONE]\n\n`);
}
