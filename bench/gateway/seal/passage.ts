// Sends on what an agent may send, through the user's own proxy where there is one.

import type { Server as HttpServer } from "node:http";
import { Server } from "proxy-chain";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "./hosts.ts";

/** The server never listens. It is handed requests with a whole URL, and CONNECTs, as events. */
export function openPassage(): HttpServer {
  return new Passage({
    prepareRequestFunction({ request, hostname, port, isHttp }) {
      const url = isHttp ? String(request.url) : `https://${hostname}:${port}`;
      return isLoopback(hostname) ? {} : { upstreamProxyUrl: getProxyForUrl(url) || undefined };
    },
  }).server;
}

/** proxy-chain can send a request on over TLS, but expects none to ask for that. */
class Passage extends Server {
  override getHandlerOpts(
    request: Parameters<Server["getHandlerOpts"]>[0],
  ): ReturnType<Server["getHandlerOpts"]> {
    const url = { value: request.url?.replace(/^https:/, "http:") };
    return { ...super.getHandlerOpts(Object.create(request, { url })), srcRequest: request };
  }
}
