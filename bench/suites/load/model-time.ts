import type { WireTotals } from "../../gateway/ledger.ts";
import { callTimeMs, PROFILES, prefillShiftMs } from "../../gateway/profiles.ts";
import type { SimulatorSettings } from "../../gateway/simulator.ts";

/**
 * The delays that the simulator planned for one debate, which no loop could have avoided. They add
 * up, since a debate's calls come one after another. A retry's delay is not among them.
 */
export function modelTimeMs(
  conversations: readonly (readonly [name: string, calls: number])[],
  { calls: allCalls, usage }: WireTotals,
  { profile: name, seed }: SimulatorSettings,
): number {
  const profile = PROFILES[name];
  // The shift is linear in the tokens, so their mean gives the same sum.
  const shiftMs = prefillShiftMs(profile, ((usage.input ?? 0) - (usage.cacheRead ?? 0)) / allCalls);
  let totalMs = 0;
  for (const [conversation, calls] of conversations) {
    for (let call = 1; call <= calls; call++) {
      totalMs += callTimeMs(profile, `${seed} ${conversation} ${call} 1`) + shiftMs;
    }
  }
  return totalMs;
}
