import type { Loop, RunOptions } from "../agent/loop.ts";
import type { Totals } from "../agent/sequence.ts";

/** A task that the runner can repeat. It sets up its agents once, and gives a function for one run. */
export type Workload = (loop: Loop, settings: WorkloadSettings) => (job: Job) => Promise<Outcome>;

/** Crosses into the worker process, so it holds only data. */
export interface WorkloadSettings {
  /** Names that a blind judge must not see. */
  readonly hiddenNames: readonly string[];
  readonly motions?: readonly string[];
  readonly corpus?: string;
  /** Whether the model is held to the task's rules, as a real one must be. */
  readonly enforcesRules?: boolean;
}

export interface Job extends RunOptions {
  readonly id: string;
  /** Chooses among the workload's variations. The same id and number give the same work. */
  readonly number: number;
  /** For a run that first has to fetch its input: its time counts from this call. */
  readonly restartClock?: () => void;
  /** For a conversation, the user's time between an answer and the next message. */
  readonly thinkMs?: number;
  /** Whether a recorded tool takes the time that it took. */
  readonly waitsForTools?: boolean;
  /** A turn begins after such a pause. Its time to the first text counts from this call. */
  readonly beginTurn?: () => void;
}

export interface Outcome extends Pick<Totals, "stop" | "error"> {
  /** What the run produced, as JSON data. Loops that are on a par produce the same. */
  readonly transcript: unknown;
  /** For a conversation, how long each turn took. */
  readonly turnsMs?: readonly number[];
  /** The time between the turns, which is no part of the run's latency. */
  readonly pausedMs?: number;
  /** For a run that emits no events, how long each turn took to show its first text. */
  readonly firstTextMs?: readonly number[];
}
