// Answers a request that is no model call from a recording.
import type { ServerResponse } from "node:http";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { clip, isRecord, parseJson } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import type { RecordedOutside } from "../../traffic/conversation.ts";
import { type Asked, askedOf, PROVIDER_HOST } from "../../traffic/outside/request.ts";
import type { Replay } from "../backends/replay.ts";
import type { Arrival, PassOn } from "../call.ts";
import { play } from "../playback.ts";
import type { Plays } from "../plays.ts";
import { NOT_RECORDED, notServed } from "../refusals.ts";

const QUOTED_CHARS = 300;

export function askedIn({ url, body }: Arrival, { req }: ServerResponse): Asked {
  const address = url ?? new URL(`http://${PROVIDER_HOST}${req.url}`);
  return askedOf(req.method ?? "GET", address, body, req.headers["content-type"]);
}

/** A response comes `speed` times as fast as it was recorded. */
export function replayedOutside(
  { outside }: Replay,
  plays: Plays | undefined,
  speed: number,
): PassOn {
  return async (arrival, response) => {
    const asked = askedIn(arrival, response);
    const expected = plays?.expectedOutside() ?? [];
    const found = outside.find(asked, expected);
    if (!found) {
      const nearest = outside.nearest(asked, expected);
      if (!nearest) throw notServed(arrival);
      const [sent, recorded] = [asked, nearest].map(({ text }) => clip(text, QUOTED_CHARS));
      throw new Refusal(
        403,
        NOT_RECORDED,
        `It sent: ${sent}\nThe nearest recorded request is: ${recorded}`,
      );
    }
    const writes = found.writes.map(({ atMs, text }) => ({
      atMs: atMs / speed,
      text: answering(asked, found, text),
    }));
    const ended = plays?.takeOutside(found, arrival.receivedAt);
    const playing = play({ ...found, writes }, arrival.receivedAt, response);
    if (!found.open) await playing;
    ended?.();
    return { usage: NO_USAGE };
  };
}

/** Where the recorded response repeated an id of its request, it now repeats this request's. */
function answering(
  { given, rpcId }: Asked,
  { echoes = [] }: RecordedOutside,
  recorded: string,
): string {
  const text = echoes.reduce(
    (rest, [at, value]) => rest.replaceAll(value, () => given[at] || value),
    recorded,
  );
  if (rpcId === undefined) return text;
  const withId = (json: string): string => {
    const message = parseJson(json);
    const isResponse = isRecord(message) && "id" in message && !("method" in message);
    return isResponse ? JSON.stringify({ ...message, id: rpcId }) : json;
  };
  return text.trimStart().startsWith("{")
    ? withId(text)
    : text.replace(/(?<=^data: ?)\{.*/gm, withId);
}
