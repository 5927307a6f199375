import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { terminalJson } from "../core/terminal.ts";
import type { Resumed } from "../demo/saving.ts";
import { answer, type Task } from "../demo/trace/tasks.ts";
import { type AgentFlags, addAgentFlags, runTask } from "./agent-command.ts";

export function defineAsk(command: Command): void {
  command.argument("<prompt>", "the question, in quotes");
  addAgentFlags(command).action(ask);
}

async function ask(prompt: string, flags: AgentFlags): Promise<void> {
  if (!prompt.trim()) throw new InputError("the prompt is empty. Give a question, in quotes.");
  await performAsk({ kind: "ask", prompt }, flags);
}

export function performAsk(
  task: Task & { kind: "ask" },
  flags: AgentFlags,
  resumed?: Resumed,
): Promise<void> {
  return runTask({ task, flags, resumed }, async (setup, view, id) => {
    const result = await answer(setup, task.prompt);
    const { stop, text, modelCalls, toolCalls, usage, error, pending } = result;
    if (view) view.reply(text);
    else
      console.log(terminalJson({ stop, text, modelCalls, toolCalls, usage, error, id, pending }));
    return result;
  });
}
