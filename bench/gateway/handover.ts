// Lets other threads do a gateway's HTTP: they read each request, and send each reply at its pace.
// One thread still answers and counts every call, so there is one ledger and one cache.
import { once } from "node:events";
import { type IncomingMessage, ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { Refusal } from "../core/http.ts";
import { runnable } from "../core/paths.ts";
import type { Playback } from "./playback.ts";

type Head = Pick<IncomingMessage, "method" | "url" | "headers">;

export interface Handed {
  readonly head: Head;
  /** The body, or why it could not be read. */
  readonly body: Uint8Array | Pick<Refusal, "status" | "code" | "message">;
  readonly receivedAt: number;
}

/** What an HTTP thread tells: a request has arrived, or its reply has ended. */
export type Notice = ({ id: number } & Handed) | { id: number; latenessMs: number | null };

export interface Order {
  readonly id: number;
  readonly playback: Playback;
}

type Handle = (response: HandedResponse) => unknown;

/** Stands for a response that another thread holds. It takes a playback, or one whole body. */
export class HandedResponse extends ServerResponse {
  readonly receivedAt: number;
  readonly #body: Handed["body"];
  readonly #send: (playback: Playback) => Promise<number | null>;
  #headers: Playback["headers"] = {};
  #isWhole = false;

  constructor(
    { head, body, receivedAt }: Handed,
    send: (playback: Playback) => Promise<number | null>,
  ) {
    super(head as IncomingMessage);
    this.receivedAt = receivedAt;
    this.#body = body;
    this.#send = send;
  }

  get requestBody(): Buffer {
    const body = this.#body;
    if (body instanceof Uint8Array) return Buffer.from(body.buffer);
    throw new Refusal(body.status, body.code, body.message);
  }

  async playElsewhere(playback: Playback): Promise<number | null> {
    this.statusCode = playback.status;
    const latenessMs = await this.#send(playback);
    this.#isWhole = latenessMs !== null && !playback.broken;
    return latenessMs;
  }

  override writeHead(status: number, headers?: unknown): this {
    this.statusCode = status;
    this.#headers = (headers ?? {}) as Playback["headers"];
    return this;
  }

  override end(text?: unknown): this {
    const writes = [{ atMs: 0, text: String(text ?? "") }];
    void this.playElsewhere({ status: this.statusCode, headers: this.#headers, writes });
    return this;
  }

  // @ts-expect-error Node declares as a field what is a getter.
  override get writableEnded(): boolean {
    return this.#isWhole;
  }
}

export class HttpThreads {
  readonly #threads: Worker[] = [];
  port = 0;

  /** The threads share one port on loopback, and the system deals out the connections. */
  static async start(count: number, handle: Handle): Promise<HttpThreads> {
    const threads = new HttpThreads();
    for (let started = 0; started < count; started++) await threads.#add(handle);
    return threads;
  }

  /** Opens a window, and gives the function that tells the share of it in which each was busy. */
  measure(): () => number[] {
    const before = this.#threads.map(({ performance }) => performance.eventLoopUtilization());
    return () =>
      this.#threads.map(
        ({ performance }, at) => performance.eventLoopUtilization(before[at]).utilization,
      );
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map((thread) => thread.terminate()));
  }

  async #add(handle: Handle): Promise<void> {
    const file = runnable(new URL("./http-thread.ts", import.meta.url));
    const thread = new Worker(file, { workerData: this.port });
    this.#threads.push(thread);
    [this.port] = await once(thread, "message");
    const playing = new Map<number, (latenessMs: number | null) => void>();
    thread.on("message", async (notice: Notice) => {
      const { id } = notice;
      if ("latenessMs" in notice) {
        playing.get(id)?.(notice.latenessMs);
        return void playing.delete(id);
      }
      const send = (playback: Playback): Promise<number | null> =>
        new Promise((resolve) => {
          playing.set(id, resolve);
          thread.postMessage({ id, playback } satisfies Order);
        });
      // Another thread may have told of the reply before this request. A whole turn of the event
      // loop lies between these two waits, and delivers that message.
      await setImmediate();
      await setImmediate();
      handle(new HandedResponse(notice, send));
    });
  }
}
