import { hash } from "node:crypto";
import type { AgentEvent, Stop } from "../../../shared/agent/events.ts";
import type {
  Agent,
  AgentSpec,
  Loop,
  RunRequest,
  RunResult,
  SavedLoop,
  SavedStep,
} from "../../../shared/agent/loop.ts";
import type { Message } from "../../../shared/agent/messages.ts";
import { LineAppender, startLines } from "../../core/json-lines.ts";
import { notify } from "../../core/terminal.ts";
import { TRACE_FORMAT, type TraceHeader } from "./format.ts";

/** Any loop, with each event of each of its runs handed to `write` as a line of a trace. */
export class Tracer implements Loop {
  readonly #loop: Loop;
  readonly #write: (line: object) => void;
  readonly #startedAt = performance.now();
  readonly #written = new WeakSet<Message>();

  constructor(loop: Loop, write: (line: object) => void) {
    this.#loop = loop;
    this.#write = write;
  }

  agent(spec: AgentSpec): Agent {
    const agent = this.#loop.agent(spec);
    return { run: (request) => this.#run(agent, spec, request) };
  }

  /** None, unless the loop saves its runs. */
  async steps(): Promise<SavedStep[]> {
    return (await (this.#loop as Partial<SavedLoop>).steps?.()) ?? [];
  }

  finish(stop: Stop): void {
    this.#line("", { type: "finish", stop });
  }

  close(): Promise<void> {
    return this.#loop.close();
  }

  async #run(agent: Agent, { system }: AgentSpec, request: RunRequest): Promise<RunResult> {
    const messages = request.messages.filter((message) => !this.#written.has(message));
    this.#line(request.key, { type: "start", system, messages });
    const result = await agent.run({
      ...request,
      onEvent: (event) => {
        this.#line(request.key, storable(event));
        request.onEvent?.(event);
      },
    });
    for (const message of [...messages, ...result.added]) this.#written.add(message);
    return result;
  }

  #line(run: string, event: object): void {
    const atMs = Math.round((performance.now() - this.#startedAt) * 10) / 10;
    this.#write({ atMs, run, ...event });
  }
}

/** Each prompt repeats the one before, so a digest stands for it. */
function storable(event: AgentEvent): object {
  if (event.type !== "step" || !event.prompt) return event;
  const { prompt, ...step } = event;
  const texts = prompt.map((message) => [
    message.role,
    message.text,
    message.role === "assistant" ? message.toolCalls.map((c) => [c.id, c.name, c.arguments]) : [],
  ]);
  return { ...step, promptDigest: hash("sha256", JSON.stringify(texts)).slice(0, 16) };
}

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
