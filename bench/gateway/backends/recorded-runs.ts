// Plays the runs that `run --live --record` kept. A call is known by its loop's key, and the
// counts are the provider's, since such a recording holds no requests.

import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { API_PATHS } from "../../../shared/model/endpoint.ts";
import { Refusal } from "../../core/http.ts";
import type { Pace, RecordedReply } from "../../traffic/conversation.ts";
import type { RawResponse } from "../../traffic/format.ts";
import type { RunRecording } from "../../traffic/recording.ts";
import type { Backend, Call } from "../call.ts";
import { completionOf, layOut } from "../completion.ts";
import { play } from "../playback.ts";
import { paceOf, profileOf } from "../profiles.ts";
import type { SimulatorSettings } from "./simulator.ts";

/** Answers each call with what the provider sent for it, failed attempts too, at its pace or a profile's. */
export function runsProvider(
  { replies, api }: RunRecording,
  { paced, profile, seed, speed = 1 }: SimulatorSettings,
): Backend {
  return async (call, response) => {
    const { conversation, number, attempt, receivedAt, protocol } = call;
    if (protocol.path !== API_PATHS[api ?? "chat"]) {
      const spoken = api ? "the Responses API" : "chat completions";
      const message = `A recording from run --record plays only on ${spoken}, on which it was made. Record with gateway --record.`;
      throw new Refusal(400, "unsupported_protocol", message);
    }
    // A run that plays a recorded one has the id "<its own>@<the recorded one's>".
    const attempts = replies.get(`${conversation.split("@").at(-1)} ${number}`);
    const recorded = attempts?.[attempt - 1] ?? attempts?.at(-1);
    if (!recorded) {
      const message = `The recording has no call ${number} of ${conversation}`;
      throw new Refusal(400, "not_recorded", message);
    }
    const heard = "writes" in recorded ? recorded : streamOf(recorded, call);
    const { input, cacheRead, output } = heard.usage;
    const key = `${seed} ${conversation} ${number} ${attempt}`;
    const usual = paced
      ? heard.writes
      : spread(
          heard.writes,
          paceOf(profileOf(profile), key, (input ?? 0) - (cacheRead ?? 0), output ?? 0),
        );
    const writes = usual.map(({ atMs, text }) => ({ atMs: atMs / speed, text }));
    const latenessMs = await play({ ...heard, writes }, receivedAt, response);
    if (latenessMs === null) return { usage: NO_USAGE };
    return { usage: heard.usage, latenessMs, plannedMs: writes.at(-1)?.atMs };
  };
}

/** Spaces the writes evenly from the pace's first piece to its end. */
function spread(
  writes: RawResponse["writes"],
  { firstMs = 0, totalMs }: Pace,
): RawResponse["writes"] {
  const stepMs = (totalMs - firstMs) / Math.max(1, writes.length - 1);
  return writes.map(({ text }, at) => ({
    atMs: totalMs - stepMs * (writes.length - 1 - at),
    text,
  }));
}

function streamOf(reply: RecordedReply, call: Call): RawResponse {
  const { usage = NO_USAGE, pace = { totalMs: 0 } } = reply;
  const completion = { ...completionOf(reply, call), cachedTokens: usage.cacheRead ?? 0 };
  return { ...layOut(completion, call, pace), usage };
}
