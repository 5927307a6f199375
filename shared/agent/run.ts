import { setTimeout as sleep } from "node:timers/promises";
import { ModelError, refusesRequest } from "../model/errors.ts";
import { type RawReply, type Reply, settleReply } from "../model/reply.ts";
import { type ReplyRules, withCallMade } from "../model/rules.ts";
import { readUsage } from "../model/wire.ts";
import { type ContextBudget, ContextWindow } from "./context.ts";
import type { AgentEvent, Stop } from "./events.ts";
import { type Limits, resolveLimits } from "./limits.ts";
import type { Approval, RunRequest, RunResult } from "./loop.ts";
import type { Message, ToolCall, ToolMessage } from "./messages.ts";
import { addCost, type CostStop, costOf, costStop } from "./prices.ts";
import { retryWaitMs } from "./retry.ts";
import { ResumedWindow, type RunTotals } from "./run-totals.ts";
import { addUsage, NO_USAGE, type Usage } from "./usage.ts";

/** One attempt at a model call, made in the loop's own way. It fails with a `ModelError`. */
export type Send = (messages: readonly Message[]) => Promise<RawReply>;

/** Ends a run from inside a model call, where a summary or a useless reply met the cost cap. */
class CostCapReached extends Error {}

/**
 * The totals of one run: its limits, its deadline, its counts and its events.
 * Every loop keeps them here, so that loops differ in mechanism and not in policy.
 */
export class Run {
  readonly request: RunRequest;
  readonly limits: Limits;
  /** Aborts when the caller does, or when time is up. */
  readonly signal: AbortSignal;
  /** What a person made of the latest reply's calls. Only a saved run can ask. */
  verdict: Approval | undefined;
  /** The request's rules, while they hold for the call under way. */
  rules: ReplyRules | undefined;

  readonly #controller = new AbortController();
  readonly #deadline: NodeJS.Timeout;
  readonly #counts = { modelCalls: 0, toolCalls: 0, retries: 0, modelMs: 0, waitMs: 0 };
  readonly #window: ContextWindow;
  #usage = NO_USAGE;
  #cost: number | null = 0;
  #summarising = false;
  #interruption: "timeout" | "aborted" | undefined;
  #ended = false;

