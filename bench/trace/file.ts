import type { Loop } from "../../shared/agent/loop.ts";
import { errorText } from "../../shared/text/strings.ts";
import { appendLine, startLines } from "../results/json-lines.ts";
import { notify } from "../terminal.ts";
import { TRACE_FORMAT, type TraceHeader } from "./format.ts";
import { Tracer } from "./tracer.ts";

/** Writes each event as it happens. If the disk fails, the trace ends there and the run goes on. */
export function traceToFile(
  path: string,
  loop: Loop,
  about: Omit<TraceHeader, "format" | "kind" | "date">,
): Tracer {
  const date = new Date().toISOString();
  startLines(path, "trace", { format: TRACE_FORMAT, kind: "trace", date, ...about });
  let failed = false;
  return new Tracer(loop, (line) => {
    try {
      if (!failed) appendLine(path, line);
    } catch (error) {
      failed = true;
      notify(`loop-bench: the trace ${path} ends here (${errorText(error)}). Check the disk.`);
    }
  });
}
