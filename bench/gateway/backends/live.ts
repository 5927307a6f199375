// Real providers behind the gateway. Requests and responses pass unchanged, and are counted on the way.

import type { ServerResponse } from "node:http";
import { NO_USAGE, type Usage } from "../../../shared/agent/usage.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { errorText, isRecord, parseJson } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import {
  type Arrival,
  type Backend,
  type Call,
  CLIENT_LEFT,
  type PassOn,
  type Tap,
} from "../call.ts";
import type { Vendor } from "../vendors.ts";
import { ceilingOf, ceilingOfCall, limitOf } from "./ceiling.ts";
import { type Expected, type Heard, Hearing } from "./hearing.ts";
import { relay, type Treatment } from "./relay.ts";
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
  /** Under a cap, a call with no output limit gets this one. Without it, such a call is refused. */
  readonly outputLimit?: { readonly tokens: number; readonly chatFields: object };
}

interface Passage extends Arrival, Expected, Pick<Treatment, "hides"> {
  /** It is undefined where there is no cap. */
  readonly ceiling?: Ceiling;
  readonly tap?: Tap;
}

const NOTHING_USED: Usage = { ...NO_USAGE, input: 0, output: 0 };
const OPENAI_HOST = /(^|\.)(openai\.com|openai\.azure\.com)$/;

export class LiveProvider {
  readonly spending: Spending;
  readonly #upstreams: Partial<Record<Vendor, Upstream>>;
  readonly #asksUsage: boolean;
  readonly #outputLimit: ForwardingSettings["outputLimit"];

  constructor({
    endpoint,
    anthropic,
    cap,
    passesKeys = false,
    asksUsage = true,
    outputLimit,
  }: ForwardingSettings) {
    this.spending = new Spending(cap);
    const callerKeys = !passesKeys ? "none" : endpoint && anthropic ? "own" : "all";
    const main = endpoint && new Upstream(endpoint, callerKeys);
    // A proxy or a local server may speak every protocol. OpenAI would only learn Anthropic's key.
    const shared = main && OPENAI_HOST.test(main.url.hostname) ? undefined : main;
    this.#upstreams = {
      openai: main,
      anthropic: anthropic ? new Upstream(anthropic, callerKeys) : shared,
    };
    this.#asksUsage = asksUsage;
    this.#outputLimit = outputLimit;
  }

  backend(onHeard?: (call: Call, heard: Heard) => void, keepsPlayback = false): Backend {
    return async (call, response) => {
      const { protocol, receivedAt } = call;
      // Only a body that is no JSON at all is refused here. The provider judges the rest.
      const json = response.req.headers["content-encoding"] ? undefined : call.json;
      const limit = this.#limitFor(call, json);
      const body = limit ? Buffer.from(JSON.stringify({ ...Object(json), ...limit })) : call.body;
      const asking = this.#asksUsage
        ? protocol.optionalUsage?.ask({ ...Object(json), ...limit }, body)
        : undefined;
      const heard = await this.#forward(response, {
        body: asking ?? body,
        protocol,
        receivedAt,
        ceiling: this.spending.capped ? ceilingOfCall(call, json, limit) : undefined,
        reader: protocol.replyReader(() => call.readable),
        asksStream: isRecord(json) && json.stream === true,
        hides: asking && protocol.optionalUsage?.isAdded,
        keepsPlayback,
      });
      onHeard?.(call, heard);
      if (!asking || !heard.failure || ![400, 422].includes(response.statusCode)) return heard;
      const remedy = "The gateway added stream_options, which --no-ask-usage stops.";
      return { ...heard, failure: `${heard.failure} ${remedy}` };
    };
  }

  /** Forwards a request to any other path. */
  readonly passOn: PassOn = (arrival, response, tap) => {
    const { capped } = this.spending;
    const ceiling = capped ? ceilingOf(parseJson(arrival.body.toString())) : undefined;
    return this.#forward(response, {
      ...arrival,
      ceiling,
      tap,
      ignoresUsage: response.req.method !== "POST",
    });
  };

  #limitFor({ protocol }: Call, json: unknown): object | undefined {
    const { tokens, chatFields } = this.#outputLimit ?? {};
    if (!tokens || !this.spending.capped || !isRecord(json) || limitOf(json) !== undefined)
      return undefined;
    return protocol.path === "/responses" ? { max_output_tokens: tokens } : chatFields;
  }

  async #forward(response: ServerResponse, passage: Passage): Promise<Heard> {
    const { body, receivedAt, ceiling, reader, hides } = passage;
    const { vendor } = passage.protocol;
    const upstream = this.#upstreamOf(vendor, response);
    const settle = ceiling && (await this.spending.reserve(ceiling, leaving(response)));
    let used = NO_USAGE;
    let hearing: Hearing | undefined;
    try {
      const cut = await relay(
        (handler) => upstream.send(response.req, { body, vendor }, handler),
        response,
        (status, headers) => {
          const own = new Hearing(status, headers, passage);
          hearing = own;
          const tapped = passage.tap?.(status, headers);
          return {
            secret: own.isText ? upstream.secretIn(status) : undefined,
            hides: own.stream ? hides : undefined,
            onData(chunk): void {
              own.feed(chunk, Math.round(performance.now() - receivedAt));
              tapped?.(chunk);
            },
          };
        },
      ).catch((error: NodeJS.ErrnoException) => {
        if (neverLeft(error)) used = NOTHING_USED;
        if (response.destroyed) throw new Refusal(499, "client_left", CLIENT_LEFT);
        const why = `${upstream.url.origin} could not be reached, or hung up (${errorText(error)})`;
        throw new Refusal(502, "provider_unreachable", `${why}. Check the base URL and the server`);
      });
      const heard = (hearing as Hearing).end(cut);
      const isFree = response.statusCode >= 300 || (!reader && heard.usage.input === null);
      used = isFree ? NOTHING_USED : heard.usage;
      return heard;
    } finally {
      settle?.(used);
    }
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

/** A host with several addresses fails with an error for each. */
function neverLeft(error: NodeJS.ErrnoException): boolean {
  return /^(connect|getaddrinfo)$/.test(error.syscall ?? "") || error instanceof AggregateError;
}

function leaving(response: ServerResponse): AbortSignal {
  const left = new AbortController();
  response.once("close", () => response.writableEnded || left.abort());
  return left.signal;
}
