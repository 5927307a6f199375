// The one port through which an agent reaches anything but loopback. It is the agent's base URL and
// its proxy. Model calls go to the gateway, allowed requests go on, and all others are
// answered from the recording, or refused.

import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { Refusal } from "../../core/http.ts";
import { UNKNOWN_HOST } from "../refusals.ts";
import { LISTENING, SERVER_OPTIONS } from "../server.ts";
import type { Authority } from "./authority.ts";
import { GATEWAY_STAND_IN, type Hosts, isLoopback, targetOf, USUAL_PROVIDERS } from "./hosts.ts";

/** Something that the agent tried and was refused. */
export type Breach =
  | { readonly kind: "host"; readonly host: string }
  /** The connection ended before a request came, as when a client trusts only its own certificates. */
  | { readonly kind: "handshake"; readonly host: string }
  | {
      readonly kind: "gateway";
      readonly request: string;
      readonly refusal: Pick<Refusal, "code" | "message">;
    };

export interface SealOptions {
  readonly hosts: Hosts;
  readonly authority: Authority;
  /** Answers a request for the gateway, and gives the refusal if there was one. */
  serve(
    request: IncomingMessage,
    response: ServerResponse,
    outside?: URL,
  ): Promise<Refusal | undefined>;
  onBreach(breach: Breach): void;
}

/** A real model refuses a prompt that is too long as well, and a client may leave when it likes. */
const NO_BREACH = ["context_length_exceeded", "bad_request", "client_left"];
const TLS_HANDSHAKE = 0x16;
/** The client of a database may wait for the server to speak first, which the seal never does. */
const SILENCE_MS = 5_000;

export class Seal {
  readonly #options: SealOptions;
  readonly #server = createServer(SERVER_OPTIONS, (request, response) => {
    void this.#answer(request, response);
  });
  readonly #sockets = new Set<Socket>();
  /** Where each connection that came by CONNECT was meant to go. */
  readonly #origins = new WeakMap<Socket, URL>();
  /** A client may open a spare connection to a host, and never use it. */
  readonly #askedHosts = new Set<string>();
  #port = 0;
  #passage: Promise<Server> | undefined;

  constructor(options: SealOptions) {
    this.#options = options;
    this.#server.on("connection", (socket) => {
      this.#sockets.add(socket.once("close", () => this.#sockets.delete(socket)));
    });
    this.#server.on("connect", (request, socket: Socket, head) => {
      socket.on("error", () => {});
      this.#connect(request, socket, head).catch(() => socket.destroy());
    });
  }

  /** Gives the port. */
  async listen(port = 0): Promise<number> {
    await once(this.#server.listen({ ...LISTENING, port }), "listening");
    this.#port = (this.#server.address() as AddressInfo).port;
    return this.#port;
  }

  async close(): Promise<void> {
    this.#server.close();
    const closed = (socket: Socket): Promise<unknown> =>
      new Promise((resolve) => socket.once("close", resolve).destroy());
    await Promise.all([...this.#sockets].map(closed));
  }

  async #connect(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    const origin = new URL(`http://${request.url}`);
    const [host, port] = targetOf(origin);
    const { hosts, authority, onBreach } = this.#options;
    // A hook's client does not know of the seal, and so expects no answer to the hook's CONNECT.
    const isHooked = "silent" in request.headers;
    if (!isHooked && hosts.isDirect(origin)) return this.#pass("connect", request, socket, head);
    if (!isHooked) socket.write("HTTP/1.1 200 OK\r\n\r\n");

    let isTls = false;
    const silence = setTimeout(() => socket.destroy(), SILENCE_MS);
    socket
      .once("end", () => socket.destroy())
      .once("close", () => {
        clearTimeout(silence);
        if (this.#askedHosts.has(host) || hosts.ruleFor(origin) === "block") return;
        onBreach({ kind: isTls ? "handshake" : "host", host });
      });
    socket.unshift(head);
    await once(socket, "readable");
    clearTimeout(silence);
    const first: Buffer = socket.read();
    socket.unshift(first);
    isTls = first[0] === TLS_HANDSHAKE;
    if (!isTls && !/^[A-Z]+ \S+ HTTP/.test(first.toString("latin1"))) return void socket.destroy();
    const secureContext = isTls ? await authority.contextFor(host) : undefined;
    const inner = secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket;
    this.#origins.set(inner, new URL(`${isTls ? "https" : "http"}://${origin.hostname}:${port}`));
    this.#server.emit("connection", inner);
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { hosts } = this.#options;
    const path = request.url ?? "";
    const origin = this.#origins.get(request.socket)?.origin ?? "";
    const url = URL.parse(path.startsWith("/") ? origin + path : path);
    if (!url) return this.#toGateway(request, response);

    const [host, port] = targetOf(url);
    this.#askedHosts.add(host);
    const rule = hosts.ruleFor(url);
    const isOwn =
      url.origin === GATEWAY_STAND_IN ||
      (isLoopback(host) && Number(port) === this.#port) ||
      (!rule && USUAL_PROVIDERS.includes(host));
    const own = isOwn ? url.pathname + url.search : hosts.modelPathOf(url, request);
    if (own) {
      request.url = own;
      request.headers.host = LISTENING.host;
      return this.#toGateway(request, response);
    }
    if (rule === "allow") {
      request.url = url.href;
      return this.#pass("request", request, response);
    }
    if (rule !== "block") return this.#toGateway(request, response, url);
    // Clients do not retry this status, and a retry would be timed as the agent's own work.
    response.writeHead(403).end(`loop-bench refused this request, since its host is blocked.\n`);
  }

  async #toGateway(
    request: IncomingMessage,
    response: ServerResponse,
    outside?: URL,
  ): Promise<void> {
    const refusal = await this.#options.serve(request, response, outside);
    if (!refusal || NO_BREACH.includes(refusal.code)) return;
    const { code, message } = refusal;
    const host = outside && targetOf(outside)[0];
    if (host && code === UNKNOWN_HOST) return this.#options.onBreach({ kind: "host", host });
    // An outside address may hold a user's text.
    const line = `${request.method} ${outside ? outside.host : request.url?.split("?", 1)}`;
    this.#options.onBreach({ kind: "gateway", request: line, refusal: { code, message } });
  }

  async #pass(event: "connect" | "request", ...args: unknown[]): Promise<void> {
    this.#passage ??= import("./passage.ts").then(({ openPassage }) => openPassage());
    (await this.#passage).emit(event, ...args);
  }
}
