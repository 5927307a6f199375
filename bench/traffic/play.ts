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
import { machineMs } from "../core/load.ts";
import { NO_RESULT, type Setup, type ToolSchema } from "./conversation.ts";
import type { ConversationScript, ScriptedResult, ScriptedRun } from "./script.ts";
import { keyOfPart } from "./turns.ts";

/** Gives the conversation of a job's number. Equal setups have equal `setupKeys`. */
export type ScriptSource = (
  number: number,
) => Promise<ConversationScript & { setupKeys: readonly string[] }>;

export interface Played extends Outcome {
  /** When each turn began, by `machineMs`. */
  readonly turnsAt?: readonly number[];
  /** The turns in which an agent was seen to pass the model's answer on to the user. */
  readonly shownAnswers?: number;
}

type PlayRun = (run: ScriptedRun) => Promise<void>;

/** An application would build an agent once, but a recording can have one for each conversation. */
const KEPT_AGENTS = 32;

/** The results that the current run has not used yet. Agents are shared, and so are their tools. */
const current = new AsyncLocalStorage<{
  unused: ScriptedResult[];
  playRun: PlayRun;
  waitsForTools?: boolean;
}>();

/** With a `workload`, its system prompt and its real tools take the place of the main agent's. */
export function onConversations(
  loop: Loop,
  source: ScriptSource,
  workload?: AgentWorkload,
): (job: Job) => Promise<Played> {
  const own = workload && loop.agent({ system: workload.system, tools: workload.tools });
  const agents = new LRUCache<string, Agent, Setup>({
    max: KEPT_AGENTS,
    memoMethod: (_key, _stale, { context: { system, tools } }) =>
      loop.agent({ system, tools: tools.map(recordedTool) }),
  });
  const limits = workload ? workload.limits : { maxResultChars: Number.POSITIVE_INFINITY };

  return async ({
    id,
    number,
    restartClock,
    thinkMs,
    waitsForTools,
    beginTurn,
    onEvent,
    ...options
  }) => {
    const { setups, setupKeys, turns, number: conversation } = await source(number);
    const parts = setups.map((context, part) => ({
      agent: own && setups.length === 1 ? own : agents.memo(setupKeys[part] as string, { context }),
      history: [] as readonly Message[],
    }));
    restartClock?.();
    const [transcript, turnsMs, turnsAt]: [string[], number[], number[]] = [[], [], []];
    let pausedMs = 0;
    let failure: Pick<Outcome, "stop" | "error"> | undefined;
    for (const [index, turn] of turns.entries()) {
      let answer = turn.answer;
      const playRun: PlayRun = async (run) => {
        if (failure) return;
        const part = parts[run.part] as (typeof parts)[0];
        const request = {
          ...options,
          onEvent: run.isMain ? onEvent : undefined,
          key: keyOfPart(id, { conversation, number: index }, run.part),
          messages: [...part.history, ...run.messages],
          limits: { ...limits, maxSteps: run.calls + DEFAULT_LIMITS.maxSteps },
        };
        const agent = (run.isMain && own) || part.agent;
        const { stop, error, text, history } = await current.run(
          { unused: [...run.results], playRun, waitsForTools },
          () => agent.run(request),
        );
        // A reply that was cut off when it was recorded is cut off again, and the user went on.
        if (stop !== "answer" && stop !== "truncated") failure ??= { stop, error };
        else if (run.answer !== undefined && run.answer.trim() !== text.trim()) {
          const wrong = `turn ${index + 1} of conversation ${conversation + 1} ended without its recorded answer.`;
          failure ??= { stop: "error", error: wrong };
        }
        if (run.isMain) answer = text;
        part.history = history;
      };

      if (index > 0 && thinkMs) pausedMs += await think(thinkMs, options.signal);
      beginTurn?.();
      const startedAt = machineMs();
      const running = startAll(turn.runs, playRun);
      await Promise.all(running.filter((_, at) => !turn.runs[at]?.isLate));
      const answeredAt = machineMs();
      turnsAt.push(startedAt);
      turnsMs.push(answeredAt - startedAt);
      if (turn.runs.some(({ isLate }) => isLate)) {
        await Promise.all(running);
        pausedMs += machineMs() - answeredAt;
      }
      if (failure) return { ...failure, transcript, turnsMs };
      transcript.push(answer ?? "");
    }
    return { stop: "answer", transcript, turnsMs, turnsAt, pausedMs };
  };
}

/** Each run waits for those that had ended when it began, and for the earlier ones of its thread. */
function startAll(runs: readonly ScriptedRun[], playRun: PlayRun): Promise<void>[] {
  const running: Promise<void>[] = [];
  for (const run of runs) {
    const earlier = running.filter(
      (_, at) => runs[at]?.part === run.part || Number(runs[at]?.endMs) <= run.startMs,
    );
    running.push(earlier.length > 0 ? Promise.all(earlier).then(() => playRun(run)) : playRun(run));
  }
  return running;
}

/** The user's time between two turns. Gives how long it took. */
export async function think(ms: number, signal: AbortSignal | undefined): Promise<number> {
  const startedAt = performance.now();
  await sleep(ms, undefined, { signal }).catch(() => {}); // The next turn sees the signal.
  return performance.now() - startedAt;
}

/** A framework may change the arguments, as by filling in defaults. The order then decides. */
function recordedTool(schema: ToolSchema): Tool {
  return {
    ...schema,
    check: (args) => ({ args }),
    run(args): string | Promise<string> {
      const { unused = [], playRun, waitsForTools } = current.getStore() ?? {};
      const named = unused.filter(({ name }) => name === schema.name);
      const given = named.length > 1 && canonicalJson(args);
      const result = named.find((one) => one.arguments === given) ?? named[0];
      if (!result || !playRun) return NO_RESULT;
      unused.splice(unused.indexOf(result), 1);
      const waits = [
        ...startAll(result.runs, playRun),
        ...(waitsForTools && result.ms ? [sleep(result.ms)] : []),
      ];
      if (waits.length === 0) return result.text;
      return Promise.all(waits).then(() => result.text);
    },
  };
}
