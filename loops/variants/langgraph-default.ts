// createAgent as its quick start writes it: no middleware, its own retries, Node's own fetch.
// All else here translates to and from the contract. None of the shared policy applies.
import { GraphRecursionError } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent } from "langchain";
import { Twins } from "../../shared/agent/adapter.ts";
import type { Stop } from "../../shared/agent/events.ts";
import { resolveLimits } from "../../shared/agent/limits.ts";
import type { Agent, AgentSpec, Loop, RunRequest, RunResult } from "../../shared/agent/loop.ts";
import { Tally } from "../../shared/agent/tally.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { apiRemedy } from "../../shared/model/errors.ts";
import { withoutKey } from "../../shared/text/secrets.ts";
import { clip, errorText } from "../../shared/text/strings.ts";
import { toLangChain } from "../langgraph/messages.ts";
import { keyedModelFields, zodTool } from "./langchain-parts.ts";
import { Translation } from "./translation.ts";

const twins = new Twins(toLangChain);

export function createLoop(endpoint: Endpoint): Loop {
  const model = new ChatOpenAI(keyedModelFields(endpoint));
  return { agent: (spec) => buildAgent(model, spec, endpoint.apiKey), close: async () => {} };
}

function buildAgent(model: ChatOpenAI, spec: AgentSpec, apiKey: string | undefined): Agent {
  const agent = createAgent({
    model,
    tools: spec.tools.map((tool) => zodTool(tool)),
    systemPrompt: spec.system,
  });

  return {
    async run(request): Promise<RunResult> {
      const run = new Tally(request);
      const lacking = lackingAbility(request);
      if (lacking) return run.end("error", `plain createAgent has no ${lacking}.`);
      try {
        // `invoke` is this stream of values, read to its last. Reading each gives live events, and
        // the messages of a run that throws. The model's `streaming` flag would fetch a tokenizer.
        const chunks = await agent.stream(
          { messages: twins.of(request.messages) },
          {
            ...runConfig(request),
            streamMode: request.stream ? ["values", "messages"] : ["values"],
          },
        );
        await new Translation(run, twins, request.limits?.maxSteps).read(chunks);
      } catch (error) {
        const stop = stopFor(error, request);
        const cause = clip(withoutKey(causeOf(error), apiKey), 300);
        return run.end(stop, stop === "error" ? cause + apiRemedy(cause) : undefined);
      }
      return run.end(run.answered ?? "answer");
    },
  };
}

/** A limit that the caller does not name stays at LangGraph's default. */
function runConfig({ key, signal, limits }: RunRequest): {
  context: { conversation: string };
  signal?: AbortSignal;
  timeout?: number;
  recursionLimit?: number;
} {
  return {
    context: { conversation: key },
    signal,
    ...(limits?.timeoutMs !== undefined && { timeout: resolveLimits(limits).timeoutMs }),
    // It counts graph steps, of which a model call and its tools are two.
    ...(limits?.maxSteps !== undefined && { recursionLimit: 2 * limits.maxSteps }),
  };
}

/** To run without one of these would spend money, or use a tool, against the caller's word. */
function lackingAbility({ limits, beforeTool, context }: RunRequest): string | undefined {
  if (Number.isFinite(limits?.maxCost)) return "cost cap";
  if (beforeTool) return "hook before a tool";
  return context ? "context budget" : undefined;
}

function stopFor(error: unknown, { signal }: RunRequest): Stop {
  if (signal?.aborted) return "aborted";
  if (error instanceof GraphRecursionError) return "max_steps";
  // The SDK's own timeout for one request has the same name, but is no DOMException.
  return error instanceof DOMException && error.name === "TimeoutError" ? "timeout" : "error";
}

/** The first line. A link to LangChain's troubleshooting pages follows it. */
function causeOf(error: unknown): string {
  const name = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
  return `${name}${errorText(error).split("\n", 1)[0]}`;
}
