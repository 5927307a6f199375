// Real providers behind the gateway. Requests and responses pass unchanged, and are counted on the way.

import type { ServerResponse } from "node:http";
import { NO_USAGE, type Usage } from "../../../shared/agent/usage.ts";
import { MAX_REPLY_BYTES } from "../../../shared/model/connection.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { isEventStream, readUsage } from "../../../shared/model/wire.ts";
import { isSecret, MIN_SECRET_CHARS } from "../../../shared/text/secrets.ts";
import { clip, errorText, isRecord, parseJson } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import { keepSecret, withoutSecrets } from "../../core/terminal.ts";
import { type Reading, type ReplyReader, ResponseMeter } from "../../traffic/response.ts";
import type { Arrival, Backend, Call, Served } from "../call.ts";
import type { Playback } from "../playback.ts";
import type { Vendor } from "../vendors.ts";
import { ceilingOf } from "./ceiling.ts";
import { CLIENT_LEFT, type RelayOptions, relay } from "./relay.ts";
import { type Cap, type Ceiling, Spending } from "./spending.ts";
import { Upstream } from "./upstream.ts";

type Address = Pick<Endpoint, "baseUrl" | "apiKey">;

export interface LiveSettings {
  /** Under a cap, each request must hold an output limit, without which no cap could be kept. */
  readonly endpoint: Endpoint;
  readonly cap: Cap;
  /** The file in which to keep the replies. */
  readonly record?: string;
}

export interface ForwardingSettings {
  readonly endpoint?: Address;
  /** Gets the requests for Anthropic's API. Without it, they go to `endpoint` too. */
  readonly anthropic?: Address;
  readonly cap: Cap;
  /** Whether the caller's key is passed on to a provider for which the gateway has none. */
  readonly passesKeys?: boolean;
  /** With false, a stream that does not ask for usage is sent as it is, and has no counts. */
  readonly asksUsage?: boolean;
}

/** What a provider answered. */
export interface Heard extends Reading {
  readonly stream: boolean;
  /** The response as it came, up to the size that a loop accepts. It is set only on request. */
  readonly playback?: Playback;
}

interface Passage extends Pick<RelayOptions, "hides"> {
  readonly ceiling?: Ceiling;
  readonly reader: ReplyReader;
  readonly asksStream?: boolean;
  readonly keepsPlayback?: boolean;
}

const KEPT_HEADERS = ["content-type", "retry-after", "retry-after-ms"];
const NOTHING_USED: Usage = { ...NO_USAGE, input: 0, output: 0 };
const OPENAI_HOST = /(^|\.)(openai\.com|openai\.azure\.com)$/;

export class LiveProvider {
  readonly spending: Spending;
  readonly #upstreams: Partial<Record<Vendor, Upstream>>;
  readonly #asksUsage: boolean;

