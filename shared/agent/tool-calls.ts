// The two stages of a tool call, and the wording of all that can go wrong in them.
// Whatever happens, the model gets an observation from which it can correct itself.
import { clip, errorText } from "../text/strings.ts";
import type { ToolCall, ToolMessage } from "./messages.ts";
import type { Run } from "./run.ts";
import type { Tool, ToolArguments } from "./tools.ts";

export interface AdmittedCall {
  readonly id: string;
  readonly tool: Tool;
  readonly args: ToolArguments;
}

const MAX_ERROR_CHARS = 400;
const STACK_FRAME = /^[ \t]+(?:at .*|File ".*", line \d+.*)$/gm;
const FILE_PATH =
  /(?<![\w:/.])(?:file:\/\/|[A-Za-z]:|~|\.{1,2})?(?:[\\/]+[^\s\\/'"`,;:()]+){2,}(?::\d+)*/g;

/**
 * Stage one: the call may run if its tool exists, its arguments are valid and `beforeTool` allows
 * it. Rejects only when the whole run is interrupted.
 */
export async function admitCall(
  run: Run,
  tools: readonly Tool[],
  call: ToolCall,
): Promise<AdmittedCall | { refusal: ToolMessage }> {
  const saved = run.recall(call);
  if (saved) return { refusal: saved }; // It has run already, and must not run again.
  run.emit({ type: "tool_call", call });
  const refuse = (why: string): { refusal: ToolMessage } => ({
    refusal: failure(run, call.id, why),
  });

  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const known = tools.map(({ name }) => name).join(", ") || "none";
    return refuse(`there is no tool named "${clip(call.name, 64)}". Available tools: ${known}.`);
  }
  if (call.unreadable !== undefined) {
    return refuse(
      `${tool.name} did not run: its arguments were cut off or were not a JSON object. ` +
        `Call it again with whole arguments. Received: ${clip(call.unreadable, 120)}`,
    );
  }
  try {
    const checked = tool.check(JSON.parse(call.arguments));
    if ("problem" in checked) {
      return refuse(`invalid arguments for ${tool.name}: ${brief(checked.problem)}`);
    }
    if (tool.needsApproval && run.verdict !== "approve") {
      const why = run.verdict ? "a person rejected it" : "it needs approval, and nobody was asked";
      return refuse(`${tool.name} was denied, and did not run: ${why}.`);
    }
    const { beforeTool } = run.request;
    if (beforeTool) {
      const decision = await unlessAborted(run.signal, () => beforeTool(call, checked.args));
      if (decision.allow !== true) {
        // The reason is written for the model, and may well be about a path.
        const reason = clip(decision.reason || "no reason was given.", MAX_ERROR_CHARS);
        return refuse(`${tool.name} was denied, and did not run: ${reason}`);
      }
    }
    return { id: call.id, tool, args: checked.args };
  } catch (error) {
    run.signal.throwIfAborted();
    return refuse(`${tool.name} could not be checked, and did not run: ${brief(errorText(error))}`);
  }
}

/** Stage two: runs the tool within its time. Rejects only when the whole run is interrupted. */
export async function executeCall(run: Run, call: AdmittedCall): Promise<ToolMessage> {
  let text: string;
  try {
    text = String(await runInTime(run, call));
  } catch (error) {
    run.signal.throwIfAborted();
    return failure(run, call.id, `${call.tool.name} failed: ${brief(errorText(error))}`);
  }
  const max = run.limits.maxResultChars;
  if (text.length > max) {
    text = `${clip(text, max)}\n[Clipped: the result had ${text.length} characters, and the limit is ${max}.]`;
  }
  return observe(run, { role: "tool", callId: call.id, text, isError: false });
}

/** Gives up on time even where the tool ignores its signal. */
async function runInTime(run: Run, { tool, args }: AdmittedCall): Promise<string> {
  run.signal.throwIfAborted();
  const controller = new AbortController();
  const result = tool.run(args, controller.signal);
  // A tool that has answered already needs no timer and no listener.
  if (typeof result === "string" && !run.signal.aborted) return result;

  const { toolTimeoutMs } = run.limits;
  const { promise: gaveUp, reject } = Promise.withResolvers<never>();
  const giveUp = (): void => {
    reject(new Error(`no result within ${toolTimeoutMs / 1000} s.`));
    controller.abort();
  };
  const timer = setTimeout(giveUp, toolTimeoutMs);
  run.signal.addEventListener("abort", giveUp);
  if (run.signal.aborted) giveUp(); // The tool's own first lines may have ended the run.
  try {
    return await Promise.race([gaveUp, result]);
  } finally {
    clearTimeout(timer);
    run.signal.removeEventListener("abort", giveUp);
  }
}

async function unlessAborted<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const start = async (): Promise<T> => work(); // A throw must not skip the race.
  signal.addEventListener("abort", reject);
  try {
    return await Promise.race([aborted, start()]);
  } finally {
    signal.removeEventListener("abort", reject);
  }
}

/** Stack frames and file paths cost tokens, help no model, and tell a provider about this machine. */
function brief(message: string): string {
  const head = clip(message, MAX_ERROR_CHARS * 10);
  const bare = head.replace(STACK_FRAME, "").replace(FILE_PATH, "[path]");
  return clip(bare.replace(/\s+/g, " ").trim(), MAX_ERROR_CHARS);
}

function failure(run: Run, callId: string, why: string): ToolMessage {
  return observe(run, { role: "tool", callId, text: `Error: ${why}`, isError: true });
}

function observe(run: Run, message: ToolMessage): ToolMessage {
  run.emit({ type: "tool_result", message });
  return message;
}
