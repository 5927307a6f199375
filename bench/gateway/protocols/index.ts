import type { IncomingHttpHeaders } from "node:http";
import { vendorOf } from "../vendors.ts";
import { chatProtocol } from "./chat/index.ts";
import { messagesProtocol } from "./messages/index.ts";
import type { Protocol } from "./protocol.ts";
import { responsesProtocol } from "./responses/index.ts";

/** Each gateway and each import has its own, since a protocol may remember earlier responses. */
export function createProtocols(): Protocols {
  return [chatProtocol, responsesProtocol(), messagesProtocol()];
}

/** The first one stands in where nothing names another. */
export type Protocols = readonly [Protocol, ...Protocol[]];

export interface Route {
  readonly kind: "model" | "counting" | "other";
  /** For any other path, it is the protocol in whose shape the client expects errors. */
  readonly protocol: Protocol;
}

/** A client's base URL may lack "/v1", or add a second. Azure's names a deployment. */
const BASE = /^(\/v1)*(\/openai(\/v1|\/deployments\/[^/]+)?)?/;

export function routeOf(
  protocols: Protocols,
  { method, path, headers }: { method?: string; path: string; headers: IncomingHttpHeaders },
): Route {
  const rest = path.replace(BASE, "");
  const protocol =
    protocols.find((one) => `${rest}/`.startsWith(`${one.path}/`)) ??
    protocols.find(({ vendor }) => vendor === vendorOf(headers)) ??
    protocols[0];
  if (method !== "POST") return { kind: "other", protocol };
  if (rest === protocol.path) return { kind: "model", protocol };
  return { kind: rest === protocol.counting?.path ? "counting" : "other", protocol };
}
