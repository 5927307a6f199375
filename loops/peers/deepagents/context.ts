import type { BaseMessage } from "@langchain/core/messages";
import { createSummarizationMiddleware, StateBackend } from "deepagents";
import { type AgentMiddleware, createMiddleware } from "langchain";
import type { Twins } from "../../../shared/agent/adapter.ts";
import { userMessage } from "../../../shared/agent/messages.ts";
import type { Tally } from "../../../shared/agent/tally.ts";

/** What it keeps by default, beside the share of a window at which it starts. */
const KEPT_SHARE = 0.1 / 0.85;

/** Goes in a run's `configurable`, under `summaries`. */
export interface Summaries {
  readonly tally: Tally;
  readonly twins: Twins<BaseMessage>;
  /** How many fewer messages the model saw in its last call than the state held. */
  hidden: number;
}

/** It has the name of the built-in summariser, and so takes its place. */
export function summariser(tokens: number): AgentMiddleware {
  return createSummarizationMiddleware({
    backend: new StateBackend(),
    trigger: { type: "tokens", value: tokens },
    keep: { type: "tokens", value: Math.ceil(tokens * KEPT_SHARE) },
  });
}

/** The summariser leaves the state's messages as they are, so only a request shows what it did. */
export const REPORT_SUMMARIES = createMiddleware({
  name: "reportSummaries",
  wrapModelCall(request, handler) {
    const summaries = request.runtime.configurable?.summaries as Summaries;
    const [first] = request.messages;
    const hidden = request.state.messages.length - request.messages.length;
    if (first && hidden > summaries.hidden) {
      const summary = userMessage(first.text);
      summaries.hidden = hidden;
      summaries.twins.keep(summary, first);
      summaries.tally.summaryCall();
      summaries.tally.summarised(summary, request.messages.length - 1);
    }
    return handler(request);
  },
});
