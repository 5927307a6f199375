// Plays conversations to a loop. This runs in the measured process, which holds only the
// conversations that are under way.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { DEFAULT_LIMITS } from "../../shared/agent/limits.ts";
import type { Agent, Loop } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import { canonicalJson } from "../../shared/text/strings.ts";
import type { AgentWorkload } from "../../shared/workloads/own.ts";
import type { Job, Outcome } from "../../shared/workloads/workload.ts";
import { NO_RESULT, type ToolSchema } from "./conversation.ts";
import type { ConversationScript, ScriptedResult, ScriptedTurn } from "./script.ts";
import { tagged } from "./tag.ts";

/** Gives the conversation of a job's number. Equal setups have the same `setupKey`. */
export type ScriptSource = (number: number) => Promise<ConversationScript & { setupKey: string }>;

/** An application would build an agent once, but a recording can have one for each conversation. */
const KEPT_AGENTS = 32;

/** The results that the current turn has not used yet. Agents are shared, and so are their tools. */
const unusedResults = new AsyncLocalStorage<ScriptedResult[]>();

/** With a `workload`, its system prompt and its real tools take the place of the recorded ones. */
export function onConversations(
  loop: Loop,
  source: ScriptSource,
  workload?: AgentWorkload,
): (job: Job) => Promise<Outcome> {
  const own = workload && loop.agent({ system: workload.system, tools: workload.tools });
  const agents = new LRUCache<string, Agent>({ max: KEPT_AGENTS });
  const limits = workload ? workload.limits : { maxResultChars: Number.POSITIVE_INFINITY };

  return async ({ id, number, restartClock, thinkMs, beginTurn, ...options }) => {
    const { setup, setupKey, turns, number: conversation } = await source(number);
    const agent =
      own ??
      agents.get(setupKey) ??
      loop.agent({ system: setup.system, tools: setup.tools.map(recordedTool) });
    agents.set(setupKey, agent);
    const tag = (message: Message): Message =>
      message.role === "user"
        ? { role: "user", text: tagged(message.text, conversation, id) }
        : message;

    restartClock?.();
    const transcript: string[] = [];
    const turnsMs: number[] = [];
    let history: readonly Message[] = [];
    let pausedMs = 0;
    for (const [index, turn] of turns.entries()) {
      if (index > 0 && thinkMs) pausedMs += await think(thinkMs, options.signal);
      beginTurn?.();
      const request = {
        ...options,
        key: `${id}/turn-${index + 1}`,
        messages: [...history, ...turn.messages.map(tag)],
        limits: { ...limits, maxSteps: turn.calls + DEFAULT_LIMITS.maxSteps },
      };
      const startedAt = performance.now();
      const result = await unusedResults.run([...turn.results], () => agent.run(request));
      turnsMs.push(performance.now() - startedAt);
      const { stop, error, text } = result;
      // A reply that was cut off when it was recorded is cut off again, and the user went on.
      if (stop !== "answer" && stop !== "truncated") return { stop, error, transcript, turnsMs };
      if (!isAnswerTo(turn, text)) {
        const wrong = `turn ${index + 1} of conversation ${conversation + 1} ended without its recorded answer.`;
        return { stop: "error", error: wrong, transcript, turnsMs };
      }
      transcript.push(text);
      history = result.history;
    }
    return { stop: "answer", transcript, turnsMs, pausedMs };
  };
}

/** The user's time between two turns. Gives how long it took. */
export async function think(ms: number, signal: AbortSignal | undefined): Promise<number> {
  const startedAt = performance.now();
  await sleep(ms, undefined, { signal }).catch(() => {}); // The next turn sees the signal.
  return performance.now() - startedAt;
}

function isAnswerTo({ answer }: ScriptedTurn, text: string): boolean {
  return answer === undefined || answer.trim() === text.trim();
}

/** A framework may change the arguments, as by filling in defaults. The order then decides. */
function recordedTool(schema: ToolSchema): Tool {
  return {
    ...schema,
    check: (args) => ({ args }),
    run(args): string {
      const unused = unusedResults.getStore() ?? [];
      const named = unused.filter(({ name }) => name === schema.name);
      const given = named.length > 1 && canonicalJson(args);
      const result = named.find((one) => one.arguments === given) ?? named[0];
      if (result) unused.splice(unused.indexOf(result), 1);
      return result?.text ?? NO_RESULT;
    },
  };
}
