import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { answer } from "../tasks.ts";
import { terminalJson } from "../terminal.ts";
import { type AgentFlags, addAgentFlags, runTask } from "./agent-command.ts";

export function addAsk(program: Command): void {
  const command = program
    .command("ask")
    .description("run one agent, with the evidence search tool")
    .argument("<prompt>", "the question, in quotes");
  addAgentFlags(command).action(ask);
}

async function ask(prompt: string, flags: AgentFlags): Promise<void> {
  if (!prompt.trim()) throw new InputError("the prompt is empty. Give a question, in quotes.");
  await runTask({ kind: "ask", prompt }, flags, async (setup, view) => {
    const result = await answer(setup, prompt);
    const { stop, text, modelCalls, toolCalls, usage, error } = result;
    if (view) view.reply(text);
    else console.log(terminalJson({ stop, text, modelCalls, toolCalls, usage, error }));
    return result;
  });
}
