import { normal, seededRandom } from "../../shared/random.ts";
import type { Pace } from "../traffic/conversation.ts";

export interface Profile {
  /** How long a model call takes, plain or streamed. */
  readonly medianMs: number;
  /** The standard deviation of the logarithm of that time. */
  readonly sigma: number;
  /** A stream's first delta comes after this share of the call's time. The rest follow evenly. */
  readonly firstDeltaShare: number;
  /** What each prompt token that is not read from the cache adds before the first delta. */
  readonly prefillMsPerToken: number;
  readonly description: string;
}

export const PROFILES = {
  instant: {
    medianMs: 0,
    sigma: 0,
    firstDeltaShare: 1,
    prefillMsPerToken: 0,
    description: "answers at once",
  },
  fast: {
    medianMs: 50,
    sigma: 0,
    firstDeltaShare: 1,
    prefillMsPerToken: 0,
    description: "takes 50 ms a call",
  },
  hosted: {
    medianMs: 500,
    sigma: 0.35,
    firstDeltaShare: 0.4,
    prefillMsPerToken: 0.05,
    description: "takes 500 ms a call at the median, with a log-normal tail",
  },
} as const satisfies Record<string, Profile>;

export type ProfileName = keyof typeof PROFILES;

/** What a call of the debate misses, at the median. `medianMs` includes reading that much. */
const USUAL_MISSED_TOKENS = 500;

/** How much later than usual a reply starts and ends. It is negative after a good hit. */
export function prefillShiftMs({ prefillMsPerToken }: Profile, missedTokens: number): number {
  return prefillMsPerToken * (missedTokens - USUAL_MISSED_TOKENS);
}

/** The same key always gives the same time, so every loop meets the same delays. */
export function callTimeMs({ medianMs, sigma }: Profile, key: string): number {
  return sigma === 0 ? medianMs : medianMs * Math.exp(sigma * normal(seededRandom(key)));
}

/** The times of one call, of whose prompt `missedTokens` were not in the cache. */
export function paceOf(profile: Profile, key: string, missedTokens: number): Pace {
  const usualMs = callTimeMs(profile, key);
  const shiftMs = prefillShiftMs(profile, missedTokens);
  return { totalMs: usualMs + shiftMs, firstMs: usualMs * profile.firstDeltaShare + shiftMs };
}

export const SIMULATED_MODEL = "simulator";
