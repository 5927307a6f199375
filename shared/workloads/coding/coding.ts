// A coding agent's runs with their real sizes, in the form of a user's workload file.
import type { Script, ScriptedReply } from "../../agent/script.ts";
import { cycle, hashText } from "../../random.ts";
import type { AgentWorkload } from "../own.ts";
import { plannedTasks, type Step, SYSTEM_TOKENS, type Task } from "./sizes.ts";
import { CHARS_PER_TOKEN, code, prose } from "./text.ts";
import { codingTools, MAX_RESULT_CHARS, READING_TOOLS, WRITING_TOOLS } from "./tools.ts";

/** The system prompt starts with this. */
export const CODING_ROLE = "You are a coding agent in the repository of a billing service.\n";

/** The prompt and each tool result name such a path near their start. */
const PLACE = /src\/task-(\d+)\/step-(\d+)\.ts/;
/** A reply of over twice this length writes code, and says only this much beside it. */
const MAX_REMARK_TOKENS = 100;
/** What a call's name and its other arguments take. */
const CALL_TOKENS = 22;
/** What a prompt gains from a step beside the reply and the code in the result. */
const FRAME_TOKENS = 30;

export function codingWorkload(): AgentWorkload {
  const tasks = plannedTasks();
  return {
    system: CODING_ROLE + prose.take(SYSTEM_TOKENS * CHARS_PER_TOKEN.prose, "system"),
    tools: codingTools(),
    prompts: tasks.map(({ openingTokens }, task) => {
      const path = pathOf(task, 0);
      const files = code.take(openingTokens * CHARS_PER_TOKEN.code, path);
      return `Make the tests of ${path} pass. This is the code so far:\n${files}`;
    }),
    // On the coding profile, a run takes minutes, and so can one plain reply.
    limits: {
      maxSteps: 60,
      timeoutMs: 3_600_000,
      stallMs: 600_000,
      maxResultChars: 2 * MAX_RESULT_CHARS,
    },
    script: scriptOf(tasks),
  };
}

function pathOf(task: number, step: number): string {
  return `src/task-${task}/step-${step}.ts`;
}

/** It finds its place in the latest message that names one, so a loop may shorten the history. */
function scriptOf(tasks: readonly Task[]): Script {
  return ({ messages, tools }) => {
    const latest = messages.findLast(({ text }) => PLACE.test(text));
    const [path, task, step] = PLACE.exec(latest?.text ?? "") ?? [];
    const planned = tasks[Number(task)]?.steps[Number(step)];
    if (!path || !planned || tools.length === 0) return { text: "The work so far is done." };
    return replyOf(planned, pathOf(Number(task), Number(step) + 1));
  };
}

function replyOf({ outputTokens, resultTokens }: Step, path: string): ScriptedReply {
  const remark = (tokens: number): string =>
    prose.take(tokens * CHARS_PER_TOKEN.prose, path).trim();
  if (resultTokens === undefined) return { text: remark(outputTokens) };

  const resultChars = Math.max(0, resultTokens - FRAME_TOKENS) * CHARS_PER_TOKEN.code;
  const args = { path, max_output_chars: Math.round(resultChars) };
  const tokens = outputTokens - CALL_TOKENS;
  if (tokens <= 2 * MAX_REMARK_TOKENS) {
    return { text: remark(tokens), calls: [{ name: cycle(READING_TOOLS, hashText(path)), args }] };
  }
  const content = code.take((tokens - MAX_REMARK_TOKENS) * CHARS_PER_TOKEN.argument, `new ${path}`);
  return {
    text: remark(MAX_REMARK_TOKENS),
    calls: [{ name: cycle(WRITING_TOOLS, hashText(path)), args: { ...args, content } }],
  };
}