  constructor({
    endpoint,
    anthropic,
    cap,
    passesKeys = false,
    asksUsage = true,
  }: ForwardingSettings) {
    this.spending = new Spending(cap);
    const main = endpoint && new Upstream(endpoint, passesKeys);
    // A proxy or a local server may speak every protocol. OpenAI would only learn Anthropic's key.
    const shared = main && OPENAI_HOST.test(main.url.hostname) ? undefined : main;
    this.#upstreams = {
      openai: main,
      anthropic: anthropic ? new Upstream(anthropic, passesKeys) : shared,
    };
    this.#asksUsage = asksUsage;
    for (const address of [endpoint, anthropic]) keepSecret(address?.apiKey ?? "");
  }

  backend(onHeard?: (call: Call, heard: Heard) => void, keepsPlayback = false): Backend {
    return async (call, response) => {
      const { protocol, receivedAt } = call;
      // Only a body that is no JSON at all is refused here. The provider judges the rest.
      const json = response.req.headers["content-encoding"] ? undefined : call.json;
      const asking = this.#asksUsage ? protocol.optionalUsage?.ask(json, call.body) : undefined;
      const heard = await this.#forward(
        { body: asking ?? call.body, protocol, receivedAt },
        response,
        {
          ceiling: this.spending.capped ? ceilingOf(call.readable ?? json, true) : undefined,
          reader: protocol.replyReader(() => call.readable),
          asksStream: isRecord(json) && json.stream === true,
          hides: asking && protocol.optionalUsage?.isAdded,
          keepsPlayback,
        },
      );
      onHeard?.(call, heard);
      const refusedAsking = asking && /stream_options/.test(JSON.stringify(heard.failure ?? {}));
      const remedy = refusedAsking
        ? " The gateway added stream_options, which --no-ask-usage stops."
        : "";
      return { ...heard, failure: heard.failure && failureText(heard.failure, response) + remedy };
    };
  }

  /** Forwards a request to any other path. Its response need hold no reply, and may not be text. */
  readonly passOn = async (arrival: Arrival, response: ServerResponse): Promise<Served> => {
    const { usage, failure } = await this.#forward(arrival, response, {
      ceiling: this.spending.capped
        ? ceilingOf(parseJson(arrival.body.toString()), false)
        : undefined,
      reader: readOther,
    });
    // A client may stop reading what it has enough of.
    const failed = failure && (failure.why !== CLIENT_LEFT || !response.headersSent);
    return { usage, failure: failed ? failureText(failure, response) : undefined };
  };

  async #forward(
    { body, protocol: { vendor }, receivedAt }: Arrival,
    response: ServerResponse,
    { ceiling, reader, asksStream = false, hides, keepsPlayback }: Passage,
  ): Promise<Heard> {
    const upstream = this.#upstreamOf(vendor, response);
    const left = new AbortController();
    const { signal } = left;
    response.once("close", () => response.writableEnded || left.abort());
    const settle = await this.spending.reserve(ceiling, signal);
    const answer = await upstream
      .send(response.req, { body, vendor, signal })
      .catch((error: NodeJS.ErrnoException) => {
        const neverSent =
          /^(connect|getaddrinfo)$/.test(error.syscall ?? "") || error instanceof AggregateError;
        settle(neverSent ? NOTHING_USED : NO_USAGE);
        if (signal.aborted) throw new Refusal(499, "client_left", CLIENT_LEFT);
        const why = `${upstream.url.origin} could not be reached, or hung up (${errorText(error)})`;
        throw new Refusal(502, "provider_unreachable", `${why}. Check the base URL and the server`);
      });

    const { statusCode: status, headers } = answer;
    const type = String(headers["content-type"]);
    const stream = isEventStream(type, asksStream);
    const meter = new ResponseMeter(reader, status, stream);
    const isText = reader !== readOther || status >= 300 || /json$|json;|event-stream/.test(type);
    const writes: { atMs: number; text: string }[] = [];
    let chars = 0;
    const cut = await relay(answer, response, {
      signal,
      secret: isText ? secretOf(upstream, status) : undefined,
      hides: stream ? hides : undefined,
      onText(text): void {
        const atMs = Math.round(performance.now() - receivedAt);
        if (isText) meter.feed(text, atMs);
        chars += text.length;
        if (!keepsPlayback || chars - text.length > MAX_REPLY_BYTES) return;
        // Writes end with their lines, so that a key in them is whole when it is struck.
        const open = writes.at(-1)?.text.endsWith("\n") === false ? writes.pop() : undefined;
        writes.push({ atMs, text: (open?.text ?? "") + text });
      },
    }).catch((error: unknown) => {
      settle(NO_USAGE);
      throw error;
    });
    const reading = meter.end(cut, reader === readOther);
    const isFree = status >= 300 || (reader === readOther && reading.usage.input === null);
    settle(isFree ? NOTHING_USED : reading.usage);
    if (!keepsPlayback) return { ...reading, stream };
    const kept = KEPT_HEADERS.flatMap((name) =>
      headers[name] ? [[name, String(headers[name])]] : [],
    );
    const playback = {
      status,
      headers: Object.fromEntries(kept),
      writes,
      ...(cut && { broken: true }),
    };
    return { ...reading, stream, playback };
  }

  #upstreamOf(vendor: Vendor, { req }: ServerResponse): Upstream {
    if (!req.url?.startsWith("/")) {
      throw new Refusal(400, "invalid_http", "The gateway is no proxy. Set it as the base URL.");
    }
    const upstream = this.#upstreams[vendor];
    if (upstream) return upstream;
    const flag = vendor === "anthropic" ? "--anthropic-base-url" : "--base-url";
    throw new Refusal(
      400,
      "no_provider",
      `The gateway has no provider for this API. Name one with ${flag}.`,
    );
  }
}

const readOther: ReplyReader = (draft) => (body) => {
  if (isRecord(body.usage)) draft.reported = { usage: readUsage(body.usage) };
  return false;
};

/** The gateway's own key is kept from the client. A placeholder is left alone, unless it was refused. */
function secretOf({ apiKey = "" }: Upstream, status: number): string | undefined {
  const refused = (status === 401 || status === 403) && apiKey.length >= MIN_SECRET_CHARS;
  return refused || isSecret(apiKey) ? apiKey : undefined;
}

/** A provider that refuses a key quotes parts of it, so only the code of such an error is kept. */
function failureText(
  { why, error }: NonNullable<Reading["failure"]>,
  { statusCode }: ServerResponse,
): string {
  const { code, type, message }: Record<string, unknown> = isRecord(error)
    ? error
    : { message: error };
  const said = [code ?? type, statusCode === 401 || statusCode === 403 ? undefined : message]
    .filter((part) => typeof part === "string")
    .join(": ");
  return said ? `${why} ${JSON.stringify(clip(withoutSecrets(said), 200))}` : why;
}
