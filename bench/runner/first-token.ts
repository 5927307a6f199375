import type { AgentEvent } from "../../shared/agent/events.ts";

/**
 * Times, for each agent run of a sequence, how long the application waits for the first token and
 * for the first visible text. A run starts when the one before it ends, so a loop's own start-up
 * is inside the figure. Reasoning and tool calls are tokens; a chunk with only a role is not.
 * A run that produces none gives no sample, never a zero.
 */
export class FirstTokenClock {
  readonly firstTokenMs: number[] = [];
  readonly firstTextMs: number[] = [];
  readonly #now: () => number;
  #startedAt: number;
  #sawToken = false;
  #sawText = false;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
    this.#startedAt = now();
  }

  readonly onEvent = (event: AgentEvent): void => {
    if (event.type === "delta") this.#saw(event.kind === "text");
    else if (event.type === "reply") this.#saw(event.message.text !== "");
    else if (event.type === "end") this.restart();
  };

  restart(): void {
    this.#startedAt = this.#now();
    this.#sawToken = false;
    this.#sawText = false;
  }

  #saw(isText: boolean): void {
    if (!this.#sawToken) this.firstTokenMs.push(this.#now() - this.#startedAt);
    if (isText && !this.#sawText) this.firstTextMs.push(this.#now() - this.#startedAt);
    this.#sawToken = true;
    this.#sawText ||= isText;
  }
}
