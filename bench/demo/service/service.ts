import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stop } from "../../../shared/agent/events.ts";
import type { DebateRequest, DebateResult } from "../../../shared/debate/debate.ts";
import { announce, type Verdict } from "../../../shared/debate/judge.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { checkCaller, Refusal } from "../../core/http.ts";
import { notify } from "../../core/terminal.ts";
import { eventReply, plainReply, type Reply, sendJson } from "./reply.ts";
import type { Order } from "./request.ts";
import { readOrder } from "./request.ts";

export interface ServiceSettings {
  /** 0 for any free one. */
  readonly port: number;
  /** The most debates in flight. */
  readonly maxLoad: number;
  readonly debate: (
    request: DebateRequest,
  ) => Promise<Pick<DebateResult, "stop" | "error"> & { turns: unknown; verdict?: Verdict | null }>;
}

/** Any other stop but "answer" is the model's doing, and gets 502. */
const ENDINGS: Partial<Record<Stop, { status: number; message: string }>> = {
  timeout: { status: 504, message: "The debate ran out of time." },
  max_cost: { status: 502, message: "The debate reached its cost cap." },
  aborted: { status: 503, message: "The service shut down before the debate ended." },
};
const RETRY_SOON = { "retry-after": "1" };
/** Debates that were cut short get this long to tell their clients so. */
const FAREWELL_MS = 1_000;

/** Debates over HTTP, on loopback. docs/commands.md describes the interface. */
export class DebateService {
  readonly #settings: ServiceSettings;
  /** Each debate in flight, until it has ended and its response is out. */
  readonly #running = new Map<AbortController, Promise<unknown>>();
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: unknown) => reject(response, error));
  });

  private constructor(settings: ServiceSettings) {
    this.#settings = settings;
  }

  static async start(settings: ServiceSettings): Promise<DebateService> {
    const service = new DebateService(settings);
    const address = { host: "127.0.0.1", port: settings.port, backlog: 8192 };
    await once(service.#server.listen(address), "listening");
    return service;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  get inFlight(): number {
    return this.#running.size;
  }

  /** Resolves when the debates that are now in flight have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  /** Stops accepting, and lets debates finish until `graceOver`. Gives the number cut short. */
  async close(graceOver: Promise<unknown>): Promise<number> {
    const closed = once(this.#server.close(), "close");
    await Promise.race([this.drained(), graceOver]);
    const cutShort = this.inFlight;
    for (const debate of this.#running.keys()) debate.abort();
    await Promise.race([this.drained(), sleep(FAREWELL_MS, undefined, { ref: false })]);
    this.#server.closeAllConnections();
    await closed;
    return cutShort;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkCaller(request, "service");
    const { maxLoad } = this.#settings;
    const path = request.url?.split("?", 1)[0];
    if (path === "/health") {
      checkMethod(request, "GET");
      this.#checkOpen();
      return sendJson(response, 200, { status: "ok", inFlight: this.inFlight, maxLoad });
    }
    if (path !== "/debate") {
      throw new Refusal(404, "not_found", "The service has POST /debate and GET /health.");
    }
    checkMethod(request, "POST");
    const order = await readOrder(request);
    this.#checkOpen();
    if (this.inFlight >= maxLoad) {
      const message = `The service is at its limit of ${maxLoad} in flight. Try again soon.`;
      throw new Refusal(503, "overloaded", message, RETRY_SOON);
    }
    if (!response.closed) this.#admit(order, response);
  }

  /** A connection that was kept alive can still bring a request after the port has closed. */
  #checkOpen(): void {
    if (this.#server.listening) return;
    const headers = { ...RETRY_SOON, connection: "close" };
    throw new Refusal(503, "shutting_down", "The service is shutting down.", headers);
  }

  #admit(order: Order, response: ServerResponse): void {
    const abort = new AbortController();
    const closed = new Promise((resolve) => response.once("close", resolve)).then(() => {
      if (!response.writableEnded) abort.abort();
    });
    const reply = order.stream ? eventReply(response) : plainReply(response);
    const ended = Promise.all([this.#hold(order, reply, abort.signal), closed]);
    this.#running.set(
      abort,
      ended.then(() => this.#running.delete(abort)),
    );
  }

  async #hold(order: Order, reply: Reply, signal: AbortSignal): Promise<void> {
    const { id = randomUUID(), casting = 0, motion, stream } = order;
    try {
      const request = { id, motion, casting, stream, signal, ...reply.listeners };
      const { error, ...result } = await this.#settings.debate(request);
      const { verdict } = result;
      if (verdict?.failure === "silent_side") {
        const failure = { code: verdict.failure, message: announce(verdict) };
        return reply.end(502, { id, ...result, error: failure });
      }
      if (result.stop === "answer") return reply.end(200, { id, ...result });
      const { status = 502, message = `The debate stopped with "${result.stop}".` } =
        ENDINGS[result.stop] ?? {};
      reply.end(status, { id, ...result, error: { code: result.stop, message: error ?? message } });
    } catch (error) {
      reply.end(500, bug(error));
    }
  }
}

function checkMethod({ method }: IncomingMessage, allow: string): void {
  if (method !== allow) throw new Refusal(405, "wrong_method", `Use ${allow} here.`, { allow });
}

function reject(response: ServerResponse, error: unknown): void {
  if (error instanceof Refusal) {
    const { status, code, message, headers } = error;
    sendJson(response, status, { error: { code, message } }, headers);
  } else sendJson(response, 500, bug(error));
}

/** One debate's bug must not end the others. */
function bug(error: unknown): object {
  notify(`loop-bench: a request failed: ${errorText(error)}`);
  return { error: { code: "internal", message: "The service failed. Its log has the cause." } };
}
