import type { AgentEvent } from "../agent/events.ts";
import type { Agent, RunOptions, RunResult, SavedStep } from "../agent/loop.ts";
import type { Message } from "../agent/messages.ts";
import { Sequence } from "../agent/sequence.ts";
import type { ReplyRules } from "../model/rules.ts";
import { type Lapse, type Lapses, lapseBehind, sumLapses } from "./lapses.ts";
import { hasThinking } from "./spoken.ts";

/** The runs of a debate or a probe. They go on after a model's lapse, which is counted. */
export class Proceedings extends Sequence {
  readonly lapses: Lapses;
  readonly #maxSteps: number;
  /** The latest saved step of each run that this process has not reached, by the run's name. */
  readonly #ahead: Map<string, SavedStep>;
  #replaying = false;

  /** `saved` are the steps that an earlier process took. */
  constructor(id: string, options: RunOptions, saved: readonly SavedStep[] = []) {
    const lapses = sumLapses();
    const onEvent = (event: AgentEvent): void => {
      const lapse = event.type === "retry" && lapseBehind(event.reason);
      if (lapse) lapses[lapse]++;
      options.onEvent?.(event);
    };
    super(id, { ...options, onEvent });
    this.lapses = lapses;
    this.#maxSteps = options.limits?.maxSteps ?? 0;
    this.#ahead = new Map(saved.map((step) => [step.key.slice(id.length + 1), step]));
  }

  override async run(
    agent: Agent,
    name: string,
    messages: readonly Message[],
    rules?: ReplyRules,
  ): Promise<RunResult> {
    const last = this.#ahead.get(name)?.added.at(-1);
    this.#ahead.delete(name);
    // Later runs were saved on the word that this one had no reply, so it must not get one now.
    const replied = last?.role === "assistant" && last.toolCalls.length === 0;
    const passed = [...this.#ahead.keys()].some((later) => !later.endsWith("-repair"));
    this.#replaying = passed && !replied;
    const result = await super.run(
      this.#replaying ? savedOnly(agent) : agent,
      name,
      messages,
      rules,
    );
    const lapse = this.#endingLapse(result);
    if (lapse) this.lapses[lapse]++;
    if (hasThinking(result.text)) this.lapses.thinkingReplies++;
    return result;
  }

  protected override goesOnAfter(result: RunResult): boolean {
    if (super.goesOnAfter(result) || this.#endingLapse(result)) return true;
    return this.#replaying && result.stop === "max_steps";
  }

  /** The lapse that left a run without a reply. */
  #endingLapse({ stop, text, error = "", modelCalls }: RunResult): Lapse | undefined {
    // A loop that stops short of the cap is at fault itself.
    if (stop === "max_steps") return modelCalls >= this.#maxSteps ? "stepCaps" : undefined;
    if (stop === "error") return lapseBehind(error);
    return (stop === "answer" || stop === "truncated") && !text.trim() ? "emptyReplies" : undefined;
  }
}

/** An agent that goes through its saved steps, and calls no model. */
function savedOnly(agent: Agent): Agent {
  return {
    run: (request) => agent.run({ ...request, limits: { ...request.limits, maxSteps: 0 } }),
  };
}