  constructor(request: RunRequest, carried?: RunTotals) {
    this.request = request;
    this.limits = resolveLimits(request.limits);
    this.signal = this.#controller.signal;
    this.#window = carried?.view ? new ResumedWindow(carried.view) : new ContextWindow();
    const leftMs = this.limits.timeoutMs - (carried?.elapsedMs ?? 0);
    this.#deadline = setTimeout(() => this.interrupt("timeout"), Math.max(leftMs, 0));
    if (carried) {
      const { modelCalls, retries, modelMs, waitMs } = carried;
      Object.assign(this.#counts, { modelCalls, retries, modelMs, waitMs });
      this.#usage = carried.usage;
      this.#cost = carried.cost;
      if (leftMs <= 0) this.interrupt("timeout");
    }
    if (request.signal?.aborted) this.#onAbort();
    request.signal?.addEventListener("abort", this.#onAbort);
  }

  /** Names the limit that forbids another model call, if one does. */
  limitReached(): Stop | undefined {
    if (this.#interruption) return this.#interruption;
    if (this.#counts.modelCalls >= this.limits.maxSteps) return "max_steps";
    return this.#costStop()?.stop;
  }

  /**
   * Gets the next reply through `send`. It keeps the prompt within the context budget, and tries
   * again where the retry policy says so. `history` must only grow from one call to the next.
   */
  async callModel(history: readonly Message[], send: Send): Promise<Reply> {
    if (this.request.context) await this.#keepToBudget(history, send, this.request.context);
    const prompt = [...this.#window.view(history)]; // A copy, as a listener may keep it.
    this.emit({ type: "step", step: ++this.#counts.modelCalls, prompt });
    let halved = false;
    const { rules } = this.request;
    const holds = rules?.form || history.at(-1)?.role === "user";
    for (let attempt = 1; ; attempt++) {
      this.rules = holds && !rules?.isRefused ? rules : undefined;
      try {
        const isLast = attempt >= this.limits.maxAttempts;
        return await this.#attempt(this.#window.view(history), history, send, isLast);
      } catch (error) {
        if (this.rules && refusesRequest(error)) {
          this.rules.isRefused = true;
          continue;
        }
        const tooLong = error instanceof ModelError && error.kind === "overflow";
        const compaction = tooLong && !halved && this.#window.halve(history);
        if (compaction) {
          halved = true;
          this.#reportRetry(error, attempt, 0);
          this.emit(compaction);
        } else {
          await this.#waitToRetry(error, attempt);
        }
      }
    }
  }

  /** The result that an earlier process saved for a call of the latest reply. */
  recall(_call: ToolCall): ToolMessage | undefined {
    return undefined;
  }

  emit(event: AgentEvent): void {
    // Whoever shows deltas would show a summary, or a call's arguments, as if it were the answer.
    const isHidden = event.type === "delta" && (this.#summarising || this.rules?.isEvaded);
    if (this.#ended || isHidden) return;
    if (event.type === "tool_call") this.#counts.toolCalls++;
    this.request.onEvent?.(event);
  }

  /** Closes the totals. `messages` is the whole history, from the request's first message on. */
  end(stop: Stop, messages: readonly Message[], error?: string): RunResult {
    this.#release();
    const why = error ?? (stop === "error" ? this.#costStop()?.error : undefined);
    const cause = why === undefined ? {} : { error: why };
    this.emit({ type: "end", stop, ...cause });
    this.#ended = true;
    const answered = stop === "answer" || stop === "truncated";
    return {
      stop,
      text: answered ? (messages.at(-1)?.text ?? "") : "",
      ...cause,
      added: messages.slice(this.request.messages.length),
      history: this.#window.view(messages),
      ...this.#counts,
      usage: this.#usage,
      ...(this.request.prices && { cost: this.#cost }),
    };
  }

  /** Gives an interruption or a provider's failure its name. Anything else is a bug, and throws. */
  fail(error: unknown, messages: readonly Message[]): RunResult {
    if (this.#interruption) return this.end(this.#interruption, messages);
    if (error instanceof ModelError) return this.end("error", messages, error.message);
    const capped = error instanceof CostCapReached && this.#costStop();
    if (capped) return this.end(capped.stop, messages);
    this.#release();
    throw error;
  }

  protected spent(): Omit<RunTotals, "elapsedMs" | "view"> {
    const { modelCalls, retries } = this.#counts;
    const [modelMs, waitMs] = [Math.round(this.#counts.modelMs), Math.round(this.#counts.waitMs)];
    return { modelCalls, retries, modelMs, waitMs, usage: this.#usage, cost: this.#cost };
  }

  protected shown(history: readonly Message[]): Message[] {
    return [...this.#window.view(history)];
  }

  /** The model sees `prompt`. The ids of its calls must be new to all of `history`. */
  async #attempt(
    prompt: readonly Message[],
    history: readonly Message[],
    send: Send,
    isLast = false,
  ): Promise<Reply> {
    const startedAt = performance.now();
    let raw: RawReply;
    try {
      raw = await send(prompt);
    } catch (error) {
      if (error instanceof ModelError && error.usage) this.#charge(error.usage);
      throw error;
    } finally {
      this.#counts.modelMs += performance.now() - startedAt;
    }
    // Counted before the reply is judged: a provider bills for a useless one too.
    const usage = this.#charge(raw.usage);
    const settled = settleReply(withCallMade(raw, this.rules), history, this.#summarising);
    const reply = { ...settled, usage };
    if (this.rules?.firstTool && reply.message.toolCalls.length === 0) {
      this.rules.isEvaded = true;
      if (!isLast)
        throw new ModelError("transient", "the reply called no tool, although one was required.");
      this.rules.isRefused = true;
    }
    this.emit({ type: "reply", ...reply });
    return reply;
  }

  #charge(reported: unknown): Usage {
    const { usage } = readUsage(reported);
    this.#usage = addUsage(this.#usage, usage);
    if (this.request.prices) this.#cost = addCost(this.#cost, costOf(usage, this.request.prices));
    return usage;
  }

  async #waitToRetry(error: unknown, attempt: number): Promise<void> {
    if (this.signal.aborted || !(error instanceof ModelError)) throw error;
    const waitMs = retryWaitMs(error, attempt, this.limits);
    if (waitMs === undefined) throw error;
    if (this.#costStop()) throw new CostCapReached();
    this.#reportRetry(error, attempt, waitMs);
    const startedAt = performance.now();
    try {
      await sleep(waitMs, undefined, { signal: this.signal });
    } finally {
      this.#counts.waitMs += performance.now() - startedAt;
    }
  }

  #reportRetry(error: ModelError, attempt: number, waitMs: number): void {
    this.#counts.retries++;
    this.emit({ type: "retry", attempt, reason: error.message, waitMs });
  }

  async #keepToBudget(
    history: readonly Message[],
    send: Send,
    budget: ContextBudget,
  ): Promise<void> {
    const compaction = await this.#window.fit(history, budget, (prompt) =>
      this.#summarise(prompt, send),
    );
    if (compaction) this.emit(compaction);
    this.signal.throwIfAborted();
    if (this.#costStop()) throw new CostCapReached();
  }

  /** A model call like any other, except that the run can do without it. */
  async #summarise(prompt: readonly Message[], send: Send): Promise<string | undefined> {
    if (this.#counts.modelCalls + 2 > this.limits.maxSteps) return undefined; // No step to use it in.
    this.emit({ type: "step", step: ++this.#counts.modelCalls, prompt, purpose: "summary" });
    this.#summarising = true;
    this.rules = undefined;
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          const { message } = await this.#attempt(prompt, prompt, send);
          return message.toolCalls.length === 0 ? message.text.trim() : undefined;
        } catch (error) {
          await this.#waitToRetry(error, attempt);
        }
      }
    } catch (error) {
      if (error instanceof ModelError && !this.signal.aborted) return undefined;
      throw error;
    } finally {
      this.#summarising = false;
    }
  }

  #costStop(): CostStop | undefined {
    return costStop(this.#cost, this.limits.maxCost, this.request.prices);
  }

  readonly #onAbort = (): void => this.interrupt("aborted");

  protected interrupt(why: "timeout" | "aborted"): void {
    this.#interruption ??= why;
    this.#controller.abort();
  }

  #release(): void {
    clearTimeout(this.#deadline);
    this.request.signal?.removeEventListener("abort", this.#onAbort);
  }
}
