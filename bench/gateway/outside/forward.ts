// Sends an outside request to its real host, through the user's own proxy where there is one.
import { Agent, type Dispatcher, EnvHttpProxyAgent, interceptors } from "undici";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import { relay } from "../backends/relay.ts";
import { endToEnd } from "../backends/upstream.ts";
import type { PassOn } from "../call.ts";
import { UNREACHABLE } from "../refusals.ts";
import { isLoopback, targetOf } from "../seal/hosts.ts";

/** The agent decides how long to wait. */
const OPTIONS = { allowH2: false, headersTimeout: 0, bodyTimeout: 0 };

export function forwardedOutside(): PassOn {
  const [local, remote] = [
    new Agent(OPTIONS),
    new EnvHttpProxyAgent({ ...OPTIONS, proxyTunnel: false }),
  ].map((agent) => agent.compose(interceptors.decompress({ skipErrorResponses: false }))) as [
    Dispatcher,
    Dispatcher,
  ];
  return async (arrival, response, tap) => {
    const url = arrival.url as URL;
    const { "content-length": _length, ...headers } = endToEnd(response.req.headers);
    const request = {
      origin: url.origin,
      path: url.pathname + url.search,
      method: response.req.method ?? "GET",
      headers,
      body: arrival.body.length > 0 ? arrival.body : undefined,
    };
    const dispatcher = isLoopback(targetOf(url)[0]) ? local : remote;
    await relay(
      (handler) => dispatcher.dispatch(request, handler),
      response,
      (status, received) => ({ onData: tap?.(status, received) ?? (() => {}) }),
    ).catch((error: unknown) => {
      if (!response.destroyed) throw new Refusal(502, UNREACHABLE, errorText(error));
    });
    return { usage: NO_USAGE };
  };
}
