// createAgent as its quick start writes it: no middleware, its own retries, Node's own fetch.
// All else here translates to and from the contract. None of the shared policy applies.
import type { StructuredToolInterface } from "@langchain/core/tools";
import { GraphRecursionError, getConfig } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { Twins } from "../../shared/agent/adapter.ts";
import type { Stop } from "../../shared/agent/events.ts";
import { resolveLimits } from "../../shared/agent/limits.ts";
import type { Agent, AgentSpec, Loop, RunRequest, RunResult } from "../../shared/agent/loop.ts";
import { Tally } from "../../shared/agent/tally.ts";
import type { Tool, ToolArguments } from "../../shared/agent/tools.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { withoutKey } from "../../shared/text/secrets.ts";
import { clip, errorText } from "../../shared/text/strings.ts";
import { toLangChain } from "../langgraph/messages.ts";
import { modelFields } from "./model-fields.ts";
import { Translation } from "./translation.ts";

const twins = new Twins(toLangChain);

export function createLoop(endpoint: Endpoint): Loop {
  const model = new ChatOpenAI({
    ...modelFields(endpoint),
    configuration: { baseURL: endpoint.baseUrl, fetch: fetchWithConversation },
  });
  return { agent: (spec) => buildAgent(model, spec, endpoint.apiKey), close: async () => {} };
}

function buildAgent(model: ChatOpenAI, spec: AgentSpec, apiKey: string | undefined): Agent {
  const agent = createAgent({ model, tools: spec.tools.map(zodTool), systemPrompt: spec.system });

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
        return run.end(stop, stop === "error" ? cause : undefined);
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

/** Node's fetch and one more header, since a run's config has no way to carry a header. */
function fetchWithConversation(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { context } = getConfig();
  (init as { headers: Headers }).headers.set(CONVERSATION_HEADER, String(context?.conversation));
  return fetch(url, init);
}

function zodTool(shared: Tool): StructuredToolInterface {
  const { name, description, parameters } = shared;
  return tool((args, { signal }) => shared.run(args as ToolArguments, signal as AbortSignal), {
    name,
    description,
    schema: zodSchema(parameters) as z.ZodObject,
  });
}

function zodSchema(parameters: Tool["parameters"]): unknown {
  try {
    const rebuilt = z.fromJSONSchema(parameters);
    // JSON Schema keeps the keys that it does not name, and the quick start's `z.object` drops them.
    const plain = rebuilt instanceof z.ZodObject && parameters.additionalProperties === undefined;
    return plain ? z.object(rebuilt.shape) : rebuilt;
  } catch {
    return parameters; // An MCP server's schema may be beyond zod, and `tool` takes it as it is.
  }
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
