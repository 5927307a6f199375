import { setTimeout as sleep } from "node:timers/promises";
import { ModelError } from "../model/errors.ts";
import { type RawReply, type Reply, settleReply } from "../model/reply.ts";
import { readUsage } from "../model/wire.ts";
import type { AgentEvent, Stop } from "./events.ts";
import { DEFAULT_LIMITS, type Limits } from "./limits.ts";
import type { RunRequest, RunResult } from "./loop.ts";
import type { Message } from "./messages.ts";
import { retryWaitMs } from "./retry.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

/** One attempt at a model call, made in the loop's own way. It fails with a `ModelError`. */
export type Send = (messages: readonly Message[]) => Promise<RawReply>;

/**
 * The books of one run: its limits, its deadline, its counts and its events.
 * Every loop keeps them here, so that loops differ in mechanism and not in policy.
 */
export class Run {
  readonly request: RunRequest;
  readonly limits: Limits;
  /** Aborts when the caller does, or when time is up. */
  readonly signal: AbortSignal;

  readonly #controller = new AbortController();
  readonly #deadline: NodeJS.Timeout;
  readonly #counts = { modelCalls: 0, toolCalls: 0, retries: 0, modelMs: 0, waitMs: 0 };
  #usage = NO_USAGE;
  #interruption: "timeout" | "aborted" | undefined;
  #ended = false;

  constructor(request: RunRequest) {
    this.request = request;
    this.limits = { ...DEFAULT_LIMITS, ...request.limits };
    this.signal = this.#controller.signal;
    this.#deadline = setTimeout(() => this.#interrupt("timeout"), this.limits.timeoutMs);
    if (request.signal?.aborted) this.#onAbort();
    request.signal?.addEventListener("abort", this.#onAbort);
  }

  /** Names the limit that forbids another model call, if one does. */
  limitReached(): Stop | undefined {
    if (this.#interruption) return this.#interruption;
    if (this.#counts.modelCalls >= this.limits.maxSteps) return "max_steps";
    return undefined;
  }

  /** Makes one model call through `send`, and tries again where the retry policy says so. */
  async callModel(messages: readonly Message[], send: Send): Promise<Reply> {
    this.emit({ type: "step", step: ++this.#counts.modelCalls });
    for (let attempt = 1; ; attempt++) {
      try {
        const reply = await this.#attempt(messages, send);
        this.emit({ type: "reply", ...reply });
        return reply;
      } catch (error) {
        await this.#waitToRetry(error, attempt);
      }
    }
  }

  emit(event: AgentEvent): void {
    if (this.#ended) return;
    if (event.type === "tool_call") this.#counts.toolCalls++;
    this.request.onEvent?.(event);
  }

  /** Closes the books. `messages` is the whole history, from the request's first message on. */
  end(stop: Stop, messages: readonly Message[], error?: string): RunResult {
    this.#release();
    const cause = error === undefined ? {} : { error };
    this.emit({ type: "end", stop, ...cause });
    this.#ended = true;
    const answered = stop === "answer" || stop === "truncated";
    return {
      stop,
      text: answered ? (messages.at(-1)?.text ?? "") : "",
      ...cause,
      added: messages.slice(this.request.messages.length),
      history: messages,
      ...this.#counts,
      usage: this.#usage,
    };
  }

  /** Gives an interruption or a provider's failure its name. Anything else is a bug, and throws. */
  fail(error: unknown, messages: readonly Message[]): RunResult {
    if (this.#interruption) return this.end(this.#interruption, messages);
    if (error instanceof ModelError) return this.end("error", messages, error.message);
    this.#release();
    throw error;
  }

  async #attempt(messages: readonly Message[], send: Send): Promise<Reply> {
    const startedAt = performance.now();
    try {
      const raw = await send(messages);
      // Counted before the reply is judged: a provider bills for a useless one too.
      const usage = readUsage(raw.usage);
      this.#usage = addUsage(this.#usage, usage);
      return { ...settleReply(raw, messages), usage };
    } finally {
      this.#counts.modelMs += performance.now() - startedAt;
    }
  }

  async #waitToRetry(error: unknown, attempt: number): Promise<void> {
    if (this.signal.aborted || !(error instanceof ModelError)) throw error;
    const waitMs = retryWaitMs(error, attempt, this.limits);
    if (waitMs === undefined) throw error;
    this.#counts.retries++;
    this.emit({ type: "retry", attempt, reason: error.message, waitMs });
    const startedAt = performance.now();
    try {
      await sleep(waitMs, undefined, { signal: this.signal });
    } finally {
      this.#counts.waitMs += performance.now() - startedAt;
    }
  }

  readonly #onAbort = (): void => this.#interrupt("aborted");

  #interrupt(why: "timeout" | "aborted"): void {
    this.#interruption ??= why;
    this.#controller.abort();
  }

  #release(): void {
    clearTimeout(this.#deadline);
    this.request.signal?.removeEventListener("abort", this.#onAbort);
  }
}
