import type { Script } from "../../../shared/agent/script.ts";
import { debaterScript, judgeScript } from "../../../shared/debate/debate.script.ts";
import { patternsScript } from "../../../shared/patterns/patterns.script.ts";
import { anyAgentScript } from "../../../shared/workloads/any-agent.script.ts";
import { askScript } from "../../../shared/workloads/ask.script.ts";
import { CODING_ROLE } from "../../../shared/workloads/coding/coding.ts";
import { watchScript } from "../../../shared/workloads/context.script.ts";
import { conversationScript } from "../../../shared/workloads/conversation.script.ts";
import { clerkScript } from "../../../shared/workloads/durability.script.ts";
import { gatesScript } from "../../../shared/workloads/faults.script.ts";
import { auditScript } from "../../../shared/workloads/overhead.script.ts";
import { shopperScript } from "../../../shared/workloads/shopping/shopping.script.ts";
import { triageScript } from "../../../shared/workloads/triage/triage.script.ts";

/** The simulator's models. The first that knows a request answers it, and the last knows all. */
export const SCRIPTS: readonly Script[] = [
  debaterScript,
  judgeScript,
  conversationScript,
  gatesScript,
  auditScript,
  clerkScript,
  watchScript,
  triageScript,
  patternsScript,
  shopperScript,
  anyAgentScript,
  askScript,
];

/** The agent whose sizes the coding workload has ran on a model with a larger window than the usual one. */
export function ownContextTokens(system: string): number | undefined {
  return system.includes(CODING_ROLE) ? 1_000_000 : undefined;
}

// The quality suite gives the simulator these in place of the list above.
export { probeScripts, type Vice } from "../../../shared/debate/probes/probes.script.ts";
