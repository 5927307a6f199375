import { clip } from "../../../shared/text/strings.ts";
import { counted, figure } from "../../core/numbers.ts";
import { terminalLine } from "../../core/terminal.ts";
import type { Trace, TraceLine } from "./format.ts";

/** A trace for a person: one line for each event but the deltas. */
export function timeline({ header, lines }: Trace): string[] {
  const { task, loop, model, date } = header;
  const subject = task.kind === "ask" ? task.prompt : task.motion;
  const events = lines
    .filter(({ type }) => type !== "delta")
    .map((line) => `${figure(line.atMs).padStart(7)} ms  ${terminalLine(describe(line))}`);
  return [
    terminalLine(`${task.kind} ${quoted(subject)} on ${loop} with ${model}, ${date}`),
    ...events,
    ...(lines.at(-1)?.type === "finish" ? [] : ["The trace is cut off here."]),
  ];
}

export function describe(line: TraceLine): string {
  switch (line.type) {
    case "start":
      return `run ${line.run} starts: ${quoted(line.messages.at(-1)?.text ?? "")}`;
    case "step":
      return `step ${line.step}${line.purpose ? `, for a ${line.purpose}` : ""}`;
    case "delta":
      return `delta ${quoted(line.text)}`;
    case "retry":
      return `attempt ${line.attempt} failed, next in ${figure(line.waitMs)} ms: ${line.reason}`;
    case "reply": {
      const { message, usage, cutOff } = line;
      const calls = message.toolCalls.length;
      const what = calls > 0 ? counted(calls, "tool call") : quoted(message.text);
      const tokens = `${figure(usage.input)} in, ${figure(usage.cacheRead)} cached, ${figure(usage.output)} out`;
      return `reply (${tokens})${cutOff ? ", cut off" : ""}: ${what}`;
    }
    case "tool_call":
      return `call ${line.call.name} ${clip(line.call.unreadable ?? line.call.arguments, 100)}`;
    case "tool_result":
      return `${line.message.isError ? "failure" : "result"} ${quoted(line.message.text)}`;
    case "compaction":
      return `context: ${line.strategy} on ${line.cause}, from about ${figure(line.tokensBefore)} to ${figure(line.tokensAfter)} tokens`;
    case "end":
      return `run ends: ${line.stop}${line.error ? `, ${line.error}` : ""}`;
    case "finish":
      return `finished: ${line.stop}`;
  }
}

function quoted(text: string): string {
  return `"${clip(text, 80)}"`;
}
