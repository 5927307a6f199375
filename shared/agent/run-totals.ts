import { ContextWindow } from "./context.ts";
import type { Message } from "./messages.ts";
import type { Usage } from "./usage.ts";

/** What a run has used up so far. With its history, that is all that a resume needs. */
export interface RunTotals {
  readonly modelCalls: number;
  readonly retries: number;
  readonly modelMs: number;
  readonly waitMs: number;
  readonly usage: Usage;
  readonly cost: number | null;
  readonly elapsedMs: number;
  readonly view?: View;
}

/** What the model is shown in place of the first `covers` messages, after a compaction. */
export interface View {
  readonly messages: readonly Message[];
  readonly covers: number;
}

/** Shows what an earlier process compacted, until it has compacted again itself. */
export class ResumedWindow extends ContextWindow {
  readonly #saved: View;

  constructor(saved: View) {
    super();
    this.#saved = saved;
  }

  override view(history: readonly Message[]): readonly Message[] {
    const own = super.view(history);
    return own === history ? [...this.#saved.messages, ...history.slice(this.#saved.covers)] : own;
  }
}
