import { Refusal } from "../../core/http.ts";
import { chatProtocol } from "./chat/index.ts";
import { messagesProtocol } from "./messages/index.ts";
import type { Protocol } from "./protocol.ts";

const PROTOCOLS: readonly Protocol[] = [chatProtocol, messagesProtocol];

/** Errors are worded in this protocol where the path names none. */
export const DEFAULT_PROTOCOL = chatProtocol;

export function protocolAt(url = ""): Protocol | undefined {
  const [path] = url.split("?", 1);
  return PROTOCOLS.find((protocol) => path === `/v1${protocol.path}`);
}

export function routesOf(protocols = PROTOCOLS): string {
  return protocols.map(({ path }) => `POST /v1${path}`).join(" and ");
}

/** A backend that passes bytes on cannot translate them, so it refuses some protocols. */
export function providerSideOf({ provider, path }: Protocol): NonNullable<Protocol["provider"]> {
  if (provider) return provider;
  const routes = routesOf(PROTOCOLS.filter((protocol) => protocol.provider));
  const message = `Only the simulator answers POST /v1${path}. With a provider or a recording of runs, use ${routes}.`;
  throw new Refusal(400, "unsupported_protocol", message);
}
