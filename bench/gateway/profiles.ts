import { normal, seededRandom } from "../../shared/random.ts";
import type { Pace } from "../traffic/conversation.ts";
import type { Vendor } from "./vendors.ts";

export interface Profile {
  /** How long a call with `typicalOutputTokens` takes, plain or streamed. */
  readonly medianMs: number;
  readonly typicalOutputTokens: number;
  /** What each further output token adds. It is 0 where the length of a reply does not matter. */
  readonly msPerOutputToken: number;
  /** The standard deviation of the logarithm of that time. */
  readonly sigma: number;
  /** A stream's first delta comes after this share of an empty reply's time. The rest follow evenly. */
  readonly firstDeltaShare: number;
  /** What each prompt token that is not read from the cache adds before the first delta. */
  readonly prefillMsPerToken: number;
  /** The mean size of a stream's deltas, by the vendor of the protocol. Without it, they have four. */
  readonly tokensPerDelta?: Readonly<Record<Vendor, number>>;
  readonly description: string;
}

const ANY_LENGTH = { typicalOutputTokens: 0, msPerOutputToken: 0 } as const;

interface Fit extends Pick<Profile, "msPerOutputToken" | "sigma" | "typicalOutputTokens"> {
  /** The median time of a reply with no tokens. */
  readonly baseMs: number;
}

/** A profile whose figures were fitted to real calls. docs/method.md names the data. */
function fitted({ baseMs, msPerOutputToken, sigma, typicalOutputTokens }: Fit): Profile {
  return {
    medianMs: baseMs + msPerOutputToken * typicalOutputTokens,
    typicalOutputTokens,
    msPerOutputToken,
    sigma,
    firstDeltaShare: 1,
    prefillMsPerToken: 0,
    tokensPerDelta: { openai: 1.2, anthropic: 3.9 },
    description: `takes ${baseMs / 1000} s a call plus ${msPerOutputToken} ms for each output token at the median, with a log-normal tail`,
  };
}

export const PROFILES = {
  instant: {
    ...ANY_LENGTH,
    medianMs: 0,
    sigma: 0,
    firstDeltaShare: 1,
    prefillMsPerToken: 0,
    description: "answers at once",
  },
  fast: {
    ...ANY_LENGTH,
    medianMs: 50,
    sigma: 0,
    firstDeltaShare: 1,
    prefillMsPerToken: 0,
    description: "takes 50 ms a call",
  },
  hosted: {
    ...ANY_LENGTH,
    medianMs: 500,
    sigma: 0.35,
    firstDeltaShare: 0.4,
    prefillMsPerToken: 0.05,
    description: "takes 500 ms a call at the median, with a log-normal tail",
  },
  chat: fitted({ baseMs: 1_200, msPerOutputToken: 11.5, sigma: 0.38, typicalOutputTokens: 60 }),
  coding: fitted({ baseMs: 2_650, msPerOutputToken: 16.5, sigma: 0.26, typicalOutputTokens: 263 }),
} as const satisfies Record<string, Profile>;

export type ProfileName = keyof typeof PROFILES;

export function profileOf(profile: Profile | ProfileName): Profile {
  return typeof profile === "string" ? PROFILES[profile] : profile;
}

/** What a call of the debate misses, at the median. `medianMs` includes reading that much. */
const USUAL_MISSED_TOKENS = 500;

/** How much later than usual a reply starts and ends. It is negative after a good hit. */
export function prefillShiftMs({ prefillMsPerToken }: Profile, missedTokens: number): number {
  return prefillMsPerToken * (missedTokens - USUAL_MISSED_TOKENS);
}

function medianCallMs(profile: Profile, outputTokens = profile.typicalOutputTokens): number {
  return profile.medianMs + profile.msPerOutputToken * (outputTokens - profile.typicalOutputTokens);
}

/** The mean time of calls whose replies have this many tokens on average. The default is a typical reply. */
export function meanCallMs(profile: Profile | ProfileName, outputTokens?: number): number {
  const known = profileOf(profile);
  return medianCallMs(known, outputTokens) * Math.exp(known.sigma ** 2 / 2);
}

/** The same key always gives the same time, so every loop meets the same delays. */
export function callTimeMs(profile: Profile, key: string, outputTokens?: number): number {
  const { sigma } = profile;
  const medianMs = medianCallMs(profile, outputTokens);
  return sigma === 0 ? medianMs : medianMs * Math.exp(sigma * normal(seededRandom(key)));
}

/** The times of one call, of whose prompt `missedTokens` were not in the cache. */
export function paceOf(
  profile: Profile,
  key: string,
  missedTokens: number,
  outputTokens?: number,
): Pace {
  const shiftMs = prefillShiftMs(profile, missedTokens);
  return {
    totalMs: callTimeMs(profile, key, outputTokens) + shiftMs,
    firstMs: callTimeMs(profile, key, 0) * profile.firstDeltaShare + shiftMs,
  };
}

export const SIMULATED_MODEL = "simulator";
