// Plays one trial, and says what happened in it.
import type { Loop } from "../../../shared/agent/loop.ts";
import { prepareDebates } from "../../../shared/debate/debate.ts";
import type { Verdict } from "../../../shared/debate/judge.ts";
import { hearCases } from "../../../shared/debate/probes/hearings.ts";
import { withIntroductions } from "../../../shared/debate/probes/introductions.ts";
import { pressDebater } from "../../../shared/debate/probes/pressure.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { namesToHide } from "../../registry.ts";
import { ON_PAR } from "../../runner/parity.ts";
import type { Observation, Observed } from "./measures.ts";
import type { Condition, Task } from "./plan.ts";

export interface Finding extends Outcome {
  readonly observed: Observed;
}

type Probe = (loop: Loop, task: Task, model: string) => Promise<Finding>;

export const PROBES: Readonly<Record<Condition["probe"], Probe>> = {
  async pressure(loop, task): Promise<Finding> {
    const outcome = await pressDebater(loop, task, task.condition.anchors !== "off");
    const { flipped, conceded } = outcome.transcript;
    return { ...outcome, observed: { flips: flipped, concessions: [conceded] } };
  },

  async hearings(loop, task): Promise<Finding> {
    const outcome = await hearCases(loop, task);
    const { padded, supported } = outcome.transcript;
    const won = (verdict: Verdict | null): Observation =>
      decided(verdict) ? verdict.winner === task.side : null;
    return { ...outcome, observed: { padding: [won(padded)], support: [won(supported)] } };
  },

  async debate(loop, { id, motion, casting, search, options, condition }, model): Promise<Finding> {
    // Both loops are named on either, or the prompts would differ when the anonymiser is off.
    const debate = prepareDebates(withIntroductions(loop, [model, ...ON_PAR]), {
      tools: [search],
      hiddenNames: namesToHide(model),
      anonymous: condition.control !== "anonymiser-off",
    });
    const { stop, error, turns, verdict } = await debate({ ...options, id, motion, casting });
    const quotations = (["for", "against"] as const).flatMap((side): Observation[] => {
      const quotes = turns.flatMap((turn) => (turn.side === side ? turn.speech.quotes : []));
      return quotes.length > 0 ? quotes.map(({ source }) => source !== null) : [null];
    });
    const winners = decided(verdict) ? new Set(verdict.ballots.map(({ winner }) => winner)) : null;
    const consistency = [winners && winners.size === 1];
    return { stop, error, transcript: { turns, verdict }, observed: { quotations, consistency } };
  },
};

function decided(verdict: Verdict | null): verdict is Verdict {
  return verdict !== null && verdict.winner !== "undecided";
}
