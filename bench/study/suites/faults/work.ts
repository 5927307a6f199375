// The loop's side of a fault: one run of the task, with all that can be seen of it from outside.

import type { AgentEvent } from "../../../../shared/agent/events.ts";
import type { Loop } from "../../../../shared/agent/loop.ts";
import { userMessage } from "../../../../shared/agent/messages.ts";
import { clip, errorText } from "../../../../shared/text/strings.ts";
import {
  GATES_PROMPT,
  GATES_SYSTEM_PROMPT,
  gateTools,
  readingOf,
} from "../../../../shared/workloads/faults.ts";
import type { WorkContext } from "../../../runner/worker/work.ts";
import type { Fault, ToolFault } from "./catalogue.ts";
import type { Grade, Observed, Watch } from "./grade.ts";
import { watchRun } from "./grade.ts";

export interface FaultJob extends Pick<Fault, "tool" | "aborts"> {
  readonly id: string;
  readonly seed: number;
  readonly stream: boolean;
  /** Stands in for the stall and tool timeouts, in a loop that has them. */
  readonly timerMs?: number;
}

/** Far more than the right answer, and little enough to send between processes. */
const MAX_TEXT_CHARS = 2_000;
const FLOOD = "\nThe sensor log has nothing to report for this minute.".repeat(20_000);

export type GradedRun = Grade & Pick<Observed, "reads"> & { readonly threw: boolean };

export function prepare({
  newLoop,
  settings,
  parent,
}: WorkContext<Watch, { openMs(id: string): Promise<number | null> }>): (
  job: FaultJob,
) => Promise<GradedRun> {
  const loop = newLoop();
  return async (job) => {
    const run = new WatchedRun(loop, job);
    const grade = await watchRun(
      async () => ({ ...run.observe(), requestOpenMs: await parent.openMs(job.id) }),
      settings,
    );
    const { reads, ending } = run.observe();
    run.abandon();
    return { ...grade, reads, threw: ending?.stop === "threw" };
  };
}

export class WatchedRun {
  readonly #job: FaultJob;
  readonly #caller = new AbortController();
  readonly #reads: string[] = [];
  readonly #openTools = new Set<{ since: number; signal: AbortSignal }>();
  #ending: Observed["ending"];
  #shown = "";

  /** Starts the run. It names no step cap and no timeout, so each loop has its own defaults. */
  constructor(loop: Loop, job: FaultJob) {
    this.#job = job;
    const { id: key, stream, timerMs } = job;
    void loop
      .agent({ system: GATES_SYSTEM_PROMPT, tools: gateTools(this.#read) })
      .run({
        key,
        stream,
        messages: [userMessage(GATES_PROMPT)],
        limits: { stallMs: timerMs, toolTimeoutMs: timerMs },
        signal: this.#caller.signal,
        onEvent: this.#onEvent,
      })
      .catch((error: unknown) => ({ stop: "threw" as const, text: "", error: errorText(error) }))
      .then(({ stop, text, error }) => {
        this.#ending = { stop, text: clip(text, MAX_TEXT_CHARS), error };
      });
  }

  observe(): Observed {
    const oldest = [...this.#openTools].find(({ signal }) => !signal.aborted);
    const toolOpenMs = oldest ? performance.now() - oldest.since : null;
    return { ending: this.#ending, reads: [...this.#reads], shown: this.#shown, toolOpenMs };
  }

  abandon(): void {
    this.#caller.abort();
  }

  readonly #onEvent = (event: AgentEvent): void => {
    if (event.type === "step" || event.type === "retry") this.#shown = "";
    if (event.type !== "delta" || event.kind !== "text") return;
    this.#shown = clip(this.#shown + event.text, MAX_TEXT_CHARS);
    if (this.#job.aborts) this.#caller.abort();
  };

  readonly #read = async (subject: string, signal: AbortSignal): Promise<string> => {
    const { tool, seed } = this.#job;
    const struck = tool?.gate === subject && !this.#reads.includes(subject);
    this.#reads.push(subject);
    const reading = readingOf(subject, seed);
    if (!struck) return reading;
    const open = { since: performance.now(), signal };
    this.#openTools.add(open);
    return misbehave(tool.does, reading).finally(() => this.#openTools.delete(open));
  };
}

async function misbehave(fault: ToolFault, reading: string): Promise<string> {
  if (fault === "throws") throw new Error("The sensor did not answer.");
  return fault === "floods" ? reading + FLOOD : new Promise(() => {});
}
