// Offers one job over HTTP, on loopback. The load suite measures this service, and `serve` builds on it.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Stop } from "../../../shared/agent/events.ts";
import type { DebateRequest, DebateResult } from "../../../shared/debate/debate.ts";
import { announce, type Verdict } from "../../../shared/debate/judge.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { checkCaller, Refusal } from "../../core/http.ts";
import { notify } from "../../core/terminal.ts";
import { eventReply, plainReply, type Reply, sendJson } from "./reply.ts";
import type { Order } from "./request.ts";
import { readOrder } from "./request.ts";

/** Runs the job of one request. A request has the form of a debate's, whatever the work is. */
export type ServiceJob = (
  request: DebateRequest,
) => Promise<Pick<DebateResult, "stop" | "error"> & { turns: unknown; verdict?: Verdict | null }>;

/** Any other stop but "answer" is the model's doing, and gets 502. */
const ENDINGS: Partial<Record<Stop, { status: number; message: string }>> = {
  timeout: { status: 504, message: "The debate ran out of time." },
  max_cost: { status: 502, message: "The debate reached its cost cap." },
  aborted: { status: 503, message: "The service shut down before the debate ended." },
};

export class JobService {
  readonly #job: ServiceJob;
  /** Each job in flight, until it has ended and its response is out. */
  protected readonly running = new Map<AbortController, Promise<unknown>>();
  protected readonly server = createServer((request, response) => {
    this.#serve(request, response).catch((error: unknown) => reject(response, error));
  });

  constructor(job: ServiceJob) {
    this.#job = job;
  }

  /** The port 0 stands for any free one. */
  async listen(port: number): Promise<this> {
    await once(this.server.listen({ host: "127.0.0.1", port, backlog: 8192 }), "listening");
    return this;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Resolves when the jobs that are now in flight have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.running.values());
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkCaller(request, "service");
    await this.route(request, response);
  }

  /** Takes every request for a job. A `Refusal` that is thrown here goes to the client. */
  protected async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.admit(await readOrder(request), response);
  }

  protected admit(order: Order, response: ServerResponse): void {
    if (response.closed) return;
    const abort = new AbortController();
    const closed = new Promise((resolve) => response.once("close", resolve)).then(() => {
      if (!response.writableEnded) abort.abort();
    });
    const reply = order.stream ? eventReply(response) : plainReply(response);
    const ended = Promise.all([this.#hold(order, reply, abort.signal), closed]);
    this.running.set(
      abort,
      ended.then(() => this.running.delete(abort)),
    );
  }

  async #hold(order: Order, reply: Reply, signal: AbortSignal): Promise<void> {
    const { id = randomUUID(), casting = 0, motion, stream } = order;
    try {
      const request = { id, motion, casting, stream, signal, ...reply.listeners };
      const { error, ...result } = await this.#job(request);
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

function reject(response: ServerResponse, error: unknown): void {
  if (error instanceof Refusal) {
    const { status, code, message, headers } = error;
    sendJson(response, status, { error: { code, message } }, headers);
  } else sendJson(response, 500, bug(error));
}

/** One job's bug must not end the others. */
function bug(error: unknown): object {
  notify(`loop-bench: a request failed: ${errorText(error)}`);
  return { error: { code: "internal", message: "The service failed. Its log has the cause." } };
}
