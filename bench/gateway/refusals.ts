// Answers a request that cannot be served, in the shape of its protocol's errors.
import { type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { errorText } from "../../shared/text/strings.ts";
import { Refusal } from "../core/http.ts";
import type { Arrival } from "./call.ts";
import { JSON_HEADERS } from "./playback.ts";
import type { Protocol } from "./protocols/protocol.ts";

/** The codes for an outside request whose host has no recording, that matches none of it, or whose real host gave no response. */
export const UNKNOWN_HOST = "unknown_host";
export const NOT_RECORDED = "request_not_recorded";
export const UNREACHABLE = "host_unreachable";

/** Clients do not retry these statuses, and a retry would be timed as the agent's own work. */
export function notServed({ url }: Arrival): Refusal {
  if (url)
    return new Refusal(
      403,
      UNKNOWN_HOST,
      "loop-bench refused this request, since the run is sealed.",
    );
  const message =
    "The gateway has no such path. It serves POST /v1/chat/completions, /v1/responses and /v1/messages, and what its recording holds. The gateway command passes other paths on to a provider, if it has one.";
  return new Refusal(404, "not_found", message);
}

export function refuse(response: ServerResponse, protocol: Protocol, error: unknown): Refusal {
  const refusal = refusalFor(error);
  if (response.headersSent) response.destroy();
  else response.writeHead(refusal.status, JSON_HEADERS).end(protocol.writeError(refusal));
  return refusal;
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  // Only a request's JSON is walked by recursion. Measuring its depth first would slow every call.
  if (error instanceof RangeError) {
    return new Refusal(400, "invalid_request", "The body is nested too deeply.");
  }
  return new Refusal(500, "gateway_error", errorText(error));
}

/** Node's own answer to what it cannot parse has no body. Gives undefined if the client only left. */
export function refuseBrokenHttp(
  socket: Duplex,
  protocol: Protocol,
  { code }: NodeJS.ErrnoException,
): Refusal | undefined {
  if (!socket.writable || !code?.startsWith("HPE_") || code === "HPE_INVALID_EOF_STATE") {
    return void socket.destroy();
  }
  const refusal =
    code === "HPE_HEADER_OVERFLOW"
      ? new Refusal(431, "request_too_large", "The headers are too long.")
      : new Refusal(400, "invalid_http", "The request is not HTTP/1.1.");
  const { status } = refusal;
  const body = protocol.writeError(refusal);
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "connection: close",
    "content-type: application/json",
    `content-length: ${body.length}`,
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${body}`);
  return refusal;
}
