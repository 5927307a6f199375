// Before an agent is measured, it is handed one turn, and told in plain words what is wrong.

import { InputError } from "../../../shared/input-error.ts";
import { loopFailure } from "../../core/failure.ts";
import { listed } from "../../core/numbers.ts";
import { notify } from "../../core/terminal.ts";
import type { AgentName } from "../../registry.ts";
import type { ScriptSource } from "../../traffic/play.ts";
import type { ConversationRecording } from "../../traffic/recording.ts";
import { scriptOf, toolUsesOf } from "../../traffic/script.ts";
import { closedLoadDriver, warmUpLoad } from "../drivers/closed-load.ts";
import { causeOf, failuresOf } from "../figures.ts";
import { assignmentOf, backendOf, type SuiteOptions } from "../options.ts";
import { withGateway } from "../processes.ts";

const LISTED_TOOLS = 8;

/** Throws an `InputError` unless the run plays conversations, which are all that an agent can be given. */
export function conversationsFor(agent: string, { source }: SuiteOptions): ConversationRecording {
  if (source.kind === "recorded" && source.recording.holds === "conversations") {
    return source.recording;
  }
  throw new InputError(
    `the agent ${agent} needs conversations to answer. Name some with --recording, which import or gateway --record writes.`,
  );
}

export function warnOfTools(agent: string): void {
  notify(
    `The tools of ${agent} really run, many times and with the recorded arguments. Point them at test data.`,
  );
}

/** Throws a `Failure` if the turn fails. */
export async function tryFirstTurn(agent: AgentName, options: SuiteOptions): Promise<void> {
  const recording = conversationsFor(agent, options);
  const script = scriptOf(recording.conversations[0] as (typeof recording.conversations)[0], 0);
  const conversations: ScriptSource = async () => ({
    ...script,
    turns: script.turns.slice(0, 1),
    setupKey: "",
  });
  const size = { idPrefix: "first", concurrency: 1, runs: 1, staggerMs: 0 };
  const load = { ...warmUpLoad(options, size, backendOf(options, "instant", 0)), surveys: true };
  warnOfTools(agent);
  const timing = await withGateway(async (gateway) => {
    const assignment = assignmentOf(options, agent, { name: recording.name, conversations });
    const session = closedLoadDriver(gateway, () => assignment)(agent);
    return session
      .setUp()
      .then(() => session.run(load))
      .finally(() => session.stop());
  });
  const [failure] = failuresOf(timing);
  if (failure) throw loopFailure(agent, `on the agent ${agent}, ${causeOf(failure)}`);
  const difference = toolDifference(recording, timing.surveyed?.tools ?? []);
  if (difference) notify(`The tools of ${agent} differ from the recording's. ${difference}`);
}

export function toolDifference(
  { conversations }: ConversationRecording,
  offered: readonly string[],
): string | undefined {
  const replies = conversations.flatMap(({ calls }) => [...calls.values()]);
  const called = new Set(
    toolUsesOf(replies.map(({ reply }) => reply.message)).map((use) => use.name),
  );
  const setups = new Set([...conversations, ...replies].map(({ setup }) => setup));
  const known = new Set([...setups].flatMap(({ tools }) => tools.map(({ name }) => name)));
  const lacking = [...called].filter((name) => !offered.includes(name));
  const added = offered.filter((name) => known.size > 0 && !known.has(name) && !called.has(name));
  const sentences = [
    lacking.length > 0 &&
      `The recorded model calls ${some(lacking)}, which the agent's first turn does not offer. Such a call will probably fail.`,
    added.length > 0 &&
      `The agent also offers ${some(added)}, which the recorded model never calls.`,
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

function some(names: readonly string[]): string {
  const rest = names.length - LISTED_TOOLS;
  return listed([...names.slice(0, LISTED_TOOLS), ...(rest > 0 ? [`${rest} more`] : [])]);
}
