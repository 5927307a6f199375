// Resume and approval: the optional part of the contract. docs/durability.md describes it.
import type { Loop } from "../agent/loop.ts";
import type { Message } from "../agent/messages.ts";

export interface Database {
  readonly url: string;
  readonly schema: string;
}

/** Where one task is saved. A task is any number of runs, such as the turns of a debate. */
export interface Place {
  readonly id: string;
  /** Holds a folder for each task. */
  readonly dir: string;
  /** PostgreSQL, in place of the folder. Only for a loop that says `spansMachines`. */
  readonly database?: Database;
}

export interface StoreSettings extends Place {
  /** Starts the task's state. Otherwise it must exist. */
  readonly fresh: boolean;
  /** Whether a save waits for the disk, and so outlasts a power cut. Default: true. */
  readonly fsync?: boolean;
  /** LangGraph's: save before the next step (the default here), during it, or when the run ends. */
  readonly durability?: "sync" | "async" | "exit";
  /** LangGraph's: save the new messages of each step, and not the whole history. */
  readonly deltaMessages?: boolean;
  /** Strikes secrets from JSON text before it is stored. */
  readonly redact?: (json: string) => string;
}

export interface Persistence {
  readonly spansMachines: boolean;
  /**
   * Take the task's lease first. Rejects with an `InputError` for state that is missing, damaged or
   * newer, and with a `StoreFailure` when the disk or the database fails.
   */
  open(settings: StoreSettings): Promise<SavedLoop>;
}

/**
 * A loop whose runs are saved by their keys. A run with a known key goes on from its last saved
 * step, and a finished one gives its result again with no call. Closing it closes only the store.
 */
export interface SavedLoop extends Loop {
  /** Oldest first. */
  steps(): Promise<SavedStep[]>;
  /** Starts the task `id` with the first `count` steps of this one, which stays as it is. */
  fork?(count: number, id: string): Promise<void>;
}

export interface SavedStep {
  readonly key: string;
  /** A reply, or tool results. */
  readonly added: readonly Message[];
}
