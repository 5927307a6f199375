// The work of `ask` and `debate`, apart from the command line, so that a replay can do it again.
import { z } from "zod";
import type { Loop, RunOptions, RunResult, SavedLoop } from "../../../shared/agent/loop.ts";
import { userMessage } from "../../../shared/agent/messages.ts";
import type { Tool } from "../../../shared/agent/tools.ts";
import {
  type DebateEvent,
  type DebateResult,
  prepareDebates,
} from "../../../shared/debate/debate.ts";
import { ASK_SYSTEM_PROMPT } from "../../../shared/workloads/ask.ts";
import { namesToHide } from "../../registry.ts";

export const TaskSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("ask"), prompt: z.string() }),
  z.object({ kind: z.literal("debate"), motion: z.string(), seed: z.int().min(0) }),
]);

export type Task = z.output<typeof TaskSchema>;

export interface Setup {
  readonly loop: Loop;
  readonly model: string;
  readonly tools: readonly Tool[];
  readonly options: RunOptions;
}

export function answer({ loop, tools, options }: Setup, prompt: string): Promise<RunResult> {
  const agent = loop.agent({ system: ASK_SYSTEM_PROMPT, tools });
  return agent.run({ ...options, key: "ask", messages: [userMessage(prompt)] });
}

export async function holdDebate(
  { loop, model, tools, options }: Setup,
  { motion, seed }: { motion: string; seed: number },
  onProgress?: (event: DebateEvent) => void,
): Promise<DebateResult> {
  const debate = prepareDebates(loop, { tools, hiddenNames: namesToHide(model) });
  const saved = await (loop as Partial<SavedLoop>).steps?.();
  return debate({ ...options, id: `s${seed}`, motion, casting: seed, onProgress, saved });
}
