import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { checkCaller, type Refusal, readBody } from "../core/http.ts";
import { keepCallerSecret } from "../core/terminal.ts";
import { type Exposure, tokenCheck } from "./access.ts";
import { type Arrival, type Backend, Call, type PassOn, type Served } from "./call.ts";
import { Ledger, runOf, UNNAMED } from "./ledger.ts";
import { JSON_HEADERS } from "./playback.ts";
import type { Plays } from "./plays.ts";
import { PromptReader } from "./prompt.ts";
import { createProtocols, type Route, routeOf } from "./protocols/index.ts";
import { notServed, refuse, refuseBrokenHttp } from "./refusals.ts";
import type { Rehearsal } from "./rehearsal.ts";
import { jsonOf } from "./request.ts";
import { keysIn } from "./vendors.ts";

export interface GatewayOptions {
  /** By default, the gateway takes any free port. */
  readonly port?: number;
  /** Without it, the gateway listens on loopback. */
  readonly exposure?: Exposure;
  /** The JSON that a GET of each path gives. These requests are not counted. */
  readonly pages?: ReadonlyMap<string, () => unknown>;
  /** Is told how each request ended. The gateway then keeps no ledger of prompts. */
  readonly meter?: (outcome: Outcome) => void;
  /** Answers every path that is not a model's. Without it, those are refused. */
  readonly passOn?: PassOn;
  /** Answers those paths from a recording, where there is no `passOn`. */
  readonly outside?: PassOn;
}

/** What the gateway has for one trial. */
export interface Trial extends Pick<GatewayOptions, "outside"> {
  readonly ledger?: Ledger;
  readonly rehearsal?: Rehearsal;
  /** It is set where conversations are played. */
  readonly plays?: Plays;
}

/** How a request ended, whether it was answered, refused or cut off. */
export interface Outcome extends Served {
  /** Counts from 1, in the order of arrival. */
  readonly number: number;
  /** The method and the path, without the query. */
  readonly path: string;
  readonly isModelCall: boolean;
  /** It is null if no response was begun. */
  readonly status: number | null;
  readonly latencyMs: number;
}

export const SERVER_OPTIONS = { keepAliveTimeout: 600_000 };
export const LISTENING = { host: "127.0.0.1", backlog: 8192 };

const MAX_REQUEST_BYTES = 16 * 2 ** 20;
/** No provider takes a larger model call. */
const MAX_FORWARDED_BYTES = 64 * 2 ** 20;
const NO_BODY = Buffer.alloc(0);

/** A gateway with a meter may run for days, so it remembers fewer prompts than one for a benchmark. */
const METERING_TOKENS = 4_000_000;

/** An HTTP server that stands for a provider, and keeps a ledger of all that passes. */
export class Gateway {
  ledger = new Ledger();
  onServed: ((served: Served) => void) | undefined;
  #backend: Backend;
  #reader: PromptReader | undefined;
  #trial: Trial;
  #requests = 0;
  #closing = false;
  readonly #options: GatewayOptions;
  readonly #checkCaller: (request: IncomingMessage) => void;
  readonly #protocols = createProtocols();
  /** The requests of which the meter has yet to be told. */
  readonly #open = new Set<Promise<unknown>>();
  readonly #server = createServer(SERVER_OPTIONS, (request, response) => {
    const handled = this.serve(request, response);
    if (!this.#options.meter) return;
    this.#open.add(handled);
    void handled.then(() => this.#open.delete(handled));
  });

  private constructor(backend: Backend, options: GatewayOptions) {
    this.#backend = backend;
    this.#options = options;
    this.#trial = options;
    if (options.exposure && options.passOn)
      throw new Error("a gateway that forwards stays on loopback");
    this.#checkCaller = options.exposure
      ? tokenCheck(options.exposure.token)
      : (request) => checkCaller(request, "gateway");
    this.#forgetPrompts();
    this.#server.on("clientError", (error, socket) => {
      const refusal = refuseBrokenHttp(socket, this.#protocols[0], error);
      if (!refusal) return;
      const about = { number: ++this.#requests, path: "no path", isModelCall: false, latencyMs: 0 };
      options.meter?.({
        ...about,
        status: refusal.status,
        usage: NO_USAGE,
        failure: refusal.message,
      });
    });
  }

  static async start(backend: Backend, options: GatewayOptions = {}): Promise<Gateway> {
    const gateway = new Gateway(backend, options);
    const { port = 0, exposure } = options;
    await once(
      gateway.#server.listen({ ...LISTENING, host: exposure?.host ?? LISTENING.host, port }),
      "listening",
    );
    return gateway;
  }

  get baseUrl(): string {
    const { address, family, port } = this.#server.address() as AddressInfo;
    return `http://${family === "IPv6" ? `[${address}]` : address}:${port}/v1`;
  }

  /** Starts afresh. Prompts are forgotten too, or the loop that goes second would be served faster. */
  reset(backend: Backend, trial: Trial = {}): void {
    this.#backend = backend;
    this.#trial = trial;
    this.ledger = trial.ledger ?? new Ledger();
    this.#forgetPrompts();
  }

