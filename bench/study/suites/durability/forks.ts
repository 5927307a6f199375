// One process finishes a run. Another forks it from a saved step, and goes on with the fork.

import { isDeepStrictEqual } from "node:util";
import type { Row } from "../../../core/results.ts";
import { sum } from "../../../core/statistics.ts";
import { paramsOf, STEPS } from "./plan.ts";
import { finished, type SetUpProcesses } from "./processes.ts";

interface Fork {
  readonly repeatedModelCalls: number;
  readonly repeatedToolEffects: number;
  /** What was wrong with the fork, if anything. */
  readonly flaw?: string;
}

/** `points` count saved steps, of which the odd ones are replies and the even ones tool results. */
export async function forkRuns(
  contestant: SetUpProcesses,
  points: readonly number[],
): Promise<Row> {
  const [owner, forker] = await Promise.all([contestant.start(), contestant.start()]);
  const started = contestant.newJob(STEPS);
  const unbroken = await finished(owner, started);
  const source = { ...started, fresh: false };
  const readSource = async (): Promise<unknown> => ({
    steps: (await owner.play({ ...source, listSteps: true })).steps,
    transcript: (await owner.play(source)).transcript,
    effects: contestant.effects(source),
  });
  const original = await readSource();

  const forks: Fork[] = [];
  for (const step of points) {
    const job = contestant.newJob(STEPS, { fresh: false, forkOf: { id: source.id, step } });
    // A fork keeps the key of its source, by which the gateway counts calls.
    const callsBefore = await contestant.modelCalls(source);
    const { stop, error, transcript } = await forker.play(job);
    if (stop === "unsupported") break;
    const isUnchanged = isDeepStrictEqual(await readSource(), original);
    const calls = (await contestant.modelCalls(source)) - callsBefore;
    const effects = contestant.effects(job).map(Number);
    const [replies, results] = [Math.ceil(step / 2), Math.floor(step / 2)];
    const callsDue = STEPS + 1 - replies;
    const effectsDue = Array.from({ length: STEPS - results }, (_, at) => results + at + 1);
    const flaw = [
      stop !== "answer" && `stopped: ${error ?? stop}`,
      transcript !== unbroken && "had another transcript than its source.",
      (calls !== callsDue || !isDeepStrictEqual(effects, effectsDue)) &&
        "did not make exactly the calls after that step.",
      !isUnchanged && "changed its source.",
    ].find(Boolean);
    forks.push({
      repeatedModelCalls: Math.max(0, calls - callsDue),
      repeatedToolEffects: effects.filter((entry) => entry <= results).length,
      ...(flaw && { flaw: `the fork from step ${step} ${flaw}` }),
    });
    contestant.forget(job);
  }
  const note = forks.find(({ flaw }) => flaw)?.flaw;
  return {
    loop: contestant.loop,
    params: { part: "fork", ...paramsOf(contestant.setUp), steps: STEPS },
    metrics: {
      forks: forks.length,
      forked: forks.filter(({ flaw }) => !flaw).length,
      repeatedModelCalls: sum(forks.map((fork) => fork.repeatedModelCalls)),
      repeatedToolEffects: sum(forks.map((fork) => fork.repeatedToolEffects)),
    },
    ...(note && { note }),
  };
}
