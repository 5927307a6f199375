// What every adapter to the contract repeats. The loop itself, its retries and its wording stay
// those of the framework that is adapted.
import { CONVERSATION_HEADER, type Endpoint } from "../model/endpoint.ts";
import { apiRemedy } from "../model/errors.ts";
import { withoutKey } from "../text/secrets.ts";
import { clip, errorText } from "../text/strings.ts";
import { ABILITIES, type Ability } from "./abilities.ts";
import { resolveLimits } from "./limits.ts";
import type { Agent, AgentSpec, Loop, RunRequest, RunResult } from "./loop.ts";
import type { Message } from "./messages.ts";
import { Tally } from "./tally.ts";
import type { Tool, ToolArguments } from "./tools.ts";

export interface AdaptedRun {
  readonly request: RunRequest;
  /** To be told of each step, delta, reply and tool result. */
  readonly tally: Tally;
  /** To go with each model call. */
  readonly headers: Record<string, string>;
  /** At least 1, and finite. */
  readonly maxSteps: number;
  /** Aborts when the caller does, or when time is up. */
  readonly signal: AbortSignal;
}

/** Plays one run until the model answers or `maxSteps` calls are made. It throws if it cannot. */
export type Play = (run: AdaptedRun) => Promise<unknown>;

/** `prepare` does what can be done once for an agent. */
export function adaptLoop(
  endpoint: Endpoint,
  abilities: readonly Ability[],
  prepare: (spec: AgentSpec) => Play,
): Loop {
  return {
    agent(spec): Agent {
      let play: Play;
      try {
        play = prepare(spec);
      } catch (error) {
        play = () => Promise.reject(error); // A framework may refuse a tool. Each run then says so.
      }
      return { run: (request) => runAdapted(play, request, abilities, endpoint) };
    },
    close: async () => {},
  };
}

async function runAdapted(
  play: Play,
  request: RunRequest,
  abilities: readonly Ability[],
  { apiKey }: Endpoint,
): Promise<RunResult> {
  const tally = new Tally(request, apiKey);
  const lacking = needsOf(request, abilities).find((need) => !abilities.includes(need));
  if (lacking) {
    const remedy = REMEDIES[lacking] ?? "Do without";
    const why = `not supported: the run needs ${ABILITIES[lacking]}, which this loop does not declare.`;
    return tally.end("error", `${why} ${remedy}, or choose another loop.`);
  }
  if (request.signal?.aborted) return tally.end("aborted");
  const limits = resolveLimits(request.limits);
  const maxSteps = Math.min(limits.maxSteps, 2 ** 30);
  if (maxSteps < 1) return tally.end("max_steps");

  const controller = new AbortController();
  const { signal } = controller;
  const abort = (): void => controller.abort();
  const deadline = setTimeout(abort, limits.timeoutMs);
  request.signal?.addEventListener("abort", abort);
  let cause: string | undefined;
  try {
    await play({
      request,
      tally,
      headers: { [CONVERSATION_HEADER]: request.key },
      maxSteps,
      signal,
    });
  } catch (error) {
    cause = clip(withoutKey(errorText(error), apiKey).replace(/\s+/g, " ").trim(), 300);
  } finally {
    clearTimeout(deadline);
    request.signal?.removeEventListener("abort", abort);
  }
  if (signal.aborted) return tally.end(request.signal?.aborted ? "aborted" : "timeout");
  if (cause !== undefined) return tally.end("error", cause + apiRemedy(cause));
  if (tally.answered) return tally.end(tally.answered);
  if (tally.modelCalls >= maxSteps) return tally.end("max_steps");
  return tally.end("error", "the loop stopped without an answer.");
}

const REMEDIES: Partial<Record<Ability, string>> = {
  plain: "Turn streaming on (--stream)",
  stream: "Turn streaming off",
};

/** To run without one of these would spend money, or use a tool, against the caller's word. */
function needsOf(
  { stream, limits, beforeTool, context }: RunRequest,
  abilities: readonly Ability[],
): Ability[] {
  const needs: Ability[] = [stream ? "stream" : "plain"];
  if (Number.isFinite(limits?.maxCost)) needs.push("costCap");
  if (beforeTool) needs.push("beforeTool");
  const summarises = context?.strategy === "summarise" && abilities.includes("ownSummaries");
  if (context && !summarises) needs.push("context");
  return needs;
}

/** Runs a tool on arguments that its schema has passed. What it throws is the framework's to word. */
export async function callTool(tool: Tool, input: unknown, signal?: AbortSignal): Promise<string> {
  if (tool.needsApproval) throw new Error(`${tool.name} needs approval, and nobody was asked.`);
  const checked = tool.check(input as ToolArguments);
  if ("problem" in checked) throw new Error(`invalid arguments: ${checked.problem}`);
  return tool.run(checked.args, signal ?? new AbortController().signal);
}

/** A framework's own form of each message. An application would keep those, and convert nothing. */
export class Twins<Twin> {
  readonly #twins = new WeakMap<Message, Twin>();
  readonly #convert: (message: Message, toolName: string) => Twin;

  /** With a tool's result, `convert` is given the name of that tool. */
  constructor(convert: (message: Message, toolName: string) => Twin) {
    this.#convert = convert;
  }

  of(history: readonly Message[]): Twin[] {
    const seen = new Set<Message>();
    let latest: Message | undefined;
    return history.map((given) => {
      // A message that stands twice needs two twins, as frameworks merge those that share an id.
      const message = seen.has(given) ? { ...given } : given;
      seen.add(given);
      if (message.role === "assistant") latest = message;
      return (
        this.#twins.get(message) ??
        this.keep(message, this.#convert(message, calledTool(latest, message)))
      );
    });
  }

  /** For a message that the framework made, which may hold more than ours does. */
  keep(message: Message, twin: Twin): Twin {
    this.#twins.set(message, twin);
    return twin;
  }
}

function calledTool(reply: Message | undefined, result: Message): string {
  if (reply?.role !== "assistant" || result.role !== "tool") return "";
  return reply.toolCalls.find(({ id }) => id === result.callId)?.name ?? "";
}