  /** A first call should not wait for the tokenizer to load, and forwarding needs none. */
  #forgetPrompts(): void {
    this.#reader = this.#options.passOn ? undefined : this.#newReader();
  }

  async close(): Promise<void> {
    this.#closing = true;
    const closed = once(this.#server.close(), "close");
    this.#server.closeAllConnections();
    await Promise.all([closed, ...this.#open]);
  }

  #newReader(): PromptReader {
    return new PromptReader(this.#options.meter && METERING_TOKENS);
  }

  readonly #prompts = (): PromptReader => {
    this.#reader ??= this.#newReader();
    return this.#reader;
  };

  /** Answers a request, and gives the refusal if there was one. `outside` is the address that it was meant for, if not the gateway's. */
  async serve(
    incoming: IncomingMessage,
    response: ServerResponse,
    outside?: URL,
  ): Promise<Refusal | undefined> {
    const receivedAt = performance.now();
    const { method, url = "", headers } = incoming;
    const { pages, meter } = this.#options;
    const [path = ""] = url.split("?", 1);
    if (path === "/favicon.ico" && !outside) return void response.writeHead(204).end(); // Beside the ledger.
    const route = routeOf(this.#protocols, { method, path: outside ? "" : path, headers });
    const page = method === "GET" && !outside && pages?.get(path);
    const number = page ? 0 : ++this.#requests;
    let served: Served;
    let refusal: Refusal | undefined;
    try {
      if (!outside) this.#checkCaller(incoming);
      if (page) return void response.writeHead(200, JSON_HEADERS).end(JSON.stringify(page()));
      if (meter) for (const key of keysIn(headers)) keepCallerSecret(key);
      served = await this.#readAndServe(incoming, response, {
        route,
        number,
        receivedAt,
        url: outside,
      });
    } catch (error) {
      refusal = refuse(response, route.protocol, error);
      served = { usage: NO_USAGE, failure: refusal.message };
      this.ledger.refused = `${method} ${path}: ${served.failure}`;
    }
    meter?.({
      ...served,
      number: number || ++this.#requests,
      path: `${method} ${path}`,
      ...(this.#closing &&
        served.failure && { failure: "The gateway was stopped while the call was open." }),
      // Another path can make a model write too, as /responses/compact does.
      isModelCall: route.kind === "model" || Boolean(served.usage.output),
      status: response.headersSent ? response.statusCode : null,
      latencyMs: performance.now() - receivedAt,
    });
    return refusal;
  }

  /** It is not async, since a suspended function would hold a rehearsed call's body while the reply is under way. */
  #readAndServe(
    incoming: IncomingMessage,
    response: ServerResponse,
    {
      route,
      number,
      receivedAt,
      url,
    }: { route: Route; number: number } & Pick<Arrival, "receivedAt" | "url">,
  ): Promise<Served> {
    const { passOn } = this.#options;
    const limit = passOn ? MAX_FORWARDED_BYTES : MAX_REQUEST_BYTES;
    return readBody(incoming, limit, "request_too_large").then((body) => {
      const arrival = { body, protocol: route.protocol, receivedAt, url };
      if (route.kind !== "model")
        return passOn?.(arrival, response) ?? this.#serveOther(arrival, route, response);
      const key = incoming.headers[CONVERSATION_HEADER]?.toString();
      return this.#serveCall(this.#callOf(arrival, key), response, { number, key });
    });
  }

  async #serveCall(
    call: Call,
    response: ServerResponse,
    { number, key }: { number: number; key: string | undefined },
  ): Promise<Served> {
    if (this.#options.meter) {
      call.number = number;
      return this.#backend(call, response);
    }
    const { ledger } = this;
    const { cue } = call;
    if (!cue) ledger.settle(); // This call must meet the cache as all earlier ones left it.
    const signature = cue?.signature ?? call.prompt;
    const seated = this.#trial.plays?.seat(call, key);
    const entry = ledger.open(call.conversation, signature);
    if (cue) ledger.defer(() => Object.assign(entry, { prompt: call.prompt }));
    call.number = entry.number;
    call.attempt = entry.attempt;
    const served = await this.#backend(call, response).catch((error: unknown) => {
      seated?.({ usage: NO_USAGE });
      throw error;
    });
    seated?.(served);
    entry.usage = served.usage;
    entry.model = (cue?.read ?? call).request.model;
    entry.longWriteTokens = served.longWriteTokens;
    entry.closes = served.closes;
    entry.unmatched = served.unmatched;
    entry.plannedMs = served.plannedMs;
    entry.served = { start: call.receivedAt, end: performance.now() };
    entry.isLate = call.place?.call?.late;
    entry.answered = response.writableEnded && response.statusCode < 300 && !served.failure;
    this.onServed?.(served);
    return served;
  }

  #callOf(arrival: Arrival, key: string | undefined): Call {
    const { rehearsal, plays } = this.#trial;
    const conversation = key ?? UNNAMED;
    if (!rehearsal) return new Call(arrival, conversation, this.#prompts);
    const run = key === undefined ? "" : runOf(key);
    const found = rehearsal.find(arrival, run);
    const { place } = found?.answer ?? {};
    // Two conversations may begin with the same request.
    const cue = !place || plays?.expects(place, key) ? found : undefined;
    const prompts = this.#prompts();
    const call = new Call(
      cue ? { ...arrival, body: NO_BODY } : arrival,
      conversation,
      () => prompts,
    );
    return Object.assign(call, {
      run,
      rehearsal,
      cue,
      place: cue && place,
      later: this.ledger.defer,
    });
  }

  #serveOther(
    arrival: Arrival,
    { kind, protocol }: Route,
    response: ServerResponse,
  ): Served | Promise<Served> {
    if (kind !== "counting") {
      if (!this.#trial.outside) throw notServed(arrival);
      return this.#trial.outside(arrival, response);
    }
    const { defaults, reply } = protocol.counting ?? {};
    const { request } = protocol.readRequest({ ...defaults, ...(jsonOf(arrival.body) as object) });
    const { tokenCount } = this.#prompts().read(request, protocol.vendor, protocol.path);
    response
      .writeHead(200, JSON_HEADERS)
      .end(JSON.stringify({ ...reply, input_tokens: tokenCount }));
    return { usage: NO_USAGE };
  }
}
