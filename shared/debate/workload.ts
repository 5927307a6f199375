import { cycle } from "../random.ts";
import { loadCorpus } from "../tools/corpus.ts";
import { evidenceSearch } from "../tools/search.ts";
import type { Outcome, Workload } from "../workloads/workload.ts";
import { prepareDebates } from "./debate.ts";
import type { Lapses } from "./lapses.ts";
import { BUNDLED_MOTIONS } from "./motions.ts";

export interface DebateOutcome extends Outcome {
  /** Absent where the debate is that of an older commit. */
  readonly lapses?: Lapses;
}

export const workload: Workload = (
  loop,
  { hiddenNames, motions = BUNDLED_MOTIONS, corpus, enforcesRules = false },
) => {
  const debate = prepareDebates(loop, {
    tools: [evidenceSearch(loadCorpus(corpus))],
    hiddenNames,
    enforcesRules,
  });
  return async ({ number, ...job }): Promise<DebateOutcome> => {
    // The cast shifts with each pass through the motions, so that no motion keeps one pair.
    const casting = Math.floor(number / motions.length) + (number % motions.length);
    const { stop, error, turns, verdict, lapses } = await debate({
      ...job,
      motion: cycle(motions, number),
      casting,
    });
    return { stop, error, transcript: { turns, verdict }, lapses };
  };
};
