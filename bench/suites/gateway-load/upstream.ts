// What the upstream's worker runs: the simulator, which says in each reply how long it held the call.

import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage, ServerResponse } from "node:http";
import { seededRandom } from "../../../shared/random.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { ProfileName } from "../../gateway/profiles.ts";
import { startStandalone } from "../../gateway/standalone.ts";
import type { WorkContext } from "../../runner/work.ts";
import { prose } from "./requests.ts";
import { OWN_TIME_HEADER } from "./wire.ts";

/** A stream brings it in about 20 deltas. */
const ANSWER = prose(seededRandom("answer"), 400);

export async function prepare({
  settings: profile,
}: WorkContext<ProfileName>): Promise<() => Promise<{ baseUrl: string }>> {
  subscribe("http.server.request.start", (exchange) => reportOwnTime(exchange as Exchange));
  const { baseUrl } = await startStandalone({
    backend: simulator({ profile, seed: 0, scripts: [() => ({ text: ANSWER })] }),
  });
  return async () => ({ baseUrl });
}

interface Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
}

/**
 * The clock starts at the request's last byte, so a gateway that sends slowly pays for it. The
 * simulator writes a reply's head together with the first bytes of its body.
 */
function reportOwnTime({ request, response }: Exchange): void {
  let arrivedAt = Number.NaN;
  request.once("end", () => {
    arrivedAt = performance.now();
  });
  const { writeHead } = response;
  response.writeHead = (...args: unknown[]) => {
    response.setHeader(OWN_TIME_HEADER, performance.now() - arrivedAt);
    return Reflect.apply(writeHead, response, args);
  };
}
