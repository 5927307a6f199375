// The adapter between the contract's saved runs and saving.ts. Each run is a thread.
import { AIMessage, type BaseMessage, type ToolMessage } from "@langchain/core/messages";
import type { ReactAgent } from "langchain";
import type { Ability } from "../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, type Twins } from "../../shared/agent/adapter.ts";
import type { AgentEvent } from "../../shared/agent/events.ts";
import type {
  Agent,
  AgentSpec,
  RunRequest,
  RunResult,
  SavedLoop,
} from "../../shared/agent/loop.ts";
import type { AssistantMessage, Message, ToolCall } from "../../shared/agent/messages.ts";
import { InputError } from "../../shared/input-error.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { inputDigest, needingApproval, otherMessages } from "../../shared/state/saved-run.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { forkTask, savedSteps } from "../langgraph/history.ts";
import { openStore } from "../langgraph/stores.ts";
import type { StockOptions } from "./agent.ts";
import { approvalOf, inputFor, waitingIn } from "./saving.ts";

type AgentFor = (run: Pick<AdaptedRun, "request" | "maxSteps">) => ReactAgent;

/** The parts of index.ts that a saved run shares with any other. */
interface Adapter {
  readonly abilities: readonly Ability[];
  readonly twins: Twins<BaseMessage>;
  stockAgents(endpoint: Endpoint, spec: AgentSpec, extras: Partial<StockOptions>): AgentFor;
  playStock(
    agent: ReactAgent,
    run: AdaptedRun,
    input: ReturnType<typeof inputFor>,
    thread: object,
  ): Promise<void>;
}

type Chunk = [mode: string, data: object];

export async function savedLoop(
  endpoint: Endpoint,
  settings: StoreSettings,
  { abilities, twins, stockAgents, playStock }: Adapter,
): Promise<SavedLoop> {
  if (settings.deltaMessages) {
    throw new InputError("langgraph-stock has no delta messages. Choose langgraph for those.");
  }
  const store = await openStore(settings);
  // A summary would replace the messages from which a resumed run's result is rebuilt.
  const savedAbilities = abilities.filter((ability) => ability !== "ownSummaries");

  function agentsOf({ system, tools }: AgentSpec): AgentFor {
    const asking = tools.filter(({ needsApproval }) => needsApproval).map(({ name }) => name);
    const guarded = tools.map((tool) => ({ ...tool, needsApproval: false }));
    const extras = { checkpointer: store.saver, middleware: approvalOf(asking) };
    return stockAgents(endpoint, { system, tools: guarded }, extras);
  }

  async function runThread(
    agentFor: AgentFor,
    spec: AgentSpec,
    request: RunRequest,
  ): Promise<RunResult> {
    const configurable = { thread_id: `${settings.id}/${request.key}` };
    const thread = { configurable, durability: settings.durability ?? "sync" };
    const given = request.messages.length;
    let retold = 0;
    let pending: ToolCall[] | undefined;
    let refusal: InputError | undefined;
    const waitingAfter = (messages: BaseMessage[]): ToolCall[] =>
      needingApproval(spec.tools, messageOf(messages.at(-1) as BaseMessage) as AssistantMessage);

    async function play(run: AdaptedRun): Promise<void> {
      const agent = agentFor(run);
      const state = await agent.graph.getState(thread);
      // The state has the results of unfinished steps too, in an order that may yet change.
      const checkpoint = state.tasks.length > 1 && (await store.saver.get(thread));
      const saved: BaseMessage[] =
        (checkpoint ? checkpoint.channel_values : state.values).messages ?? [];
      const began = saved.slice(0, given).map(messageOf);
      if (
        saved.length > 0 &&
        inputDigest(began, settings) !== inputDigest(request.messages, settings)
      ) {
        throw otherMessages(request);
      }
      retold = Math.max(0, saved.length - given);
      const verdict = waitingIn(state) && request.decide?.(waitingAfter(saved));

      /** The result is made from the stream, so the saved messages go first, one at a time. */
      async function* retelling(chunks: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
        let messages = saved;
        for (let count = given; count <= saved.length; count++) {
          yield ["values", { messages: saved.slice(0, count) }];
        }
        for await (const [mode, data] of chunks) {
          if ("__interrupt__" in data) pending = waitingAfter(messages);
          else yield [mode, data];
          if ("messages" in data) messages = data.messages as BaseMessage[];
        }
      }
      const stream = async (input: never, config: never): Promise<unknown> =>
        retelling((await agent.stream(input, config)) as never);
      const input = inputFor(state, twins.of(request.messages), verdict);
      await playStock({ stream } as unknown as ReactAgent, run, input, thread);
    }

    function onEvent(event: AgentEvent): void {
      if (event.type === "end")
        request.onEvent?.(pending ? { type: "end", stop: "paused" } : event);
      else if (retold === 0) request.onEvent?.(event);
      else if (event.type === "reply" || event.type === "tool_result") retold--;
    }

    const playOrRefuse = (run: AdaptedRun): Promise<void> =>
      play(run).catch((error) => {
        if (error instanceof InputError) refusal = error;
        throw error;
      });
    const adapted = adaptLoop(endpoint, savedAbilities, () => playOrRefuse).agent(spec);
    const result = await adapted.run({ ...request, onEvent });
    if (refusal) throw refusal;
    if (!pending) return result;
    const { error: _noAnswer, ...sofar } = result;
    return { ...sofar, stop: "paused", toolCalls: sofar.added.filter(isResult).length, pending };
  }

  const reader = {
    build: (spec: AgentSpec) => agentsOf(spec)({ request: { key: "", messages: [] }, maxSteps: 1 }),
    messageOf,
  };
  return {
    agent(spec): Agent {
      const agentFor = agentsOf(spec);
      return { run: (request) => runThread(agentFor, spec, request) };
    },
    steps: () => savedSteps(store, reader, settings),
    fork: (count, id) => forkTask(store, reader, settings, { count, id }),
    close: () => store.close(),
  };
}

function isResult({ role }: Message): boolean {
  return role === "tool";
}

function messageOf(saved: BaseMessage): Message {
  const { text } = saved;
  if (saved.type === "human") return { role: "user", text };
  if (!AIMessage.isInstance(saved)) {
    const { tool_call_id: callId, status } = saved as ToolMessage;
    return { role: "tool", callId, text, isError: status === "error" };
  }
  const toolCalls = (saved.tool_calls ?? []).map(({ id = "", name, args }) => ({
    id,
    name,
    arguments: JSON.stringify(args),
  }));
  return { role: "assistant", text, toolCalls };
}
