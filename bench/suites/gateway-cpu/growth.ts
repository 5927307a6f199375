// Requests whose history has a given length, and which each add the same amount of new text.
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { seededRandom } from "../../../shared/random.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { prose } from "../gateway-load/requests.ts";
import type { Sent } from "./capture.ts";

export const HISTORY_LENGTHS = [20, 200, 2_000];
const CONVERSATIONS = 10;
const MESSAGE_CHARS = 200;

/** Gives each conversation's requests. The first brings the history, and each later one adds a turn. */
export function growing(length: number, turns: number): Sent[][] {
  return Array.from({ length: CONVERSATIONS }, (_, number) => {
    const key = `history-${length}-${number}`;
    const random = seededRandom(key);
    const messages = Array.from({ length: length + 1 + 2 * turns }, (_, at) => ({
      role: at % 2 === 0 ? "user" : "assistant",
      content: prose(random, MESSAGE_CHARS),
    }));
    return Array.from({ length: turns + 1 }, (_, turn) => ({
      headers: { "content-type": "application/json", [CONVERSATION_HEADER]: key },
      body: Buffer.from(
        JSON.stringify({
          model: SIMULATED_MODEL,
          messages: messages.slice(0, length + 1 + 2 * turn),
        }),
      ),
    }));
  });
}
