import type { ServerResponse } from "node:http";

/** A response laid out in time. */
export interface Playback {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** The writes are in order, and `atMs` counts from the arrival of the request. */
  readonly writes: readonly { atMs: number; text: string }[];
  /** The connection is cut after the last write. */
  readonly broken?: boolean;
}

export const JSON_HEADERS = { "content-type": "application/json" };
export const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache" };

/**
 * Sends each write when it is due. Gives how late the latest one left, or null if the client went
 * away first. `beforeEnd` gets that figure before the client can have the whole reply.
 */
export function play(
  playback: Playback,
  receivedAt: number,
  response: ServerResponse & { playElsewhere?(playback: Playback): Promise<number | null> },
  beforeEnd?: (latenessMs: number) => void,
): Promise<number | null> {
  if (response.playElsewhere) return response.playElsewhere(playback);
  const { status, headers, writes, broken } = playback;
  return new Promise((resolve) => {
    let next = 0;
    let latenessMs = 0;
    let timer: NodeJS.Timeout | undefined;

    function sendDue(): void {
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
      if (!response.headersSent && (text || !upcoming)) response.writeHead(status, headers);
      if (upcoming) {
        if (text) response.write(text);
        timer = setTimeout(sendDue, Math.round(upcoming.atMs - elapsedMs));
      } else {
        beforeEnd?.(latenessMs);
        if (broken) response.write(text, () => response.destroy());
        else response.end(text);
        resolve(latenessMs);
      }
    }

    response.once("close", () => {
      clearTimeout(timer);
      resolve(null);
    });
    if (response.destroyed) resolve(null);
    else sendDue();
  });
}
