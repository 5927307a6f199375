import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../core/http.ts";
import { sendJson } from "../../runner/service/reply.ts";
import { readOrder } from "../../runner/service/request.ts";
import { JobService, type ServiceJob } from "../../runner/service/service.ts";

export interface ServiceSettings {
  /** The port 0 stands for any free one. */
  readonly port: number;
  /** The most debates in flight. */
  readonly maxLoad: number;
  readonly debate: ServiceJob;
}

const RETRY_SOON = { "retry-after": "1" };
/** Debates that were cut short get this long to tell their clients so. */
const FAREWELL_MS = 1_000;

/** Adds routes, a limit on the load and an orderly shutdown. docs/commands.md describes the interface. */
export class DebateService extends JobService {
  readonly #maxLoad: number;

  private constructor({ debate, maxLoad }: ServiceSettings) {
    super(debate);
    this.#maxLoad = maxLoad;
  }

  static start(settings: ServiceSettings): Promise<DebateService> {
    return new DebateService(settings).listen(settings.port);
  }

  get inFlight(): number {
    return this.running.size;
  }

  /** Stops accepting, and lets debates finish until `graceOver`. Gives the number cut short. */
  async close(graceOver: Promise<unknown>): Promise<number> {
    const closed = once(this.server.close(), "close");
    await Promise.race([this.drained(), graceOver]);
    const cutShort = this.inFlight;
    for (const debate of this.running.keys()) debate.abort();
    await Promise.race([this.drained(), sleep(FAREWELL_MS, undefined, { ref: false })]);
    this.server.closeAllConnections();
    await closed;
    return cutShort;
  }

  protected override async route(
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const maxLoad = this.#maxLoad;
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
    this.admit(order, response);
  }

  /** A connection that was kept alive can still bring a request after the port has closed. */
  #checkOpen(): void {
    if (this.server.listening) return;
    const headers = { ...RETRY_SOON, connection: "close" };
    throw new Refusal(503, "shutting_down", "The service is shutting down.", headers);
  }
}

function checkMethod({ method }: IncomingMessage, allow: string): void {
  if (method !== allow) throw new Refusal(405, "wrong_method", `Use ${allow} here.`, { allow });
}
