import { hash } from "node:crypto";
import type { AgentEvent, Stop } from "../agent/events.ts";
import type { RunRequest, RunResult } from "../agent/loop.ts";
import type { AssistantMessage, Message, ToolCall } from "../agent/messages.ts";
import { costOf } from "../agent/prices.ts";
import { Run } from "../agent/run.ts";
import type { RunTotals } from "../agent/run-totals.ts";
import type { Tool } from "../agent/tools.ts";
import { InputError } from "../input-error.ts";
import { StoreFailure } from "./errors.ts";
import type { StoreSettings } from "./store.ts";

/** Saved with each reply. `input` is a digest of the messages that the run began with. */
export interface SavedTotals extends RunTotals {
  readonly input: string;
}

/** A run that may have begun in another process. Both loops resume by these rules. */
export class SavedRun extends Run {
  readonly #input: string;
  readonly #carriedMs: number;
  readonly #startedAt = performance.now();
  #compacted = false;

  /** `earlier` are the totals of the run's saved replies, oldest first. */
  constructor(
    request: RunRequest,
    earlier: readonly SavedTotals[],
    settings: Pick<StoreSettings, "redact">,
  ) {
    const input = inputDigest(request.messages, settings);
    const last = earlier.at(-1);
    if (last && last.input !== input) throw otherMessages(request);
    const view = earlier.findLast(({ view }) => view)?.view;
    // A run that began without prices has counted no cost, and a new cap must not forget it.
    const { prices } = request;
    const unpriced = prices && last?.cost === 0 && { cost: costOf(last.usage, prices) };
    super(request, last && { ...last, view, ...unpriced });
    this.#input = input;
    this.#carriedMs = last?.elapsedMs ?? 0;
  }

  /** The totals to save with the reply to `history`. A view is saved once, so that size stays linear. */
  totalsAfter(history: readonly Message[]): SavedTotals {
    const view = this.#compacted && { messages: this.shown(history), covers: history.length };
    this.#compacted = false;
    const elapsedMs = Math.round(this.#carriedMs + performance.now() - this.#startedAt);
    return { input: this.#input, ...this.spent(), elapsedMs, ...(view && { view }) };
  }

  pause(messages: readonly Message[], pending: readonly ToolCall[]): RunResult {
    return { ...this.end("paused", messages), pending };
  }

  override emit(event: AgentEvent): void {
    if (event.type === "compaction") this.#compacted = true;
    super.emit(event);
  }

  override end(stop: Stop, messages: readonly Message[], error?: string): RunResult {
    const result = super.end(stop, messages, error);
    const toolCalls = result.added.filter(({ role }) => role === "tool").length;
    return { ...result, toolCalls, carriedMs: this.#carriedMs };
  }

  override fail(error: unknown, messages: readonly Message[]): RunResult {
    if (!(error instanceof StoreFailure)) return super.fail(error, messages);
    const result = this.end("error", messages, error.message);
    this.interrupt("aborted"); // What a running tool returns could not be saved.
    return result;
  }
}

export function inputDigest(
  messages: readonly Message[],
  { redact = (json) => json }: Pick<StoreSettings, "redact">,
): string {
  const texts = JSON.stringify(messages.map(({ role, text }) => [role, text]));
  // A key that was struck from a saved speech comes back from the referee in round brackets.
  return hash("sha256", redact(texts).replaceAll("(key)", "[key]")).slice(0, 12);
}

export function otherMessages({ key }: RunRequest): InputError {
  return new InputError(
    `the run ${key} was saved with other messages. Resume it with the release that began it, or start again.`,
  );
}

/** The calls that a person must decide on before any call of the reply runs. */
export function needingApproval(tools: readonly Tool[], reply: AssistantMessage): ToolCall[] {
  return reply.toolCalls.filter(
    (call) =>
      call.unreadable === undefined &&
      tools.some(({ name, needsApproval }) => needsApproval && name === call.name),
  );
}
