import type { BaseCheckpointSaver } from "@langchain/langgraph";

export interface Store {
  readonly name: string;
  readonly saver: BaseCheckpointSaver;
  /** The task's threads, oldest first. A checkpointer cannot list them without loading them all. */
  threads(): Promise<string[]>;
  close(): Promise<void>;
}

export interface OpenedStore extends Store {
  /** The format that the task began with. */
  readonly format: number;
  onSaved?(): void;
}
