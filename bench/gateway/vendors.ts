// Whose API a request is written for, and the headers in which its key travels.
import type { IncomingHttpHeaders } from "node:http";

export type Vendor = "openai" | "anthropic";

export const KEY_HEADERS: readonly string[] = [
  "authorization",
  "x-api-key",
  "api-key",
  "x-goog-api-key",
];

export const USUAL_KEY_HEADER: Readonly<Record<Vendor, string>> = {
  openai: "authorization",
  anthropic: "x-api-key",
};

/** For a path that both vendors have, such as /v1/models. */
export function vendorOf(headers: IncomingHttpHeaders): Vendor {
  return headers["anthropic-version"] || headers["x-api-key"] ? "anthropic" : "openai";
}

export function keysIn(headers: IncomingHttpHeaders): string[] {
  return KEY_HEADERS.flatMap((name) => headers[name]?.toString().split(" ").at(-1) ?? []);
}
