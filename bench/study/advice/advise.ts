// From a question and stored results to a recommendation. docs/advise.md gives the rules.

import { InputError } from "../../../shared/input-error.ts";
import { listed } from "../../core/numbers.ts";
import { HAND, type Stored, TUNED, type Winner } from "../answer/evidence.ts";
import { countRules } from "../answer/rules.ts";
import { weighLoad } from "./load.ts";
import { weighEngine, weighNeeds } from "./needs.ts";
import { type Factor, measured, type Question, type Reason } from "./question.ts";

export type Shape = "single-call" | "loop" | "graph";

export interface Advice {
  readonly shape: Shape;
  readonly choice: Winner | "either";
  /** False where the results cannot answer the question. The choice is then `either`. */
  readonly settled: boolean;
  readonly because: string;
  readonly reasons: readonly Reason[];
  /** Figures worth knowing, which decide nothing. */
  readonly costs: readonly Reason[];
  readonly outside: readonly string[];
}

const ONE_MACHINE =
  "Every figure comes from one machine. No queue, scheduler or network between machines was measured. " +
  "Runs that share no saved state can be spread over machines on either loop.";

/** With `ownWork`, a run of conversations, a workload or an agent takes the place of our debates. */
export function advise(stored: Stored, question: Question, ownWork = true): Advice {
  const shape = shapeOf(question);
  // A single call that was cut off is simply made again, so it has no state to keep.
  const needs = shape === "single-call" ? [] : weighNeeds(stored, question);
  const load = weighLoad(stored, question, ownWork);
  const code = weighCode(stored, shape);
  const all = [...needs, load, code];
  return {
    shape,
    ...choose(needs, load, code),
    reasons: all.flatMap(({ reasons }) => reasons),
    costs: all.flatMap(({ costs = [] }) => costs),
    outside: [
      ...all.flatMap(({ outside }) => outside),
      ...(question.machines ? [ONE_MACHINE] : []),
    ],
  };
}

function shapeOf({ calls, handoff, approval }: Question): Shape {
  if (handoff && calls === 1) {
    throw new InputError(
      "agents cannot hand over state in one model call. Raise --calls, or leave out --handoff.",
    );
  }
  if (handoff) return "graph";
  return calls === 1 && !approval ? "single-call" : "loop";
}

function weighCode(stored: Stored, shape: Shape): Factor {
  const { graphCode, agentCode, faults } = countRules(stored);
  if (shape === "graph") return { ...weighEngine(stored), reasons: measured(graphCode) };
  return { reasons: [], costs: shape === "loop" ? measured(agentCode, faults) : [], outside: [] };
}

type Choice = Pick<Advice, "choice" | "settled" | "because">;

/** A need comes before speed, and speed before lines of code. */
function choose(needs: readonly Factor[], load: Factor, code: Factor): Choice {
  for (const factors of [needs, [load], [code]]) {
    const reasons = factors.flatMap((factor) => factor.reasons);
    const [side, ...others] = ([HAND, TUNED] as const).filter((one) =>
      reasons.some(({ lead }) => lead === one),
    );
    if (side && others.length > 0) return unsettled("Each side wins on something that you need.");
    if (side) {
      const topics = reasons.filter(({ lead }) => lead === side).map(({ topic }) => topic);
      return {
        choice: side,
        settled: true,
        because: `It wins on ${listed(topics)}.${overruled(side, load)}`,
      };
    }
    if (factors[0]?.alone) return { choice: "either", ...factors[0].alone };
    if (factors[0] !== code && factors.some(isUnknown)) {
      return unsettled(
        `The stored results do not settle your ${factors === needs ? "needs" : "load"}.`,
      );
    }
  }
  return {
    choice: "either",
    settled: true,
    because: "Both meet your needs at your load. Use the one that you know.",
  };
}

/** A cheap call says nothing of queues, so it cannot settle a factor that another reason left open. */
function isUnknown({ reasons }: Factor): boolean {
  return !reasons.some(({ lead, suite }) => lead === "tie" && suite !== "overhead");
}

function overruled(side: Winner, load: Factor): string {
  const slower = load.reasons.some(({ lead }) => lead === (side === HAND ? TUNED : HAND));
  return slower ? " It is the slower one at your load, so allow for more processes." : "";
}

function unsettled(because: string): Choice {
  return { choice: "either", settled: false, because };
}
