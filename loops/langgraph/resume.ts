// The loop on a checkpointer. Each run is a thread. LangGraph saves its steps, pauses it with
// `interrupt`, and finds where to go on.
// It does not use `humanInTheLoopMiddleware`, so that both loops word a rejection alike.

import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import {
  Command,
  interrupt,
  MessagesDeltaValue,
  StateSchema,
  type StateSnapshot,
} from "@langchain/langgraph";
import {
  type AgentMiddleware,
  createAgent,
  createMiddleware,
  MiddlewareError,
  type ReactAgent,
} from "langchain";
import type {
  Agent,
  AgentSpec,
  Approval,
  RunRequest,
  RunResult,
  SavedLoop,
} from "../../shared/agent/loop.ts";
import type { AssistantMessage, Message, ToolCall } from "../../shared/agent/messages.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import { needingApproval, SavedRun } from "../../shared/state/saved-run.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { forkTask, savedSteps } from "./history.ts";
import { toGraphInput } from "./messages.ts";
import { agentParts, LimitReached, type RunContext, resultOf, type Saving } from "./middleware.ts";
import { historyFrom, restored, stamped, stampOf, withVerdict } from "./stamps.ts";
import { openStore } from "./stores.ts";

export async function checkpointedLoop(
  model: BaseChatModel,
  breakpoints: boolean | undefined,
  settings: StoreSettings,
): Promise<SavedLoop> {
  const store = await openStore(settings);
  function build(spec: AgentSpec): ReactAgent {
    const parts = agentParts(spec, breakpoints);
    const asks = spec.tools.some(({ needsApproval }) => needsApproval);
    return createAgent({
      ...parts,
      model,
      middleware: [...parts.middleware, ...(asks ? [approval(spec.tools)] : [])],
      checkpointer: store.saver,
      version: "v2", // A task for each call, so that one that has finished is not run again.
      ...(settings.deltaMessages && {
        stateSchema: new StateSchema({ messages: MessagesDeltaValue }),
      }),
    }) as unknown as ReactAgent;
  }
  const reader = { build, messageOf: restored };
  return {
    agent(spec): Agent {
      const agent = build(spec);
      return { run: (request) => runThread(agent, request, settings) };
    },
    steps: () => savedSteps(store, reader, settings),
    fork: (count, id) => forkTask(store, reader, settings, { count, id }),
    close: () => store.close(),
  };
}

/** A node between the model and the tools, so the verdict is saved before any tool runs. */
function approval(tools: readonly Tool[]): AgentMiddleware {
  return createMiddleware({
    name: "Approval",
    afterModel({ messages }) {
      const reply = messages.at(-1) as AIMessage;
      const pending = needingApproval(tools, restored(reply) as AssistantMessage);
      if (pending.length === 0) return undefined;
      return { messages: [withVerdict(reply, interrupt(pending) as Approval)] };
    },
  });
}

async function runThread(
  agent: ReactAgent,
  request: RunRequest,
  settings: StoreSettings,
): Promise<RunResult> {
  const configurable = { thread_id: `${settings.id}/${request.key}` };
  const state = await agent.graph.getState({ configurable });
  const twins: BaseMessage[] = state.values.messages ?? [];
  const stamps = twins.flatMap((twin) => stampOf(twin) ?? []);
  const run = new SavedRun(
    request,
    stamps.map(({ books }) => books),
    settings,
  );
  const messages = historyFrom(request.messages, twins);
  const last = stamps.at(-1);
  if (last?.toolCalls.length === 0) return run.end(last.cutOff ? "truncated" : "answer", messages);

  const context: RunContext = { run, history: wholeRounds(messages), saving: savingFor(run) };
  const waiting = last?.verdict
    ? undefined
    : pendingIn(state.tasks.flatMap((task) => task.interrupts));
  const verdict = waiting && request.decide?.(waiting);
  if (waiting && !verdict) return run.pause(context.history, waiting);
  try {
    const { __interrupt__: interrupts = [] } = await agent.invoke(
      inputFor(state, request, verdict),
      {
        context,
        configurable,
        durability: settings.durability ?? "sync",
        signal: run.signal,
        recursionLimit: 3 * run.limits.maxSteps + 4, // The step cap comes first.
      } as never,
    );
    const pending = pendingIn(interrupts);
    if (pending) return run.pause(context.history, pending);
  } catch (error) {
    const cause = MiddlewareError.isInstance(error) ? error.cause : error;
    if (!(cause instanceof LimitReached)) return run.fail(cause, context.history);
  }
  return resultOf(context);
}

function inputFor(state: StateSnapshot, request: RunRequest, verdict?: Approval): never {
  if (verdict) return new Command({ resume: verdict }) as never;
  // Null goes on from the latest checkpoint. Copies have twins with no other run's stamp on them.
  const messages = request.messages.map((message) => ({ ...message }));
  return (state.createdAt ? null : { messages: toGraphInput(messages) }) as never;
}

function pendingIn(interrupts: readonly { value?: unknown }[]): ToolCall[] | undefined {
  return interrupts[0]?.value as ToolCall[] | undefined;
}

function savingFor(run: SavedRun): Saving {
  const given = run.request.messages;
  return {
    historyOf: (twins) => historyFrom(given, twins),
    twinOf: (reply, history) => stamped(reply, run.totalsAfter(history)),
    openRound(context, twins): void {
      const at = twins.findLastIndex((twin) => AIMessage.isInstance(twin));
      run.verdict = stampOf(twins[at])?.verdict;
      context.reply ??= restored(twins[at] as BaseMessage) as AssistantMessage;
      context.results ??= new Map();
    },
  };
}

/** Without a last reply whose calls are not all answered. */
function wholeRounds(messages: readonly Message[]): readonly Message[] {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const calls = (messages[at] as AssistantMessage | undefined)?.toolCalls.length ?? 0;
  return messages.length - at - 1 < calls ? messages.slice(0, at) : messages;
}
