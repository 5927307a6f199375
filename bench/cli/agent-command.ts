// What `ask` and `debate` share: their flags, and the loop, model and tools that those add up to.

import type { Command } from "commander";
import type { RunOptions } from "../../shared/agent/loop.ts";
import type { Totals } from "../../shared/agent/sequence.ts";
import { InputError } from "../../shared/input-error.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { Failure } from "../core/failure.ts";
import { counted, figure } from "../core/numbers.ts";
import { pricesFrom, readSettings, type Settings } from "../core/settings.ts";
import { notify } from "../core/terminal.ts";
import { LiveView } from "../demo/live-view.ts";
import type { SavingFlags } from "../demo/saving.ts";
import { type Resumed, type Saving, startSaving, whatNext } from "../demo/saving.ts";
import { DEFAULT_STATE, markForApproval } from "../demo/state.ts";
import { openTools, type ToolFlags } from "../demo/tools.ts";
import type { Setup, Task } from "../demo/trace/tasks.ts";
import type { Tracer } from "../demo/trace/tracer.ts";
import { traceToFile } from "../demo/trace/tracer.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { needsBreakpoints } from "../gateway/cache/models.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import { Gateway } from "../gateway/server.ts";
import { AGENT_NAMES, loadLoop } from "../registry.ts";
import { apiFrom, type ModelFlags, openProvider } from "../runner/provider.ts";
import { addModelFlags } from "./model-flags.ts";
import { anyLoop, listOf, positiveNumber, someText, userPath, wholeNumber } from "./values.ts";

export interface AgentFlags extends ModelFlags, ToolFlags, SavingFlags {
  readonly maxSteps?: number;
  readonly maxCost?: number;
  readonly timeout?: number;
  readonly contextTokens?: number;
  readonly summarise?: boolean;
  readonly trace?: string;
  readonly json?: boolean;
}

const REMEDIES: Partial<Record<Totals["stop"], string>> = {
  max_steps: "the step cap was reached. Raise --max-steps.",
  max_cost: "the cost cap was reached. Raise --max-cost.",
  timeout: "time ran out. Raise --timeout.",
  truncated: "the reply was cut off at the model's output limit. Raise LLM_MAX_OUTPUT_TOKENS.",
  aborted: "it was interrupted.",
  paused: "a call needs approval.",
};

export function addAgentFlags(command: Command): Command {
  command
    .option("--loop <name>", `${AGENT_NAMES.join(", ")}, a peer or a file`, anyLoop, "handwritten")
    .option("--corpus <dir>", "the .md and .txt files to search", userPath)
    .option("--mcp <server>", 'a URL, "bailian", "bailian:WebSearch" or "stdio:COMMAND"', someText)
    .option("--mcp-allow <names>", "offer only these of the server's tools", listOf(someText));
  return addLimitFlags(addModelFlags(command))
    .option(
      "--context-tokens <n>",
      "trim the history to about this many tokens",
      wholeNumber(1, 1e8),
    )
    .option("--summarise", "summarise what --context-tokens trims")
    .option("--trace <file>", "write each event to this new file as it happens", userPath)
    .option("--state <dir>", "save each step in this folder, so that resume can go on", userPath)
    .option(
      "--needs-approval <tools>",
      `pause before these tools run (saves in ${DEFAULT_STATE} without --state)`,
      listOf(someText),
    )
    .option("--json", "print the result as one line of JSON");
}

export function addLimitFlags(command: Command): Command {
  return command
    .option("--max-steps <n>", "model calls in one agent run", wholeNumber(1, 10_000))
    .option(
      "--max-cost <amount>",
      "for the whole command, at the LLM_PRICE_ settings",
      positiveNumber(1e6),
    )
    .option("--timeout <seconds>", "for the whole command", positiveNumber(86_400));
}

/**
 * Sets all up, performs the task, and takes all down. Any stop but "answer" then fails the command.
 * With --json there is no view.
 */
