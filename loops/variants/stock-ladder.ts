// The rungs between stock and tuned LangGraph. Each is the stock agent with one more change.
import { getConfig } from "@langchain/langgraph";
import { createAgent, type ReactAgent } from "langchain";
import type { LoopModule } from "../../shared/agent/abilities.ts";
import { adaptLoop } from "../../shared/agent/adapter.ts";
import { resolveLimits } from "../../shared/agent/limits.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { Completions } from "../stock/agent.ts";
import * as stock from "../stock/index.ts";
import { modelFields } from "./model-fields.ts";
import { callLimits, leanFetch, withinModelStep } from "./stock-changes.ts";

type Options = ReactAgent["options"];

export interface Settings {
  readonly endpoint: Endpoint;
  readonly maxModelCalls: number;
  readonly maxToolCalls: number;
  readonly modelTimeoutMs: number;
}

type Change = (options: Options, settings: Settings) => Options;

const limitsInWraps: Change = ({ middleware = [], ...options }, settings) => ({
  ...options,
  middleware: [
    callLimits(settings.maxModelCalls, settings.maxToolCalls),
    ...middleware.filter(({ name }) => !name.endsWith("CallLimitMiddleware")),
  ],
});

const summariserInWrap: Change = ({ middleware = [], ...options }) => ({
  ...options,
  middleware: middleware.map((one) =>
    one.name === "SummarizationMiddleware" ? withinModelStep(one) : one,
  ),
});

const leanClient: Change = (options, { endpoint, modelTimeoutMs: timeout }) => ({
  ...options,
  model: new Completions({
    timeout,
    ...modelFields(endpoint),
    configuration: { baseURL: endpoint.baseUrl, fetch: keyedLeanFetch },
  }),
});

/** The gateway tells runs apart by this header. */
const keyedLeanFetch: typeof leanFetch = (url, init) => {
  const conversation = String(getConfig().context?.conversation);
  (init as { headers: Headers }).headers.set(CONVERSATION_HEADER, conversation);
  return leanFetch(url, init);
};

const CHANGES = [limitsInWraps, summariserInWrap, leanClient];

/** Builds a stock agent again, with the first `count` changes. */
export function changed(agent: ReactAgent, count: number, settings: Settings): ReactAgent {
  const options = CHANGES.slice(0, count).reduce(
    (all, change) => change(all, settings),
    agent.options,
  );
  return createAgent(options).withConfig({ recursionLimit: agent.graph.config?.recursionLimit });
}

function rung(count: number): LoopModule {
  // These agents summarise too, but the adapter can report only a summary that has its own step.
  const abilities = stock.abilities
    .filter((one) => count === 1 || one !== "ownSummaries")
    .filter((one) => count < CHANGES.length || one !== "responses"); // The lean client is for chat.
  return {
    abilities,
    createLoop: (endpoint) =>
      adaptLoop(endpoint, abilities, (spec) => {
        const stockFor = stock.stockAgents(endpoint, spec);
        const built = new Map<ReactAgent, ReactAgent>();
        return (run) => {
          const original = stockFor(run);
          const agent =
            built.get(original) ??
            changed(original, count, {
              endpoint,
              maxModelCalls: run.maxSteps,
              maxToolCalls: Number.MAX_SAFE_INTEGER, // The contract has no such limit.
              modelTimeoutMs: resolveLimits(run.request.limits).stallMs,
            });
          built.set(original, agent);
          return stock.playStock(agent, run);
        };
      }),
  };
}

export const limits = rung(1);
export const summaries = rung(2);
export const client = rung(3);
