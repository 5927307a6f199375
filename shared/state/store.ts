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
  /** The shelf's, once it has the lease. With it, a save fails after the lease has passed on. */
  readonly fence?: Fence;
}

/** One holding of a task's lease. */
export interface Fence {
  readonly id: string;
  /** No other holding has the same. */
  readonly token: string;
  /** The former holder may be alive, and frozen in the middle of a write. */
  readonly contested: boolean;
  /** Throws if the lease is known to be lost. */
  check(): void;
}

export interface Shelf {
  /** For messages. It never holds a password. */
  readonly name: string;
  /** Aborts if the lease may have passed to another process. */
  readonly leaseLost: AbortSignal;
  /** For `StoreSettings`. Undefined until `lease` has resolved. */
  readonly fence?: Fence;
  /** Rejects with `LeaseHeld`. The lease lasts until `close`, or until this process dies. */
  lease(): Promise<void>;
  readRecord(): Promise<string | undefined>;
  writeRecord(json: string): Promise<void>;
  close(): Promise<void>;
}
