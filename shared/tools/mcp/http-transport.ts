import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
  ProtocolErrorCode,
  STDIO_DEFAULT_MAX_BUFFER_SIZE,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { ServerTrouble } from "./failure.ts";
import type { HttpTarget } from "./target.ts";

/** For both transports. */
export const MAX_REPLY_BYTES = STDIO_DEFAULT_MAX_BUFFER_SIZE;
const MAX_REPLY = `${MAX_REPLY_BYTES / 2 ** 20} MiB`;
const GOODBYE_MS = 1_000;

/**
 * The SDK's transport, with three gaps closed: a cancelled request gives up its socket, a stream
 * that ends with no result fails its request at once, and a reply has a largest size.
 */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #unanswered = new Map<unknown, AbortController>();

  constructor({ url, key, bailian }: HttpTarget) {
    super(new URL(url), {
      fetch: boundedFetch,
      requestInit: {
        headers: key ? { authorization: `Bearer ${key}` } : {},
        ...(bailian && { redirect: "manual" }),
      },
      redirectPolicy: "same-origin",
    });
    // The client chains its own handler after this one.
    this.onmessage = (message) => {
      if (isJSONRPCResponse(message)) this.#unanswered.delete(message.id);
    };
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
      this.#unanswered.get(message.params?.requestId)?.abort();
      this.#unanswered.delete(message.params?.requestId);
    }
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    const { id } = message;
    const controller = new AbortController();
    if (!options?.requestSignal) this.#unanswered.set(id, controller);
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.();
      // The client ignores a second response, so this does nothing where a result has come.
      const text = `the reply broke off, or was over ${MAX_REPLY}`;
      const error = { code: ProtocolErrorCode.InternalError, message: text };
      this.onmessage?.({ jsonrpc: "2.0", id, error });
    };
    try {
      const requestSignal = options?.requestSignal ?? controller.signal;
      await super.send(message, { ...options, requestSignal, onRequestStreamEnd });
    } catch (error) {
      this.#unanswered.delete(id);
      throw error;
    }
  }

  /** Tells the server that it may forget the session. One that does not listen is not waited for. */
  override async close(): Promise<void> {
    const { promise: tooLate, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, GOODBYE_MS);
    await Promise.race([this.terminateSession().catch(() => {}), tooLate]);
    clearTimeout(timer);
    await super.close();
  }
}

export function oversizedReply(): ServerTrouble {
  return new ServerTrouble(`sent a reply of over ${MAX_REPLY}`, "Ask it for less.");
}

async function boundedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!response.body) return response;
  let bytes = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw oversizedReply();
      controller.enqueue(chunk);
    },
  });
  const { status, headers } = response;
  return new Response(response.body.pipeThrough(meter), { status, headers });
}
