// Who may call a gateway that listens beyond loopback.
import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Refusal } from "../core/http.ts";
import { keysIn } from "./vendors.ts";

/** A gateway has an address of its own choice only together with a token. */
export interface Exposure {
  readonly host: string;
  readonly token: string;
}

export const TOKEN_SETTING = "LOOP_BENCH_GATEWAY_TOKEN";

/** Gives a check that throws a `Refusal` unless a request has the token as its API key. */
export function tokenCheck(token: string): (request: IncomingMessage) => void {
  // Digests have one length, which the comparison needs.
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  const wanted = digest(token);
  return ({ headers }) => {
    if (keysIn(headers).some((key) => timingSafeEqual(digest(key), wanted))) return;
    throw new Refusal(
      401,
      "invalid_api_key",
      `This gateway needs its token. Send the value of its ${TOKEN_SETTING} as the API key.`,
    );
  };
}
