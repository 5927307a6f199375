// A real provider behind the gateway. Requests pass unchanged. A key never comes back in a reply.

import type { ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { type Dispatcher, Pool } from "undici";
import { NO_USAGE, type Usage } from "../../../shared/agent/usage.ts";
import { MAX_REPLY_BYTES } from "../../../shared/model/connection.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { MIN_SECRET_CHARS, withoutKey } from "../../../shared/text/secrets.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import { keepSecret } from "../../core/terminal.ts";
import type { Backend, Call } from "../call.ts";
import type { Playback } from "../playback.ts";
import { providerSideOf } from "../protocols/index.ts";
import { type Cap, Spending } from "./spending.ts";

export interface LiveSettings {
  /** Under a cap, each request must hold an output limit, without which no cap could be kept. */
  readonly endpoint: Endpoint;
  readonly cap: Cap;
  /** The file in which to keep the replies. */
  readonly record?: string;
  /** Where the endpoint has no key, the caller's Authorization header is passed on. */
  readonly passAuthorization?: boolean;
}

/** A response as the provider sent it, and what it says that the call used. */
export interface Heard extends Playback {
  readonly usage: Usage;
}

const PASSED_HEADERS = ["content-type", "retry-after", "retry-after-ms"];
/** Room for what a chat template adds to a short request. */
const TEMPLATE_TOKENS = 500;
const NOTHING_USED: Usage = { ...NO_USAGE, input: 0, output: 0 };

export class LiveProvider {
  readonly spending: Spending;
  readonly #url: URL;
  readonly #pool: Pool;
  readonly #apiKey: string | undefined;
  readonly #passAuthorization: boolean;
  readonly #capped: boolean;

  constructor({ endpoint, cap, passAuthorization = false }: LiveSettings) {
    this.spending = new Spending(cap);
    this.#url = new URL(`${endpoint.baseUrl.replace(/\/+$/, "")}/`);
    // The loop decides how long to wait. When it leaves, the request is aborted.
    this.#pool = new Pool(this.#url.origin, { allowH2: false, headersTimeout: 0, bodyTimeout: 0 });
    this.#apiKey = endpoint.apiKey;
    this.#passAuthorization = passAuthorization;
    this.#capped = (cap.maxTokens ?? cap.maxCost) !== undefined;
  }

  backend(onHeard?: (call: Call, heard: Heard) => void): Backend {
    return async (call, response) => {
      const { usageIn } = providerSideOf(call.protocol);
      const { max_completion_tokens, max_tokens, n: choices } = call.request;
      const output = (max_completion_tokens ?? max_tokens ?? 0) * (choices ?? 1);
      if (this.#capped && !output) {
        const remedy = "Set max_tokens or max_completion_tokens.";
        throw new Refusal(400, "no_output_limit", `A capped call needs an output limit. ${remedy}`);
      }
      // No tokenizer makes more tokens of a text than it has bytes.
      const settle = this.spending.reserve({ input: call.body.length + TEMPLATE_TOKENS, output });

      const upstream = await this.#send(call, response).catch((error: NodeJS.ErrnoException) => {
        if (/^(connect|getaddrinfo)$/.test(error.syscall ?? "")) settle(NOTHING_USED);
        const why = `${this.#url.origin} could not be reached, or hung up (${errorText(error)})`;
        throw new Refusal(502, "provider_unreachable", `${why}. Check the base URL and the server`);
      });
      const playback = await this.#relay(upstream, call, response);
      const usage = usageIn(playback);
      settle(playback.status >= 300 ? NOTHING_USED : usage);
      onHeard?.(call, { ...playback, usage });
      return { usage };
    };
  }

  #authorization({ req: caller }: ServerResponse): string | undefined {
    if (this.#apiKey) return `Bearer ${this.#apiKey}`;
    return this.#passAuthorization ? caller.headers.authorization : undefined;
  }

  #send({ body, protocol }: Call, response: ServerResponse): Promise<Dispatcher.ResponseData> {
    const left = new AbortController();
    response.once("close", () => left.abort());
    const authorization = this.#authorization(response);
    const headers = {
      "content-type": "application/json",
      "user-agent": "loop-bench",
      ...(authorization && { authorization }),
    };
    const { signal } = left;
    const path = this.#url.pathname + protocol.path.slice(1);
    return this.#pool.request({ method: "POST", path, headers, body, signal });
  }

  /** Passes the response on as it comes, in whole lines, so that a quoted key is never split. */
  async #relay(
    { statusCode: status, headers: received, body }: Dispatcher.ResponseData,
    { receivedAt }: Call,
    response: ServerResponse,
  ): Promise<Playback> {
    const headers = Object.fromEntries(
      PASSED_HEADERS.flatMap((name) => (received[name] ? [[name, String(received[name])]] : [])),
    );
    const key = this.#authorization(response)?.split(" ").at(-1) ?? "";
    keepSecret(key); // A recording holds requests too, and joins the pieces of a streamed reply.
    const secret = status >= 300 || key.length >= MIN_SECRET_CHARS ? key : undefined;
    const writes: { atMs: number; text: string }[] = [];
    const pass = (lines: string): void => {
      const text = withoutKey(lines, secret);
      writes.push({ atMs: Math.round(performance.now() - receivedAt), text });
      response.write(text);
    };

    response.writeHead(status, headers);
    const utf8 = new StringDecoder();
    let pending = "";
    let bytes = 0;
    try {
      for await (const chunk of body) {
        const text = utf8.write(chunk);
        const lineEnd = text.lastIndexOf("\n") + 1;
        if (lineEnd > 0) pass(pending + text.slice(0, lineEnd));
        pending = lineEnd > 0 ? text.slice(lineEnd) : pending + text;
        bytes += chunk.length;
        if (bytes > MAX_REPLY_BYTES) break; // The loop has enough by now to refuse the reply.
      }
    } catch {
      response.destroy();
      return { status, headers, writes, broken: true };
    }
    if (pending) pass(pending);
    response.end();
    return { status, headers, writes };
  }
}
