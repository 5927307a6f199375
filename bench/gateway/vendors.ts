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

/** The headers of a request to `vendor` that hold a key for the other one. */
export function foreignKeyHeaders(headers: IncomingHttpHeaders, vendor: Vendor): string[] {
  const isAnthropics = (name: string): boolean =>
    name === "x-api-key" || /\bsk-ant-/.test(String(headers[name]));
  const given = KEY_HEADERS.filter((name) => name in headers);
  if (vendor === "openai") return given.filter(isAnthropics);
  // A proxy for Anthropic may take a bearer token of its own, if that is the only key.
  return given.some(isAnthropics) ? given.filter((name) => !isAnthropics(name)) : [];
}
