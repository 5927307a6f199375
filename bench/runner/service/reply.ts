// The two forms in which a debate goes to the client: one JSON body, or server-sent events.
import type { ServerResponse } from "node:http";
import type { DebateRequest } from "../../../shared/debate/debate.ts";

export interface Reply {
  readonly listeners: Pick<DebateRequest, "onEvent" | "onProgress">;
  /** Any status but 200 is a failure, which a stream can tell only by its last event. */
  end(status: number, body: object): void;
}

/** A client that leaves this much unread is dropped, so that it cannot fill the memory. */
const MAX_UNREAD_BYTES = 4 * 2 ** 20;

export function sendJson(
  response: ServerResponse,
  status: number,
  body: object,
  headers: Readonly<Record<string, string>> = {},
): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(`${JSON.stringify(body)}\n`);
}

export function plainReply(response: ServerResponse): Reply {
  return { listeners: {}, end: (status, body) => sendJson(response, status, body) };
}

export function eventReply(response: ServerResponse): Reply {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" });
  let judging = false;

  let unsent = "";

  /** The events of one turn of the event loop leave in one write. */
  function send(event: string, data: object): void {
    if (!unsent) setImmediate(flush);
    unsent += `event: ${event}\ndata: ${JSON.stringify(data)}\n\n`;
  }

  function flush(): void {
    if (response.writableLength > MAX_UNREAD_BYTES) response.destroy();
    else if (unsent) response.write(unsent);
    unsent = "";
  }

  return {
    listeners: {
      onProgress({ type, ...data }): void {
        judging = type === "judging";
        send(type, data);
      },
      onEvent(event): void {
        if (judging) return; // The judge writes JSON, which comes parsed in the result.
        if (event.type === "delta" && event.kind === "text") send("delta", { text: event.text });
        else if (event.type === "retry") send("retry", { waitMs: event.waitMs });
      },
    },
    end(status, body): void {
      send(status === 200 ? "result" : "error", body);
      flush();
      response.end();
    },
  };
}
