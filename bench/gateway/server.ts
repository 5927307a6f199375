import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import type { Usage } from "../../shared/agent/usage.ts";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { errorText } from "../../shared/text/strings.ts";
import { anthropicError } from "./anthropic-reply.ts";
import { parseAnthropicRequest } from "./anthropic-request.ts";
import { Ledger } from "./ledger.ts";
import { JSON_HEADERS } from "./playback.ts";
import { type Prompt, PromptReader } from "./prompt.ts";
import { type ChatRequest, parseRequest, Refusal } from "./request.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** A request, known by its conversation, its call number and its attempt. */
export interface Call {
  readonly conversation: string;
  readonly number: number;
  readonly attempt: number;
  readonly body: Buffer;
  readonly request: ChatRequest;
  readonly prompt: Prompt;
  readonly tokenizer: Tokenizer;
  readonly receivedAt: number;
}

export interface Served {
  readonly usage: Usage;
  /** How long after its planned time the reply left. Absent where no time was planned. */
  readonly latenessMs?: number;
  /** How long the reply was planned to take. */
  readonly plannedMs?: number;
  /** A recording of conversations was played, and the call had no place in it. */
  readonly unmatched?: boolean;
}

/** What answers behind the gateway. It may throw a `Refusal` before it starts to respond. */
export type Backend = (call: Call, response: ServerResponse) => Promise<Served>;

export interface GatewayOptions {
  /** By default, any free one. */
  readonly port?: number;
  /** The JSON that a GET of each path gives. */
  readonly pages?: ReadonlyMap<string, () => unknown>;
  readonly ledger?: Ledger;
}

const MAX_REQUEST_BYTES = 16 * 2 ** 20;

/** An HTTP server on loopback that stands for a provider, and keeps a ledger of all that passes. */
export class Gateway {
  ledger: Ledger;
  onServed: ((served: Served) => void) | undefined;
  #backend: Backend;
  #prompts = new PromptReader();
  readonly #pages: GatewayOptions["pages"];
  readonly #server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    this.#serve(request, response).catch((error: unknown) => refuse(response, error));
  });

  private constructor(backend: Backend, { pages, ledger = new Ledger() }: GatewayOptions) {
    this.#backend = backend;
    this.#pages = pages;
    this.ledger = ledger;
    this.#server.on("clientError", refuseBrokenHttp);
  }

  static async start(backend: Backend, options: GatewayOptions = {}): Promise<Gateway> {
    const gateway = new Gateway(backend, options);
    const { port = 0 } = options;
    await once(gateway.#server.listen({ host: "127.0.0.1", port, backlog: 8192 }), "listening");
    return gateway;
  }

  get baseUrl(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  /** Starts afresh. Prompts are forgotten too, or the loop that goes second would be served faster. */
  reset(backend: Backend): void {
    this.#backend = backend;
    this.ledger = new Ledger();
    this.forgetPrompts();
  }

  forgetPrompts(): void {
    this.#prompts = new PromptReader();
  }

  async close(): Promise<void> {
    const closed = once(this.#server.close(), "close");
    this.#server.closeAllConnections();
    await closed;
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const receivedAt = performance.now();
    checkCaller(incoming);
    const parse = parserFor(incoming);
    if (!parse) return this.#servePage(incoming, response);
    const body = await readBody(incoming);
    const request = parse(body);
    const { tokenizer } = this.#prompts;
    const prompt = this.#prompts.read(request);
    const conversation = String(incoming.headers[CONVERSATION_HEADER] ?? "unnamed");
    const entry = this.ledger.open(conversation, prompt);
    const { number, attempt } = entry;
    const served = await this.#backend(
      { conversation, number, attempt, body, request, prompt, tokenizer, receivedAt },
      response,
    );
    entry.usage = served.usage;
    entry.unmatched = served.unmatched;
    entry.plannedMs = served.plannedMs;
    entry.servedMs = performance.now() - receivedAt;
    this.onServed?.(served);
  }

  #servePage({ method, url = "" }: IncomingMessage, response: ServerResponse): void {
    const page = method === "GET" && this.#pages?.get(url);
    if (!page) {
      const served = "POST /v1/chat/completions and POST /v1/messages";
      throw new Refusal(404, "not_found", `The gateway serves ${served}.`);
    }
    const body = JSON.stringify(page());
    response.writeHead(200, JSON_HEADERS).end(body);
  }
}

function parserFor({ method, url = "" }: IncomingMessage): typeof parseRequest | undefined {
  if (method !== "POST") return undefined;
  if (url === "/v1/chat/completions") return parseRequest;
  return /^\/v1\/messages(\?|$)/.test(url) ? parseAnthropicRequest : undefined;
}

function checkCaller({ headers }: IncomingMessage): void {
  // A web page can reach loopback too, and the gateway may hold a key.
  if (headers.origin || !/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? "")) {
    throw new Refusal(
      403,
      "forbidden",
      "The gateway serves programs on this machine, not web pages.",
    );
  }
}

function readBody(incoming: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on("error", reject);
    incoming.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_REQUEST_BYTES) chunks.push(chunk);
      else
        reject(
          new Refusal(
            413,
            "request_too_large",
            `The body is over ${MAX_REQUEST_BYTES / 2 ** 20} MiB.`,
          ),
        );
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks)));
  });
}

function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const { status, code, message, body } = refusalFor(error);
  const isAnthropic = response.req.url?.includes("/v1/messages");
  response
    .writeHead(status, JSON_HEADERS)
    .end(isAnthropic ? JSON.stringify(anthropicError(status, code, message)) : body);
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  // Only a request's JSON is walked by recursion. Measuring its depth first would slow every call.
  if (error instanceof RangeError && error.message.includes("call stack")) {
    return new Refusal(400, "invalid_request", "The body is nested too deeply.");
  }
  return new Refusal(500, "gateway_error", errorText(error));
}

/** Node's own answer to what it cannot parse has no body. */
function refuseBrokenHttp({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  if (!socket.writable || !code?.startsWith("HPE_")) return void socket.destroy();
  const { status, body } =
    code === "HPE_HEADER_OVERFLOW"
      ? new Refusal(431, "request_too_large", "The headers are too long.")
      : new Refusal(400, "invalid_http", "The request is not HTTP/1.1.");
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "connection: close",
    "content-type: application/json",
    `content-length: ${body.length}`,
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${body}`);
}
