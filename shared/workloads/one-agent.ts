// The runs of a workload with one agent and its own prompts.
import type { Loop } from "../agent/loop.ts";
import { userMessage } from "../agent/messages.ts";
import { cycle } from "../random.ts";
import type { AgentWorkload } from "./own.ts";
import type { Job, Outcome } from "./workload.ts";

type RunOne = (job: Job) => Promise<Outcome>;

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
    const request = { ...options, key: `${id}/task`, messages, limits };
    const { stop, error, text } = await agent.run(request);
    return { stop, error, transcript: text };
  };
}
