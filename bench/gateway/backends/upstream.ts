// One provider. It gets a request as the client sent it, and no key but its own.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { type Dispatcher, interceptors, Pool } from "undici";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { isSecret, MIN_SECRET_CHARS } from "../../../shared/text/secrets.ts";
import { keepSecret } from "../../core/terminal.ts";
import { foreignKeyHeaders, KEY_HEADERS, USUAL_KEY_HEADER, type Vendor } from "../vendors.ts";

export type Headers = Record<string, string | string[]>;

/** These describe one connection, and not the message. */
const HOP_BY_HOP =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect)$/;

export function endToEnd(headers: IncomingHttpHeaders): Headers {
  const named = String(headers.connection)
    .toLowerCase()
    .split(/\s*,\s*/);
  const kept: Headers = {};
  for (const [name, value] of Object.entries(headers)) {
    if (value !== undefined && !HOP_BY_HOP.test(name) && !named.includes(name)) kept[name] = value;
  }
  return kept;
}

/** Which of the caller's keys are passed on. "own" leaves out those for the other vendor. */
type CallerKeys = "none" | "own" | "all";

export class Upstream {
  readonly url: URL;
  /** It takes the place of the caller's key. */
  readonly #apiKey: string | undefined;
  readonly #callerKeys: CallerKeys;
  readonly #pool: Dispatcher;
  /**
   * llama.cpp promises to keep a connection, and closes it after a stream, so a quick next call would fail.
   * Until a server without TLS has named itself, it is taken for one.
   */
  #dropsConnections: boolean;

  constructor({ baseUrl, apiKey }: Pick<Endpoint, "baseUrl" | "apiKey">, callerKeys: CallerKeys) {
    this.url = new URL(baseUrl);
    this.#dropsConnections = this.url.protocol === "http:";
    this.#apiKey = apiKey;
    keepSecret(apiKey ?? "");
    this.#callerKeys = callerKeys;
    // The client decides how long to wait. When it leaves, the request is aborted.
    const pool = new Pool(this.url.origin, { allowH2: false, headersTimeout: 0, bodyTimeout: 0 });
    this.#pool = pool.compose(interceptors.decompress({ skipErrorResponses: false }));
  }

  send(
    { method = "GET", url = "/", headers }: IncomingMessage,
    { body, vendor }: { body: Buffer; vendor: Vendor },
    handler: Dispatcher.DispatchHandler,
  ): void {
    const request = {
      method,
      path: this.#pathOf(url, vendor),
      headers: this.#headersOf(headers, vendor),
      body: body.length > 0 ? body : undefined,
      reset: this.#dropsConnections || undefined,
    };
    this.#pool.dispatch(request, {
      ...handler,
      onResponseStart: (controller, status, received) => {
        this.#dropsConnections = received.server === "llama.cpp";
        handler.onResponseStart?.(controller, status, received);
      },
    });
  }

  /** The gateway's own key is kept from the client. A placeholder is left alone, unless it was refused. */
  secretIn(status: number): string | undefined {
    const key = this.#apiKey ?? "";
    const refused = (status === 401 || status === 403) && key.length >= MIN_SECRET_CHARS;
    return refused || isSecret(key) ? key : undefined;
  }

  /** The gateway's "/v1" stands for the base URL. Anthropic's base URLs are given without theirs. */
  #pathOf(url: string, vendor: Vendor): string {
    const base = this.url.pathname.replace(/\/+$/, "");
    const root = base.replace(/\/v1$/, "");
    const rest = url.replace(/^(\/v1)+(?=\/)/, "");
    if (rest === url) return root + url;
    return (vendor === "anthropic" ? `${root}/v1` : base) + rest;
  }

  #headersOf(given: IncomingHttpHeaders, vendor: Vendor): Headers {
    const { "content-length": _length, ...headers } = endToEnd(given);
    if (this.#callerKeys === "own")
      for (const name of foreignKeyHeaders(given, vendor)) delete headers[name];
    if (!this.#apiKey && this.#callerKeys !== "none") return headers;
    // The key goes where the caller put its own, since Azure and some proxies look only there.
    const used = KEY_HEADERS.filter((name) => name in headers);
    for (const name of used) delete headers[name];
    if (!this.#apiKey) return headers;
    for (const name of used.length > 0 ? used : [USUAL_KEY_HEADER[vendor]]) {
      headers[name] = name === "authorization" ? `Bearer ${this.#apiKey}` : this.#apiKey;
    }
    return headers;
  }
}
