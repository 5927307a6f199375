// "agent-loop-bench": the contract, and what a loop or a workload of one's own is written with.
export { ABILITIES, type Ability, type LoopModule } from "../shared/agent/abilities.ts";
export { type AdaptedRun, adaptLoop, callTool, type Play, Twins } from "../shared/agent/adapter.ts";
export type { ContextBudget } from "../shared/agent/context.ts";
export type { AgentEvent, Stop } from "../shared/agent/events.ts";
export type { Limits } from "../shared/agent/limits.ts";
export type {
  Agent,
  AgentSpec,
  CreateLoop,
  Decision,
  Loop,
  RunOptions,
  RunRequest,
  RunResult,
} from "../shared/agent/loop.ts";
export {
  type AssistantMessage,
  type Message,
  type ToolCall,
  type ToolMessage,
  type UserMessage,
  userMessage,
} from "../shared/agent/messages.ts";
export type { Prices } from "../shared/agent/prices.ts";
export {
  currentTurn,
  type Script,
  type ScriptedReply,
  type ScriptRequest,
} from "../shared/agent/script.ts";
export { Sequence } from "../shared/agent/sequence.ts";
export type { Tally } from "../shared/agent/tally.ts";
export { defineTool, type Tool, type ToolArguments } from "../shared/agent/tools.ts";
export type { Usage } from "../shared/agent/usage.ts";
export { InputError } from "../shared/input-error.ts";
export { CONVERSATION_HEADER, type Endpoint } from "../shared/model/endpoint.ts";
export {
  type AgentWorkload,
  type CustomWorkload,
  defineWorkload,
} from "../shared/workloads/own.ts";
export type { Job, Outcome } from "../shared/workloads/workload.ts";
