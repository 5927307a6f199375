// The process in which a guest is first loaded and tried, so that its faults end no one else.
import { type Ability, BASIC_ABILITIES } from "../../../shared/agent/abilities.ts";
import { userMessage } from "../../../shared/agent/messages.ts";
import {
  GATES_PROMPT,
  GATES_SYSTEM_PROMPT,
  gateTools,
  readingOf,
} from "../../../shared/workloads/faults.ts";
import { serveParent } from "../../core/child.ts";
import { type LoopName, loadModule } from "../../registry.ts";

const api = {
  async abilities(name: LoopName): Promise<readonly Ability[]> {
    return (await loadModule(name)).abilities ?? BASIC_ABILITIES;
  },

  /** A small task with tools. Gives the cause, unless it ends in an answer. */
  async play(
    name: LoopName,
    baseUrl: string,
    key: string,
    stream: boolean,
  ): Promise<string | undefined> {
    const loop = (await loadModule(name)).createLoop({ baseUrl, model: "simulator" });
    const tools = gateTools(async (subject) => readingOf(subject, 0));
    const agent = loop.agent({ system: GATES_SYSTEM_PROMPT, tools });
    const { stop, error } = await agent.run({ key, stream, messages: [userMessage(GATES_PROMPT)] });
    await loop.close();
    return stop === "answer" ? undefined : (error ?? `it stopped with "${stop}"`);
  },
};

export type TrialApi = typeof api;
serveParent(api);
