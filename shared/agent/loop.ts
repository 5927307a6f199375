// The contract that every loop keeps. loops/conformance/ holds each of them to it.

import type { Endpoint } from "../model/endpoint.ts";
import type { ReplyRules } from "../model/rules.ts";
import type { StoreSettings } from "../state/store.ts";
import type { ContextBudget } from "./context.ts";
import type { AgentEvent, Stop } from "./events.ts";
import type { Limits } from "./limits.ts";
import type { Message, ToolCall } from "./messages.ts";
import type { Prices } from "./prices.ts";
import type { Tool, ToolArguments } from "./tools.ts";
import type { Usage } from "./usage.ts";

export type CreateLoop = (endpoint: Endpoint) => Loop;

export interface Loop {
  /** Does the set-up that can be done once. The agent then serves any number of runs at a time. */
  agent(spec: AgentSpec): Agent;
  /** Declared by a loop that can save its runs, resume them, and pause them for approval. */
  readonly persistence?: Persistence;
  close(): Promise<void>;
}

export interface AgentSpec {
  readonly system: string;
  readonly tools: readonly Tool[];
}

export interface Agent {
  /** Every expected ending is a result, provider failures included. Only a bug rejects. */
  run(request: RunRequest): Promise<RunResult>;
}

export type Decision = { allow: true } | { allow: false; reason: string };

export type Approval = "approve" | "reject";

export interface RunOptions {
  readonly stream?: boolean;
  readonly limits?: Partial<Limits>;
  /** `limits.maxCost` needs them. */
  readonly prices?: Prices;
  /** Without it, the history is compacted only when the provider refuses it as too long. */
  readonly context?: ContextBudget;
  /**
   * Asked before each valid call, with its checked arguments. The tool runs only on `allow: true`.
   * It may take as long as the run has left, so that it can ask a person.
   */
  readonly beforeTool?: (call: ToolCall, args: ToolArguments) => Decision | Promise<Decision>;
  /** Asked when a saved run is found paused. With no verdict, it stays so. A new pause never asks. */
  readonly decide?: (pending: readonly ToolCall[]) => Approval | undefined;
  readonly signal?: AbortSignal;
  /** Called synchronously. It must not throw. */
  readonly onEvent?: (event: AgentEvent) => void;
}

export interface RunRequest extends RunOptions {
  /** A stable name in printable ASCII, such as "7/turn-3". The gateway knows the run by it. */
  readonly key: string;
  readonly messages: readonly Message[];
  /** A loop may ignore them. Ours ask the provider to enforce them, and go on without if it refuses. */
  readonly rules?: ReplyRules;
}

export interface RunResult {
  readonly stop: Stop;
  /** The final reply. Empty unless `stop` is "answer" or "truncated". */
  readonly text: string;
  /** The cause, when `stop` is "error". */
  readonly error?: string;
  /** The calls that wait for a verdict, when `stop` is "paused". */
  readonly pending?: readonly ToolCall[];
  /** All that this run added, uncompacted. A tool call never stands there without its result. */
  readonly added: readonly Message[];
  /** The history from which a next run goes on, as compacted. */
  readonly history: readonly Message[];
  readonly modelCalls: number;
  readonly toolCalls: number;
  readonly retries: number;
  readonly usage: Usage;
  /** Only with `prices`. Null when a reply came without usage. */
  readonly cost?: number | null;
  /** Time in model calls, failed attempts included. */
  readonly modelMs: number;
  /** Time spent waiting to retry. */
  readonly waitMs: number;
  /** Of a saved run: the time that it had taken before it was resumed. */
  readonly carriedMs?: number;
}

export interface Persistence {
  readonly spansMachines: boolean;
  /**
   * Take the task's lease first. Rejects with an `InputError` for state that is missing, damaged or
   * newer, and with a `StoreFailure` when the disk or the database fails.
   */
  open(settings: StoreSettings): Promise<SavedLoop>;
}

/**
 * A loop whose runs are saved by their keys. A run with a known key goes on from its last saved
 * step, and a finished one gives its result again with no call. Closing it closes only the store.
 */
export interface SavedLoop extends Loop {
  /** Oldest first. */
  steps(): Promise<SavedStep[]>;
  /** Starts the task `id` with the first `count` steps of this one, which stays as it is. */
  fork?(count: number, id: string): Promise<void>;
}

export interface SavedStep {
  readonly key: string;
  /** A reply, or tool results. */
  readonly added: readonly Message[];
}
