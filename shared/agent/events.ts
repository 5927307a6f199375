import type { AssistantMessage, Message, ToolCall, ToolMessage } from "./messages.ts";
import type { Usage } from "./usage.ts";

/** Why a run ended. */
export type Stop =
  "answer" | "max_steps" | "max_cost" | "timeout" | "aborted" | "truncated" | "paused" | "error";

export type DeltaKind = "text" | "reasoning" | "tool_call";

/** What a run reports as it happens. Nothing follows `end`. */
export type AgentEvent =
  /** A model call starts, on `prompt`. One that asks for a summary says so, and sends no deltas. */
  | { type: "step"; step: number; prompt?: readonly Message[]; purpose?: "summary" }
  /** A piece of a streamed reply. */
  | { type: "delta"; kind: DeltaKind; text: string }
  /** The attempt failed: its deltas are void, and the reply starts again after the wait. */
  | { type: "retry"; attempt: number; reason: string; waitMs: number }
  | { type: "reply"; message: AssistantMessage; usage: Usage; cutOff: boolean }
  | { type: "tool_call"; call: ToolCall }
  /** Comes as each tool finishes. The history has the results in call order. */
  | { type: "tool_result"; message: ToolMessage }
  | Compaction
  | { type: "end"; stop: Stop; error?: string };

/** From here on, the model is shown a shorter history. */
export interface Compaction {
  type: "compaction";
  cause: "budget" | "overflow";
  /** What was done, which is "trim" when no summary was to be had. */
  strategy: "trim" | "summarise";
  /** How many messages went. Zero when results were only shortened. */
  dropped: number;
  /** Estimates. */
  tokensBefore: number;
  tokensAfter: number;
}
