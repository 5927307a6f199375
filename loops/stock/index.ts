// The adapter between the contract and agent.ts. None of the shared policy applies.
import type { Callbacks } from "@langchain/core/callbacks/manager";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration } from "@langchain/core/outputs";
import type { Command } from "@langchain/langgraph";
import type { ReactAgent } from "langchain";
import type { Ability } from "../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, callTool, Twins } from "../../shared/agent/adapter.ts";
import { resolveLimits } from "../../shared/agent/limits.ts";
import type { AgentSpec, Loop, Persistence } from "../../shared/agent/loop.ts";
import type { Tally } from "../../shared/agent/tally.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { toLangChain } from "../langgraph/messages.ts";
import { keyedModelFields, zodTool } from "../variants/langchain-parts.ts";
import { Translation, usageOf } from "../variants/translation.ts";
import { type StockOptions, stockAgent } from "./agent.ts";

export const abilities: readonly Ability[] = [
  "plain",
  "stream",
  "responses",
  "parallelCalls",
  "truncation",
  "ownSummaries",
  "resume",
];

export const twins = new Twins(toLangChain);

export function createLoop(endpoint: Endpoint): Loop {
  const loop = adaptLoop(endpoint, abilities, (spec) => {
    const agentFor = stockAgents(endpoint, spec);
    return (run) => playStock(agentFor(run), run);
  });
  const adapter = { abilities, twins, stockAgents, playStock };
  const open: Persistence["open"] = async (settings) =>
    (await import("./saved-loop.ts")).savedLoop(endpoint, settings, adapter);
  return { ...loop, persistence: { spansMachines: true, open } };
}

/** Middleware takes its limits when it is made, so an agent is built once for each set of limits. */
export function stockAgents(
  endpoint: Endpoint,
  spec: AgentSpec,
  extras: Pick<StockOptions, "checkpointer" | "middleware"> = {},
): (run: Pick<AdaptedRun, "request" | "maxSteps">) => ReactAgent {
  const model = keyedModelFields(endpoint);
  const tools = spec.tools.map((tool) =>
    zodTool(tool, (args, signal) => callTool(tool, args, signal)),
  );
  // The contract has a stop of its own for an answer that was cut off.
  const policy = { retriedTools: tools.map(({ name }) => name), allowCutOff: true };
  const built = new Map<string, ReactAgent>();
  return ({ request, maxSteps }) => {
    const limits = resolveLimits(request.limits);
    const settings = {
      maxModelCalls: maxSteps,
      maxToolCalls: Number.MAX_SAFE_INTEGER, // The contract has no such limit.
      modelRetries: Math.max(0, limits.maxAttempts - 1),
      initialDelayMs: limits.backoffMs,
      modelTimeoutMs: limits.stallMs,
      toolTimeoutMs: limits.toolTimeoutMs,
      maxResultChars: limits.maxResultChars,
      summariseAtTokens: request.context?.maxTokens ?? Number.MAX_SAFE_INTEGER,
    };
    const key = Object.values(settings).join();
    const agent =
      built.get(key) ??
      stockAgent({ model, tools, systemPrompt: spec.system, ...policy, ...settings, ...extras });
    built.set(key, agent);
    return agent;
  };
}

/** A saved run gives its own `input`, which is null to resume, and its thread in `config`. */
export async function playStock(
  agent: ReactAgent,
  { request, tally, maxSteps, signal }: AdaptedRun,
  input: { messages: BaseMessage[] } | Command | null = { messages: twins.of(request.messages) },
  config: { configurable?: Record<string, unknown>; durability?: "sync" | "async" | "exit" } = {},
): Promise<void> {
  try {
    const chunks = await agent.stream(input as never, {
      ...config,
      signal,
      context: { conversation: request.key },
      streamMode: request.stream ? ["values", "custom", "messages"] : ["values", "custom"],
      ...(request.context && { callbacks: countSummaries(tally) }),
    });
    await new Translation(tally, twins, maxSteps).read(chunks as never);
  } catch (error) {
    if ((error as Error).name !== "ModelCallLimitMiddlewareError") throw error;
  }
}

/** The graph's stream does not show the call that writes a summary. */
function countSummaries(tally: Tally): Callbacks {
  return [
    {
      awaitHandlers: true,
      handleLLMEnd({ generations }, _id, _parent, tags): void {
        if (!tags?.includes("nostream")) return;
        for (const { message } of generations.flat() as ChatGeneration[])
          tally.summaryCall(usageOf(message as AIMessage));
      },
    },
  ] as Callbacks;
}
