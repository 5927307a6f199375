// What `ask` and `debate` share: their flags, and the loop, model and tools that those add up to.
import type { Command } from "commander";
import type { Loop, RunOptions } from "../../shared/agent/loop.ts";
import { costOf } from "../../shared/agent/prices.ts";
import type { Totals } from "../../shared/agent/sequence.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { loadCorpus } from "../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../shared/tools/search.ts";
import { Failure } from "../failure.ts";
import { LOOP_NAMES, type LoopName, loadLoop } from "../registry.ts";
import { counted, figure } from "../report/numbers.ts";
import { notify } from "../terminal.ts";
import { addModelFlags, type ModelFlags, providerFrom, SIMULATED_MODEL } from "./provider.ts";
import { pricesFrom, readSettings } from "./settings.ts";
import { oneOf, positiveNumber, userPath, wholeNumber } from "./values.ts";

export interface AgentFlags extends ModelFlags {
  readonly loop: LoopName;
  readonly corpus?: string;
  readonly maxSteps?: number;
  readonly maxCost?: number;
  readonly timeout?: number;
  readonly json?: boolean;
}

export interface Setup {
  readonly loop: Loop;
  readonly model: string;
  readonly tools: readonly Tool[];
  readonly options: RunOptions;
}

const REMEDIES: Partial<Record<Totals["stop"], string>> = {
  max_steps: "the step cap was reached. Raise --max-steps.",
  max_cost: "the cost cap was reached. Raise --max-cost.",
  timeout: "time ran out. Raise --timeout.",
  truncated: "the reply was cut off at the model's output limit. Raise LLM_MAX_OUTPUT_TOKENS.",
  aborted: "it was interrupted.",
};

export function addAgentFlags(command: Command): Command {
  command
    .option("--loop <name>", LOOP_NAMES.join(", "), oneOf("loop", LOOP_NAMES), "handwritten")
    .option("--corpus <dir>", "the .md and .txt files to search", userPath);
  return addModelFlags(command)
    .option("--max-steps <n>", "model calls in one agent run", wholeNumber(1, 10_000))
    .option("--max-cost <amount>", "at the LLM_PRICE_ settings", positiveNumber(1e6))
    .option("--timeout <seconds>", "for the whole command", positiveNumber(86_400))
    .option("--json", "print the result as one line of JSON");
}

/** Sets all up, does the task, and takes all down. Any stop but "answer" then fails the command. */
export async function runTask(
  flags: AgentFlags,
  task: (setup: Setup) => Promise<Totals>,
): Promise<void> {
  const settings = readSettings();
  const provider = providerFrom(flags, settings);
  const options = { ...runOptions(flags), prices: pricesFrom(settings, flags.maxCost) };
  const tools = [evidenceSearch(loadCorpus(flags.corpus))];

  const cleanUps: (() => Promise<void>)[] = [];
  try {
    const endpoint = provider ?? (await startSimulator(flags, cleanUps));
    const loop = (await loadLoop(flags.loop))(endpoint);
    cleanUps.push(() => loop.close());
    const totals = await task({ loop, model: endpoint.model, tools, options });
    if (!flags.json)
      notify(account(totals, options, provider ? endpoint.model : "the scripted simulator"));
    if (totals.stop !== "answer") {
      throw new Failure(`stopped with "${totals.stop}": ${totals.error ?? REMEDIES[totals.stop]}`);
    }
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

function runOptions({ stream, maxSteps, maxCost, timeout }: AgentFlags): RunOptions {
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort());
  const limits = {
    ...(maxSteps && { maxSteps }),
    ...(maxCost && { maxCost }),
    ...(timeout && { timeoutMs: timeout * 1000 }),
  };
  return { stream, limits, signal: interrupt.signal };
}

async function startSimulator(
  { profile = "fast", seed, model = SIMULATED_MODEL }: AgentFlags,
  cleanUps: (() => Promise<void>)[],
): Promise<Endpoint> {
  // Loaded late, since the tokenizer takes a second that no other path needs.
  const { Gateway } = await import("../gateway/server.ts");
  const { simulator } = await import("../gateway/simulator.ts");
  const gateway = await Gateway.start(simulator({ profile, seed }));
  cleanUps.push(() => gateway.close());
  return { baseUrl: gateway.baseUrl, model };
}

function account(totals: Totals, { prices }: RunOptions, model: string): string {
  const { modelCalls, toolCalls, usage, modelMs, waitMs } = totals;
  const cost = prices && costOf(usage, prices);
  const waited = waitMs > 0 ? `, and ${figure(waitMs / 1000, 1)} s waiting to retry` : "";
  return [
    `${counted(modelCalls, "call")} to ${model} in ${figure(modelMs / 1000, 1)} s${waited}.`,
    `${counted(toolCalls, "tool call")}.`,
    `Tokens: ${figure(usage.input)} in (${figure(usage.cacheRead)} cached), ${figure(usage.output)} out.`,
    ...(cost == null ? [] : [`Cost: ${figure(cost, 6)}.`]),
  ].join(" ");
}
