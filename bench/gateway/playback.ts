import type { ServerResponse } from "node:http";
import { at } from "./wheel.ts";

/** A response laid out in time. */
export interface Playback {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** The writes are in order, and `atMs` counts from the arrival of the request. */
  readonly writes: readonly { atMs: number; text: string }[];
  /** The connection is cut after the last write. */
  readonly broken?: boolean;
  /** The response goes on after the last write, until the client leaves. */
  readonly open?: boolean;
  /** It is set where the only write stands for bytes. */
  readonly encoding?: "base64";
}

export const JSON_HEADERS = { "content-type": "application/json" };
export const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache" };

/** The chunks within a stream leave on a grid of up to this, so that one turn of the wheel serves many streams. */
const MAX_TICK_MS = 4;

/** Sends each write when it is due. Gives how late the latest one left, or null if the client went away first. */
export function play(
  { status, headers, writes, broken, open, encoding }: Playback,
  receivedAt: number,
  response: ServerResponse,
  onBegin?: () => void,
): Promise<number | null> {
  return new Promise((resolve) => {
    let next = 0;
    let latenessMs = 0;

    function sendDue(): void {
      if (response.destroyed) return;
      const elapsedMs = performance.now() - receivedAt;
      let text = "";
      // Timers count whole milliseconds, so a write is due from half of one before its time.
      for (
        let write = writes[next];
        write && write.atMs <= elapsedMs + 0.5;
        write = writes[++next]
      ) {
        latenessMs = Math.max(latenessMs, elapsedMs - write.atMs);
        text += write.text;
      }
      const upcoming = writes[next];
      const isFirst = !response.headersSent;
      if (isFirst && (text || !upcoming)) {
        response.writeHead(status, headers);
        onBegin?.();
      }
      if (upcoming) {
        if (text) send(response, text, isFirst);
        const tick = tickBefore(writes, next);
        at(Math.ceil((receivedAt + upcoming.atMs - 0.5) / tick) * tick, sendDue);
      } else {
        if (broken) response.write(text, () => response.destroy());
        else if (open) response.write(text, () => response.flushHeaders());
        else response.end(text, encoding ?? "utf8");
        resolve(latenessMs);
      }
    }

    response.once("close", () => resolve(null));
    if (response.destroyed) resolve(null);
    else sendDue();
  });
}

/** Node frames a chunk in four writes, which costs half as much again as sending it. */
function send(response: ServerResponse, text: string, isFirst: boolean): void {
  const { socket, chunkedEncoding } = response;
  if (isFirst || !chunkedEncoding || !socket) response.write(text);
  else socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`);
}

/** The first and the last write keep their time, and no grid is so coarse that it joins two writes. */
function tickBefore(writes: Playback["writes"], index: number): number {
  const gapMs = index > 0 ? Number(writes[index + 1]?.atMs) - Number(writes[index]?.atMs) : 0;
  return gapMs >= MAX_TICK_MS ? MAX_TICK_MS : 1;
}
