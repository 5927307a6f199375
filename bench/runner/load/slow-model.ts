// On a profile with a real model's speed, a turn can take minutes, which must not count as a hang.

import type { Limits } from "../../../shared/agent/limits.ts";
import { meanCallMs, PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { ScriptSource } from "../../traffic/play.ts";
import type { OwnWork } from "../contestants/workload-file.ts";

/** With the fitted spreads, hardly any call takes this many times its mean. */
const MARGIN = 4;
const LIMITS: Partial<Limits> = { timeoutMs: 3_600_000, stallMs: 600_000 };

/** Gives the work as it is, unless a call's time follows the length of its reply. */
export function withTimeFor(profile: ProfileName | undefined, work: OwnWork): OwnWork {
  if (!profile || PROFILES[profile].msPerOutputToken === 0) return work;
  const conversations = work.conversations && pacedOn(profile, work.conversations);
  return { ...work, conversations, limits: LIMITS };
}

function pacedOn(profile: ProfileName, source: ScriptSource): ScriptSource {
  return async (number) => {
    const script = await source(number);
    const turns = script.turns.map((turn) => ({
      ...turn,
      pacedMs: MARGIN * turn.calls * meanCallMs(profile, turn.outputTokens / turn.calls),
    }));
    return { ...script, turns };
  };
}
