import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { errorText } from "../../shared/text/strings.ts";
import { checkCaller, Refusal, readBody } from "../core/http.ts";
import type { Backend, Served } from "./call.ts";
import { Ledger } from "./ledger.ts";
import { JSON_HEADERS } from "./playback.ts";
import { PromptReader } from "./prompt.ts";
import { DEFAULT_PROTOCOL, protocolAt, routesOf } from "./protocols/index.ts";

export interface GatewayOptions {
  /** By default, the gateway takes any free port. */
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
    checkCaller(incoming, "gateway");
    const protocol = incoming.method === "POST" && protocolAt(incoming.url);
    if (!protocol) return this.#servePage(incoming, response);
    const body = await readBody(incoming, MAX_REQUEST_BYTES, "request_too_large");
    const { request, showsReasoning = false } = protocol.readRequest(body);
    const { tokenizer } = this.#prompts;
    const prompt = this.#prompts.read(request, protocol.vendor);
    const conversation = String(incoming.headers[CONVERSATION_HEADER] ?? "unnamed");
    const entry = this.ledger.open(conversation, prompt);
    const { number, attempt } = entry;
    const served = await this.#backend(
      {
        conversation,
        number,
        attempt,
        body,
        protocol,
        request,
        showsReasoning,
        prompt,
        tokenizer,
        receivedAt,
      },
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
      throw new Refusal(404, "not_found", `The gateway serves ${routesOf()}.`);
    }
    const body = JSON.stringify(page());
    response.writeHead(200, JSON_HEADERS).end(body);
  }
}

function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const refusal = refusalFor(error);
  const protocol = protocolAt(response.req.url) ?? DEFAULT_PROTOCOL;
  response.writeHead(refusal.status, JSON_HEADERS).end(protocol.writeError(refusal));
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  // Only a request's JSON is walked by recursion. Measuring its depth first would slow every call.
  if (error instanceof RangeError) {
    return new Refusal(400, "invalid_request", "The body is nested too deeply.");
  }
  return new Refusal(500, "gateway_error", errorText(error));
}

/** Node's own answer to what it cannot parse has no body. */
function refuseBrokenHttp({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  if (!socket.writable || !code?.startsWith("HPE_")) return void socket.destroy();
  const refusal =
    code === "HPE_HEADER_OVERFLOW"
      ? new Refusal(431, "request_too_large", "The headers are too long.")
      : new Refusal(400, "invalid_http", "The request is not HTTP/1.1.");
  const { status } = refusal;
  const body = DEFAULT_PROTOCOL.writeError(refusal);
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "connection: close",
    "content-type: application/json",
    `content-length: ${body.length}`,
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${body}`);
}
