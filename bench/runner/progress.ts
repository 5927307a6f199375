import { duration } from "../core/numbers.ts";
import { notify } from "../core/terminal.ts";

interface Step {
  /** Steps of one kind take about the same time. */
  readonly kind: string;
  readonly guessMs: number;
}

/** Prints a line as each step begins, and nothing in between, so that it disturbs no measurement. */
export class Progress {
  readonly #steps: Step[];
  readonly #tookMs = new Map<string, number>();
  #begun = 0;
  #begunAt = 0;

  constructor(steps: readonly Step[]) {
    this.#steps = [...steps];
  }

  /** Gives up the next step. */
  skip(): void {
    this.#steps.splice(this.#begun, 1);
  }

  /** Ends the step before, and begins the next. */
  begin(label: string): void {
    const now = performance.now();
    const ended = this.#steps[this.#begun - 1];
    if (ended) this.#tookMs.set(ended.kind, now - this.#begunAt);
    const leftMs = this.#steps
      .slice(this.#begun++)
      .reduce((total, { kind, guessMs }) => total + (this.#tookMs.get(kind) ?? guessMs), 0);
    this.#begunAt = now;
    notify(
      `[${this.#begun}/${this.#steps.length}] ${label}; about ${duration(leftMs / 1000)} left`,
    );
  }
}