export async function runTask(
  { task, flags, resumed }: { task: Task; flags: AgentFlags; resumed?: Resumed },
  perform: (setup: Setup, view: LiveView | undefined, id?: string) => Promise<Totals>,
): Promise<void> {
  // A saved run stays on its API, since the other could not read the reasoning in its history.
  const settings = { ...readSettings(), ...(resumed && { LLM_API: resumed.record.flags.api }) };
  const api = apiFrom(settings, flags);
  const provider = await openProvider(flags, settings);
  const view = flags.json ? undefined : new LiveView();
  const options = { ...runOptions(flags, settings), onEvent: view?.onEvent };
  const createLoop = await loadLoop(flags.loop);

  const { tools, close } = await openTools(flags, { task, settings, signal: options.signal });
  const cleanUps = [close];
  let saving: Saving | undefined;
  try {
    const marked = markForApproval(tools, flags.needsApproval);
    const endpoint = provider ?? (await startSimulator(flags, cleanUps));
    const loop = createLoop({ ...endpoint, ...api });
    cleanUps.push(() => loop.close());
    const plain = { loop, model: endpoint.model, tools: marked, options };
    saving = await startSaving(plain, { task, flags, provider, settings, resumed, cleanUps });
    const setup = saving?.setup ?? plain;
    const tracer = startTrace(task, flags, setup);
    const totals = await perform({ ...setup, loop: tracer ?? setup.loop }, view, saving?.place.id);
    resumed?.onEnd();
    tracer?.finish(totals.stop);
    if (view) notify(account(totals, provider?.model ?? "the scripted simulator"));
    if (totals.stop !== "answer") {
      const why = saving?.lost() ?? totals.error ?? REMEDIES[totals.stop];
      const next = saving ? ` ${whatNext(saving.place, flags, totals)}` : "";
      throw new Failure(`stopped with "${totals.stop}": ${why}${next}`);
    }
  } catch (error) {
    if (error instanceof InputError) await saving?.undo();
    throw error;
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

function runOptions(flags: AgentFlags, settings: Settings): RunOptions {
  const { stream, maxSteps, maxCost, timeout, contextTokens: maxTokens, summarise } = flags;
  if (summarise && !maxTokens)
    throw new InputError("--summarise needs a budget. Add --context-tokens N.");
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort());
  return {
    stream,
    signal: interrupt.signal,
    prices: pricesFrom(settings, maxCost),
    context: maxTokens ? { maxTokens, strategy: summarise ? "summarise" : "trim" } : undefined,
    limits: {
      ...(maxSteps && { maxSteps }),
      ...(maxCost && { maxCost }),
      ...(timeout && { timeoutMs: timeout * 1000 }),
    },
  };
}

async function startSimulator(
  { profile = "fast", seed, cache, model = SIMULATED_MODEL }: AgentFlags,
  cleanUps: (() => Promise<void>)[],
): Promise<Endpoint> {
  const gateway = await Gateway.start(simulator({ profile, seed, cache }));
  cleanUps.push(() => gateway.close());
  return { baseUrl: gateway.baseUrl, model, breakpoints: needsBreakpoints(cache) };
}

function startTrace(task: Task, flags: AgentFlags, setup: Setup): Tracer | undefined {
  if (!flags.trace) return undefined;
  const { loop, maxSteps, stream = false } = flags;
  const { model, options } = setup;
  const tools = setup.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters,
  }));
  const about = { loop, model, task, tools, stream, maxSteps, context: options.context };
  return traceToFile(flags.trace, setup.loop, about);
}

function account(
  { modelCalls, toolCalls, usage, cost, modelMs, waitMs }: Totals,
  model: string,
): string {
  const waited = waitMs > 0 ? `, and ${figure(waitMs / 1000, 1)} s waiting to retry` : "";
  const written = usage.cacheWrite ? `, ${figure(usage.cacheWrite)} written to the cache` : "";
  return [
    `${counted(modelCalls, "call")} to ${model} in ${figure(modelMs / 1000, 1)} s${waited}.`,
    `${counted(toolCalls, "tool call")}.`,
    `Tokens: ${figure(usage.input)} in (${figure(usage.cacheRead)} cached${written}), ${figure(usage.output)} out.`,
    ...(cost == null || usage.input === null ? [] : [`Cost: ${figure(cost, 6)}.`]),
  ].join(" ");
}
