import type { Command } from "commander";
import { userMessage } from "../../shared/agent/messages.ts";
import { InputError } from "../../shared/input-error.ts";
import { ASK_SYSTEM_PROMPT } from "../../shared/workloads/ask.ts";
import { terminalJson } from "../terminal.ts";
import { type AgentFlags, addAgentFlags, runTask } from "./agent-command.ts";
import { LiveView } from "./live-view.ts";

export function addAsk(program: Command): void {
  const command = program
    .command("ask")
    .description("run one agent, with the evidence search tool")
    .argument("<prompt>", "the question, in quotes");
  addAgentFlags(command).action(ask);
}

async function ask(prompt: string, flags: AgentFlags): Promise<void> {
  if (!prompt.trim()) throw new InputError("the prompt is empty. Give a question, in quotes.");
  const view = flags.json ? undefined : new LiveView();
  await runTask(flags, async ({ loop, tools, options }) => {
    const result = await loop.agent({ system: ASK_SYSTEM_PROMPT, tools }).run({
      ...options,
      key: "ask",
      messages: [userMessage(prompt)],
      onEvent: view?.onEvent,
    });
    const { stop, text, modelCalls, toolCalls, usage, error } = result;
    if (view) view.reply(text);
    else console.log(terminalJson({ stop, text, modelCalls, toolCalls, usage, error }));
    return result;
  });
}
