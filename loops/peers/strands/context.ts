import {
  type ConversationManager,
  SlidingWindowConversationManager,
  SummarizingConversationManager,
} from "@strands-agents/sdk";
import type { AdaptedRun } from "../../../shared/agent/adapter.ts";
import type { Tally } from "../../../shared/agent/tally.ts";
import { reportSummary } from "./translation.ts";

/** With a budget, the model's `contextWindowLimit` must be that budget. */
export function managerFor({ request, tally }: AdaptedRun): ConversationManager {
  if (request.context) return new ReportingSummariser(tally);
  // The default keeps only the last 40 messages. This one acts only on a prompt that is refused.
  return new SlidingWindowConversationManager({ windowSize: Number.MAX_SAFE_INTEGER });
}

/** Strands has no event for a summary, so its manager reports, and changes nothing. */
class ReportingSummariser extends SummarizingConversationManager {
  readonly #tally: Tally;

  constructor(tally: Tally) {
    super({ proactiveCompression: { compressionThreshold: 1 } });
    this.#tally = tally;
  }

  override async reduce(options: Parameters<ConversationManager["reduce"]>[0]): Promise<boolean> {
    const reduced = await super.reduce(options);
    if (reduced) reportSummary(options.agent.messages, this.#tally);
    return reduced;
  }
}
