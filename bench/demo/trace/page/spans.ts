// Where the time of a trace went. The spans never overlap, and together they are the wall time.
import type { TraceLine } from "../format.ts";

export const KINDS = {
  model: "Model wait",
  tool: "Tool time",
  retry: "Retries",
  overhead: "Loop overhead",
} as const;

export type Kind = keyof typeof KINDS;

export interface Span {
  readonly kind: Kind;
  readonly fromMs: number;
  readonly toMs: number;
}

/** The spans of one step's lines, from `fromMs` to `toMs`. */
export function spansOf(lines: readonly TraceLine[], fromMs: number, toMs: number): Span[] {
  const spans: Span[] = [];
  let now = fromMs;
  let calling = false;
  let waitingUntil = fromMs;
  let running = 0;

  function spend(kind: Kind, untilMs: number): void {
    if (untilMs <= now) return;
    const joined = spans.at(-1)?.kind === kind ? spans.pop() : undefined;
    spans.push({ kind, fromMs: joined?.fromMs ?? now, toMs: untilMs });
    now = untilMs;
  }
  function reach(atMs: number, failed = false): void {
    const until = Math.min(atMs, toMs);
    spend("retry", failed ? until : Math.min(waitingUntil, until));
    if (calling) spend("model", until);
    else spend(running > 0 ? "tool" : "overhead", until);
  }

  for (const line of lines) {
    if (line.type === "delta") continue;
    reach(line.atMs, line.type === "retry");
    if (line.type === "step") calling = true;
    if (line.type === "retry") waitingUntil = line.atMs + line.waitMs;
    if (line.type === "tool_call") running++;
    if (line.type === "tool_result") running--;
    // A summary that failed has no reply: the compaction is the first sign that it is over.
    if (line.type === "reply" || (line.type === "compaction" && line.cause === "budget")) {
      [calling, waitingUntil] = [false, now];
    }
    if (line.type === "end") [calling, waitingUntil, running] = [false, now, 0];
  }
  reach(toMs);
  return spans;
}

/** Sums the spans of one kind, or of all kinds. */
export function timeIn(spans: readonly Span[], kind?: Kind): number {
  return spans
    .filter((span) => !kind || span.kind === kind)
    .reduce((sum, { fromMs, toMs }) => sum + toMs - fromMs, 0);
}
