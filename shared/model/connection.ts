import { type Dispatcher, errors } from "undici";
import { errorText } from "../text/strings.ts";
import { Clients } from "./clients.ts";
import { API_PATHS, CONVERSATION_HEADER, type Endpoint } from "./endpoint.ts";
import { httpError, ModelError } from "./errors.ts";
import { MAX_REPLY_BYTES, StreamEnds } from "./reply.ts";

export interface Post {
  readonly body: string | Buffer;
  readonly conversation: string;
  readonly stallMs: number;
  readonly signal: AbortSignal;
}

/** Receives a successful reply. If a method throws, the request fails with that error. */
export interface ReplyReader {
  start(contentType: string): void;
  /** Returns true when it needs no more. */
  read(chunk: Buffer): boolean;
}

/**
 * Kept-alive connections to one endpoint, through undici's lowest-level API.
 * Both loops send through this, so that neither wins or loses by its HTTP client.
 */
export class Connection {
  readonly streamEnds = new StreamEnds();
  readonly #clients: Clients;
  readonly #url: URL;
  readonly #path: string;
  readonly #apiKey: string | undefined;
  readonly #headers: string[];

  constructor({ baseUrl, apiKey, api = "chat" }: Endpoint) {
    this.#url = new URL(baseUrl);
    this.#path = `${this.#url.pathname.replace(/\/+$/, "")}${API_PATHS[api]}${this.#url.search}`;
    this.#clients = new Clients(this.#url.origin);
    this.#apiKey = apiKey;
    this.#headers = ["content-type", "application/json", "user-agent", "loop-bench"];
    if (apiKey) this.#headers.push("authorization", `Bearer ${apiKey}`);
  }

  /**
   * Rejects with a `ModelError`, or with the signal's reason. Either way the socket is closed.
   * Once it resolves, `body` is no longer read.
   */
  post({ body, conversation, stallMs, signal }: Post, reader: ReplyReader): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const client = this.#clients.take();
      let request: Dispatcher.DispatchController | undefined;
      let refusal: { status: number; headers: Record<string, string | string[] | undefined> };
      const refusalBody: Buffer[] = [];
      let bytes = 0;
      let settled = false;

      const settle = (): void => {
        settled = true;
        signal.removeEventListener("abort", onAbort);
      };
      const succeed = (): void => {
        settle();
        this.#clients.dropUnsent(client);
        resolve();
      };
      const fail = (error: unknown): void => {
        if (settled) return;
        settle();
        reject(error);
        request?.abort(new errors.RequestAbortedError());
      };
      const onAbort = (): void => fail(signal.reason);
      signal.addEventListener("abort", onAbort);

      const headers = [...this.#headers, CONVERSATION_HEADER, conversation];
      const timeouts = { headersTimeout: stallMs, bodyTimeout: stallMs };
      client.dispatch(
        { method: "POST", path: this.#path, headers, body, ...timeouts },
        {
          onRequestStart(controller) {
            request = controller;
            if (settled) controller.abort(new errors.RequestAbortedError());
          },
          onResponseStart(_controller, status, headers) {
            if (status >= 300) refusal = { status, headers };
            else if (status >= 200) reader.start(String(headers["content-type"] ?? ""));
          },
          onResponseData(controller, chunk) {
            bytes += chunk.length;
            try {
              if (bytes > MAX_REPLY_BYTES) throw tooLarge();
              if (refusal) refusalBody.push(chunk);
              else if (!settled && reader.read(chunk)) succeed();
            } catch (error) {
              fail(error);
              controller.abort(new errors.RequestAbortedError());
            }
          },
          onResponseEnd: () => {
            request = undefined; // The socket is sound, and serves the next request.
            if (!refusal) return succeed();
            const text = Buffer.concat(refusalBody).toString();
            fail(httpError(refusal.status, refusal.headers, text, this.#apiKey));
          },
          onResponseError: (_controller, error) => fail(this.#networkError(error, stallMs)),
        },
      );
    });
  }

  close(): Promise<void> {
    return this.#clients.destroy();
  }

  #networkError(error: Error, stallMs: number): ModelError {
    const stalled =
      error instanceof errors.HeadersTimeoutError || error instanceof errors.BodyTimeoutError;
    const why = stalled
      ? `sent nothing for ${stallMs / 1000} s.`
      : `could not be reached, or hung up (${errorText(error)}). Check the base URL and the server.`;
    const kind = error instanceof errors.InvalidArgumentError ? "refused" : "transient";
    return new ModelError(kind, `${this.#url.origin} ${why}`);
  }
}

function tooLarge(): ModelError {
  return new ModelError(
    "refused",
    `the reply is over the limit of ${MAX_REPLY_BYTES / 2 ** 20} MiB.`,
  );
}
