import type { AgentEvent } from "../../shared/agent/events.ts";
import { clip } from "../../shared/text/strings.ts";
import { figure } from "../core/numbers.ts";
import { notify, terminalLine, terminalText } from "../core/terminal.ts";

/**
 * Shows agent runs as they happen. Text is typed out only on a terminal: a pipe could not take back
 * the text of a stream that breaks, so it gets each reply once, whole.
 */
export class LiveView {
  /** Whether the text of a streamed reply is typed out. */
  typing = Boolean(process.stdout.isTTY);
  #typed = false;
  #lineOpen = false;

  readonly onEvent = (event: AgentEvent): void => {
    if (event.type === "delta") {
      if (event.kind === "text" && this.typing) this.#type(event.text);
      return;
    }
    if (this.#lineOpen) process.stdout.write("\n");
    this.#lineOpen = false;
    if (event.type === "step" || event.type === "retry") this.#typed = false;
    const line = noticeOf(event);
    if (line) notify(`  ${terminalLine(line)}`);
  };

  /** Prints the latest reply, unless it has been typed out already. */
  reply(text: string): void {
    if (text && !this.#typed) console.log(terminalText(text));
  }

  #type(text: string): void {
    process.stdout.write(terminalText(text));
    this.#typed = true;
    this.#lineOpen = true;
  }
}

function noticeOf(event: AgentEvent): string | undefined {
  if (event.type === "tool_call") return `> ${event.call.name} ${clip(event.call.arguments, 200)}`;
  if (event.type === "tool_result" && event.message.isError) return `! ${event.message.text}`;
  if (event.type === "reply" && event.cutOff)
    return "! The reply ran into the output limit. Raise LLM_MAX_OUTPUT_TOKENS.";
  if (event.type === "compaction") {
    return `History cut from about ${figure(event.tokensBefore)} to ${figure(event.tokensAfter)} tokens.`;
  }
  if (event.type === "retry") {
    return `! ${event.reason} Starting the reply again in ${figure(event.waitMs / 1000, 1)} s.`;
  }
  return undefined;
}
