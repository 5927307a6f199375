import { withoutKey } from "../text/secrets.ts";
import { clip } from "../text/strings.ts";
import type { AgentEvent, DeltaKind, Stop } from "./events.ts";
import type { RunRequest, RunResult } from "./loop.ts";
import type { AssistantMessage, Message, ToolCall, ToolMessage } from "./messages.ts";
import { addCost, costOf } from "./prices.ts";
import { estimateTokens } from "./trim.ts";
import { addUsage, NO_USAGE, type Usage } from "./usage.ts";

export interface TalliedReply {
  readonly text: string;
  readonly toolCalls: readonly ToolCall[];
  /** A count that is missing was not reported. */
  readonly usage?: Partial<Usage>;
  /** The reply ran into the output limit. */
  readonly cutOff?: boolean;
}

/** Turns what a framework did in one run into the contract's events and result. It never steers. */
export class Tally {
  readonly request: RunRequest;

  readonly #apiKey: string | undefined;
  readonly #added: Message[] = [];
  readonly #counts = { modelCalls: 0, toolCalls: 0, retries: 0, modelMs: 0, waitMs: 0 };
  /** The latest reply, while some of its calls have no result. */
  #round: { reply: AssistantMessage; results: (ToolMessage | undefined)[] } | undefined;
  #answered: "answer" | "truncated" | undefined;
  /** What stands in for the first `covers` messages. */
  #summary: { message: Message; covers: number } | undefined;
  #usage = NO_USAGE;
  #cost: number | null = 0;
  #stepStartedAt: number | undefined;
  /** The failed attempts of the call under way. */
  #attempts = 0;
  #ended = false;

  /** `apiKey` is kept out of the reasons for retries, which can quote a provider's error. */
  constructor(request: RunRequest, apiKey?: string) {
    this.request = request;
    this.#apiKey = apiKey;
  }

  get modelCalls(): number {
    return this.#counts.modelCalls;
  }

  /** Set while the latest reply is one that calls no tool. */
  get answered(): "answer" | "truncated" | undefined {
    return this.#answered;
  }

  /** A model call starts. After one that gave no reply, it is the same call, tried again. */
  step(): void {
    if (this.#stepStartedAt !== undefined) return;
    this.#answered = undefined;
    this.#attempts = 0;
    this.#stepStartedAt = performance.now();
    this.#emit({ type: "step", step: ++this.#counts.modelCalls });
  }

  delta(kind: DeltaKind, text: string): void {
    this.#emit({ type: "delta", kind, text });
  }

  /** The call under way is tried again, so its deltas are void. An unknown wait counts as model time. */
  retry(cause: string, waitMs = 0): void {
    const reason = clip(withoutKey(cause, this.#apiKey), 300);
    this.#counts.retries++;
    this.#counts.waitMs += waitMs;
    this.#emit({ type: "retry", attempt: ++this.#attempts, reason, waitMs });
  }

  reply({ text, toolCalls, usage: reported, cutOff = false }: TalliedReply): AssistantMessage {
    this.#endStep();
    const message: AssistantMessage = { role: "assistant", text, toolCalls };
    const usage = this.#spend(reported);
    if (toolCalls.length > 0) {
      this.#round = { reply: message, results: toolCalls.map(() => undefined) };
    } else {
      this.#added.push(message);
      this.#answered = cutOff ? "truncated" : "answer";
    }
    this.#emit({ type: "reply", message, usage, cutOff });
    this.#counts.toolCalls += toolCalls.length;
    for (const call of toolCalls) this.#emit({ type: "tool_call", call });
    return message;
  }

  /** Results may come in any order. One that no call waits for is ignored. */
  result(callId: string, text: string, isError = false): ToolMessage {
    const message: ToolMessage = { role: "tool", callId, text, isError };
    if (!this.#round) return message;
    const { reply, results } = this.#round;
    const at = reply.toolCalls.findIndex(({ id }, index) => id === callId && !results[index]);
    if (at < 0) return message;
    results[at] = message;
    if (results.every((result) => result !== undefined)) {
      this.#added.push(reply, ...results);
      this.#round = undefined;
    }
    this.#emit({ type: "tool_result", message });
    return message;
  }

  /** The framework asked the model for a summary, beside the call under way. */
  summaryCall(usage?: Partial<Usage>): void {
    this.#counts.modelCalls++;
    this.#spend(usage);
  }

  /** From here on, `message` stands in for all of the history but its last `kept` messages. */
  summarised(message: Message, kept: number): void {
    const before = this.#history();
    this.#summary = { message, covers: this.request.messages.length + this.#added.length - kept };
    this.#emit({
      type: "compaction",
      cause: "budget",
      strategy: "summarise",
      dropped: before.length - kept,
      tokensBefore: estimateTokens(before),
      tokensAfter: estimateTokens(this.#history()),
    });
  }

  end(stop: Stop, error?: string): RunResult {
    this.#endStep();
    const cause = error === undefined ? {} : { error };
    this.#emit({ type: "end", stop, ...cause });
    this.#ended = true;
    const added = [...this.#added];
    return {
      stop,
      text: stop === "answer" || stop === "truncated" ? (added.at(-1)?.text ?? "") : "",
      ...cause,
      added,
      history: this.#history(),
      ...this.#counts,
      modelMs: Math.max(0, this.#counts.modelMs - this.#counts.waitMs),
      usage: this.#usage,
      ...(this.request.prices && { cost: this.#cost }),
    };
  }

  #spend(reported: Partial<Usage> | undefined): Usage {
    const usage = {
      input: reported?.input ?? null,
      output: reported?.output ?? null,
      cacheRead: reported?.cacheRead ?? null,
      cacheWrite: reported?.cacheWrite ?? null,
    };
    const { prices } = this.request;
    this.#usage = addUsage(this.#usage, usage);
    if (prices) this.#cost = addCost(this.#cost, costOf(usage, prices));
    return usage;
  }

  #history(): Message[] {
    const all = [...this.request.messages, ...this.#added];
    return this.#summary ? [this.#summary.message, ...all.slice(this.#summary.covers)] : all;
  }

  #endStep(): void {
    if (this.#stepStartedAt === undefined) return;
    this.#counts.modelMs += performance.now() - this.#stepStartedAt;
    this.#stepStartedAt = undefined;
  }

  #emit(event: AgentEvent): void {
    if (!this.#ended) this.request.onEvent?.(event);
  }
}
