// The runs of a workload with one agent: its own prompts, or the tasks of recorded traffic.
import type { Agent, AgentSpec, Loop, RunResult } from "../agent/loop.ts";
import { type Message, userMessage } from "../agent/messages.ts";
import type { Tool } from "../agent/tools.ts";
import { cycle } from "../random.ts";
import { parseJson } from "../text/strings.ts";
import type { AgentWorkload } from "./own.ts";
import type { Job, Outcome } from "./workload.ts";

/** What somebody's agent was given for one run, and what its tools returned. */
export interface RecordedTask {
  readonly system: string;
  readonly tools: readonly Pick<Tool, "name" | "description" | "parameters">[];
  readonly messages: readonly Message[];
  readonly results: readonly { name: string; arguments: string; text: string }[];
  readonly calls: number;
}

type RunOne = (job: Job) => Promise<Outcome>;

/** The part of a run's key after its id. */
export const TASK_KEY = "task";

const TAG = /^\[run [^\]\s]+\]\n/;

/** A prompt as its author wrote it. */
export function untagged(text: string): string {
  return text.replace(TAG, "");
}

export function onPrompts(loop: Loop, workload: AgentWorkload): RunOne {
  const { system, tools, prompts = [], limits } = workload;
  const agent = loop.agent({ system, tools });
  return async ({ id, number, ...options }) => {
    // Without text of its own, a run would find all of an earlier one in the prompt cache.
    const messages = [userMessage(`[run ${id}]\n${cycle(prompts, number)}`)];
    return outcomeOf(await agent.run({ ...options, key: `${id}/${TASK_KEY}`, messages, limits }));
  };
}

/** A job's number is its task's. With no `workload`, tools return what they did when recorded. */
export function onTraffic(
  loop: Loop,
  tasks: readonly RecordedTask[],
  workload?: AgentWorkload,
): RunOne {
  const own = workload && loop.agent({ system: workload.system, tools: workload.tools });
  const specOf = ({ system, tools }: RecordedTask): string => JSON.stringify([system, tools]);
  const agents = new Map(
    [...Map.groupBy(tasks, specOf).values()].flatMap((alike) => {
      const agent = own ?? loop.agent(standIn(alike));
      return alike.map((task) => [task, agent] as const);
    }),
  );
  const plays = tasks.map((task) => ({ task, agent: agents.get(task) as Agent }));
  return async ({ id, number, ...options }) => {
    const { task, agent } = cycle(plays, number);
    const limits = { ...workload?.limits, maxSteps: task.calls + 1 };
    const key = `${id}/${TASK_KEY}`;
    return outcomeOf(await agent.run({ ...options, key, messages: task.messages, limits }));
  };
}

/** Where tasks got different results from the same call, the first stands for all. */
function standIn(tasks: readonly RecordedTask[]): AgentSpec {
  const { system, tools } = tasks[0] as RecordedTask;
  const keyOf = (name: string, args: unknown): string => `${name} ${JSON.stringify(args)}`;
  const results = tasks.flatMap((task) => task.results).reverse();
  const texts = new Map(
    results.map((one) => [keyOf(one.name, parseJson(one.arguments) ?? {}), one.text]),
  );
  return {
    system,
    tools: tools.map((tool) => ({
      ...tool,
      check: (args) => ({ args }),
      run: (args) => texts.get(keyOf(tool.name, args)) ?? "No result was recorded.",
    })),
  };
}

function outcomeOf({ stop, error, text }: RunResult): Outcome {
  return { stop, error, transcript: text };
}
