import type { AgentEvent } from "../agent/events.ts";
import type { Agent, RunOptions, RunResult } from "../agent/loop.ts";
import type { Message } from "../agent/messages.ts";
import { Sequence } from "../agent/sequence.ts";
import { endingLapse, type Lapses, retriedLapse, sumLapses } from "./lapses.ts";
import { hasThinking } from "./spoken.ts";

/** The runs of a debate or a probe. They go on after a model's lapse, which is counted. */
export class Proceedings extends Sequence {
  readonly lapses: Lapses;

  constructor(id: string, options: RunOptions) {
    const lapses = sumLapses();
    const onEvent = (event: AgentEvent): void => {
      const lapse = retriedLapse(event);
      if (lapse) lapses[lapse]++;
      options.onEvent?.(event);
    };
    super(id, { ...options, onEvent });
    this.lapses = lapses;
  }

  override async run(agent: Agent, name: string, messages: readonly Message[]): Promise<RunResult> {
    const result = await super.run(agent, name, messages);
    const lapse = endingLapse(result);
    if (lapse) this.lapses[lapse]++;
    if (hasThinking(result.text)) this.lapses.thinkingReplies++;
    return result;
  }

  protected override goesOnAfter(result: RunResult): boolean {
    return super.goesOnAfter(result) || endingLapse(result) !== undefined;
  }
}
