// A task's saved steps, from LangGraph's history of each thread, and a fork from one of them.
import type { BaseMessage } from "@langchain/core/messages";
import type { CheckpointTuple } from "@langchain/langgraph";
import type { ReactAgent } from "langchain";
import { z } from "zod";
import type { AgentSpec, SavedStep } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import { defineTool } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { explain, openStore, type Store } from "./stores.ts";

/** How one form of the loop reads what it saved. */
interface Reader {
  build(spec: AgentSpec): ReactAgent;
  messageOf(saved: BaseMessage): Message;
}

interface Step extends SavedStep {
  readonly checkpoint: string;
}

/** Has every node that a saved graph can have. It only reads. */
const EVERY_NODE: AgentSpec = {
  system: "",
  tools: [
    {
      ...defineTool({ name: "none", description: "", schema: z.object({}), run: () => "" }),
      needsApproval: true,
    },
  ],
};

export async function savedSteps(
  store: Store,
  { build, messageOf }: Reader,
  { id }: StoreSettings,
): Promise<Step[]> {
  const { graph } = build(EVERY_NODE);
  const steps: Step[] = [];
  try {
    for (const thread_id of await store.threads()) {
      const states = await oldestFirst(graph.getStateHistory({ configurable: { thread_id } }));
      let known = 0;
      for (const { values, config } of states) {
        const messages: BaseMessage[] = values.messages ?? [];
        if (known > 0 && messages.length > known) {
          steps.push({
            key: thread_id.slice(`${id}/`.length),
            added: messages.slice(known).map(messageOf),
            checkpoint: config.configurable?.checkpoint_id,
          });
        }
        known = messages.length;
      }
    }
  } catch (error) {
    throw explain(store.name, error);
  }
  return steps;
}

/**
 * LangGraph forks within a thread, which moves that thread's head. A task has several threads and
 * must stay as it is, so its checkpoints up to the step are copied to the threads of a new one.
 */
export async function forkTask(
  from: Store,
  reader: Reader,
  settings: StoreSettings,
  { count, id }: { count: number; id: string },
): Promise<void> {
  const steps = await savedSteps(from, reader, settings);
  const last = steps[count - 1];
  if (!last) {
    throw new InputError(
      `${settings.id} has ${steps.length} saved steps, and no step ${count}. List them with --steps.`,
    );
  }
  const to = await openStore({ ...settings, id, fresh: true });
  try {
    for (const key of new Set(steps.slice(0, count).map((step) => step.key))) {
      const source = { configurable: { thread_id: `${settings.id}/${key}` } };
      for (const tuple of await oldestFirst(from.saver.list(source))) {
        const isLast = tuple.checkpoint.id === last.checkpoint;
        await copy(isLast ? { ...tuple, pendingWrites: [] } : tuple, to, `${id}/${key}`);
        if (isLast) break;
      }
    }
  } catch (error) {
    throw explain(from.name, error);
  } finally {
    await to.close();
  }
}

async function copy(tuple: CheckpointTuple, { saver }: Store, thread_id: string): Promise<void> {
  const { checkpoint, metadata, parentConfig, pendingWrites = [] } = tuple;
  const checkpoint_id = parentConfig?.configurable?.checkpoint_id;
  const parent = { configurable: { thread_id, checkpoint_ns: "", checkpoint_id } };
  const config = await saver.put(
    parent,
    checkpoint,
    metadata as never,
    checkpoint.channel_versions,
  );
  for (const [task, writes] of Map.groupBy(pendingWrites, ([task]) => task)) {
    await saver.putWrites(
      config,
      writes.map(([, channel, value]) => [channel, value]),
      task,
    );
  }
}

async function oldestFirst<T>(newestFirst: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of newestFirst) items.push(item);
  return items.reverse();
}
