import type { Loop } from "../../shared/agent/loop.ts";
import { LineAppender, startLines } from "../core/json-lines.ts";
import { notify } from "../core/terminal.ts";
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
  const file = new LineAppender(path);
  let failed = false;
  return new Tracer(loop, (line) => {
    if (failed) return;
    file.append([line]);
    if (!file.failure) return;
    failed = true;
    notify(`loop-bench: the trace ${path} ends here (${file.failure.cause}). Check the disk.`);
  });
}
