// Sends a series of requests, and times the first byte of each reply.

import { Pool } from "undici";
import { Failure } from "../../core/failure.ts";
import type { Series } from "./wire.ts";

export interface Exchange {
  readonly sentBytes: number;
  /** The time from sending the request to the first byte of the reply's body. */
  readonly firstByteMs: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
}

/** It sends a request only when the next exchange is asked for. */
export type Send = (series: Series) => AsyncGenerator<Exchange>;

const HEADERS = { "content-type": "application/json" };

/** Runs `count` lanes at once, and ends all of them as soon as one request fails. */
export async function inLanes(
  baseUrl: string,
  count: number,
  lane: (send: Send, index: number) => Promise<void>,
): Promise<void> {
  const pool = new Pool(new URL(baseUrl).origin);
  const send: Send = (series) => exchanges(pool, series);
  await Promise.all(Array.from({ length: count }, (_, index) => lane(send, index)))
    .catch((error: Error) => {
      throw new Failure(`the gateway failed a request (${error.message}).`, { culprit: "gateway" });
    })
    .finally(() => pool.destroy());
}

async function* exchanges(pool: Pool, series: Series): AsyncGenerator<Exchange> {
  for (let next = series.next(); !next.done; ) {
    const { path } = next.value;
    const body = Buffer.from(next.value.body);
    const sentAt = performance.now();
    const response = await pool.request({ method: "POST", path, headers: HEADERS, body });
    const chunks: Buffer[] = [];
    let firstByteMs = 0;
    for await (const chunk of response.body) {
      if (chunks.push(chunk) === 1) firstByteMs = performance.now() - sentAt;
    }
    const reply = Buffer.concat(chunks).toString();
    if (response.statusCode !== 200) throw new Error(reply);
    yield { sentBytes: body.length, firstByteMs, headers: response.headers };
    next = series.next(reply);
  }
}
