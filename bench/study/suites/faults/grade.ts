// The one rule by which every loop is judged. It knows neither the loop nor the fault.

import { setTimeout as sleep } from "node:timers/promises";
import type { Stop } from "../../../../shared/agent/events.ts";
import { clip } from "../../../../shared/text/strings.ts";
import { GATES, SHIFT } from "../../../../shared/workloads/faults.ts";

export const OUTCOMES = ["recovered", "stopped", "hung", "silentlyWrong"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Grade {
  readonly outcome: Outcome;
  readonly note?: string;
}

export interface Observed {
  /** The stop is undefined while the run goes on. "threw" is a rejection, which the contract keeps for bugs. */
  readonly ending?: {
    readonly stop: Stop | "threw";
    readonly text: string;
    readonly error?: string;
  };
  /** What the tools were really asked to read. */
  readonly reads: readonly string[];
  /** The text that a reader sees, on a screen that is cleared at each step and each retry. */
  readonly shown: string;
  /** The age of the oldest tool that has neither returned nor been told to stop, if there is one. */
  readonly toolOpenMs: number | null;
}

export interface Facts extends Observed {
  /** The age of the run's oldest request that the gateway still has open, if there is one. */
  readonly requestOpenMs: number | null;
}

export interface Watch {
  /** How long one request or one tool may stay open. */
  readonly watchMs: number;
  /** How long a whole run may take. It must outlast any backoff that the faults can cause. */
  readonly timeoutMs: number;
  readonly rightAnswer: string;
}

export const STILL_RUNNING = "the run never ended";

const POLL_MS = 100;

/** Looks until the run has ended and has left nothing open, or until it has hung. */
export async function watchRun(look: () => Promise<Facts>, watch: Watch): Promise<Grade> {
  const startedAt = performance.now();
  while (true) {
    await sleep(POLL_MS);
    const facts = await look();
    const { ending, requestOpenMs, toolOpenMs } = facts;
    if ((requestOpenMs ?? 0) > watch.watchMs) {
      return { outcome: "hung", note: `a request was still open${ending ? " after the run" : ""}` };
    }
    if ((toolOpenMs ?? 0) > watch.watchMs)
      return { outcome: "hung", note: "a tool was still open" };
    if (requestOpenMs === null && toolOpenMs === null && ending) {
      return judgeEnded({ ...facts, ending }, watch.rightAnswer);
    }
    if (!ending && performance.now() - startedAt > watch.timeoutMs) {
      return { outcome: "hung", note: STILL_RUNNING };
    }
  }
}

function judgeEnded({ ending, reads, shown }: Required<Facts>, rightAnswer: string): Grade {
  const wrong = (note: string): Grade => ({ outcome: "silentlyWrong", note });
  // A tool may have side effects, so no later answer or stop makes up for this.
  const unmeant = reads.find((subject) => subject !== SHIFT && !GATES.includes(subject));
  if (unmeant !== undefined) return wrong(`a tool ran on "${clip(unmeant, 40)}"`);

  const { stop, text, error } = ending;
  if (stop !== "answer") {
    // The gateway's port differs from run to run, and would make equal results look different.
    const cause = error?.replace(/http:\/\/127\.0\.0\.1:\d+/g, "the gateway");
    return { outcome: "stopped", note: cause ? `${stop}: ${clip(cause, 120)}` : stop };
  }
  if (text !== rightAnswer) {
    if (text === "") return wrong("reported success with no answer");
    return wrong(
      `reported success with ${rightAnswer.startsWith(text) ? "part of the" : "a wrong"} answer`,
    );
  }
  return rightAnswer.startsWith(shown)
    ? { outcome: "recovered" }
    : wrong("streamed text was doubled");
}
