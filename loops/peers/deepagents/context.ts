import type { BaseMessage } from "@langchain/core/messages";
import type { ChatOpenAI } from "@langchain/openai";
import { createSummarizationMiddleware, StateBackend } from "deepagents";
import type { AgentMiddleware } from "langchain";
import type { Twins } from "../../../shared/agent/adapter.ts";
import { userMessage } from "../../../shared/agent/messages.ts";
import type { Tally } from "../../../shared/agent/tally.ts";

/** By default it starts at 85% of a model's window, and keeps 10%. */
const KEPT_SHARE = 0.1 / 0.85;

/** Goes in a run's `configurable`, under `summaries`. */
export interface Summaries {
  readonly tally: Tally;
  readonly twins: Twins<BaseMessage>;
  /** How many fewer messages the model saw in its last call than the state held. */
  hidden: number;
}

/**
 * It has the name of the built-in summariser, and so takes its place. `writer` writes the summaries.
 * It needs the tag "nostream", or a summary would stream as part of the reply.
 */
export function summariser(tokens: number, writer: ChatOpenAI): AgentMiddleware {
  const own: AgentMiddleware = createSummarizationMiddleware({
    backend: new StateBackend(),
    trigger: { type: "tokens", value: tokens },
    keep: { type: "tokens", value: Math.ceil(tokens * KEPT_SHARE) },
  });
  const summarising = own.wrapModelCall as NonNullable<AgentMiddleware["wrapModelCall"]>;
  return {
    ...own,
    wrapModelCall: (request, handler) =>
      summarising({ ...request, model: writer }, (shortened) => {
        const summaries = request.runtime.configurable?.summaries as Summaries;
        report(shortened.messages, request.messages.length, summaries);
        return handler({ ...shortened, model: request.model });
      }),
  };
}

/** The summariser leaves the state's messages as they are, so only a request shows what it did. */
function report(shown: readonly BaseMessage[], held: number, summaries: Summaries): void {
  const [first] = shown;
  if (!first || held - shown.length <= summaries.hidden) return;
  summaries.hidden = held - shown.length;
  const summary = userMessage(first.text);
  summaries.twins.keep(summary, first);
  summaries.tally.summaryCall();
  summaries.tally.summarised(summary, shown.length - 1);
}
