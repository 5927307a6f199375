// Before an agent is measured, it is handed one turn, and told in plain words what is wrong.

import { InputError } from "../../../shared/input-error.ts";
import { Failure, loopFailure } from "../../core/failure.ts";
import { listed } from "../../core/numbers.ts";
import { notify } from "../../core/terminal.ts";
import type { AgentName } from "../../registry.ts";
import { type Conversation, callsOf, toolUsesOf } from "../../traffic/conversation.ts";
import type { ScriptSource } from "../../traffic/play.ts";
import type { ConversationRecording } from "../../traffic/recording.ts";
import { scriptOf } from "../../traffic/script.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import { causeOf, failuresOf } from "../figures.ts";
import type { SuiteOptions } from "../options.ts";
import { Worker, withGateway } from "../processes.ts";
import { lacksTools, recordAgain } from "../stale.ts";
import { warmUpLoad } from "./closed-load.ts";

const LISTED_TOOLS = 8;

/** Throws an `InputError` unless the run plays conversations, which are all that an agent can be given. */
export function conversationsFor(agent: string, { source }: SuiteOptions): ConversationRecording {
  if (source.conversations) return source.conversations;
  throw new InputError(
    `the agent ${agent} needs conversations to answer. Name some with --recording, which record or import writes.`,
  );
}

export function warnOfTools(agent: string): void {
  notify(
    `The tools of ${agent} really run, many times and with the recorded arguments. Point them at test data.`,
  );
}

/** Throws a `Failure` if the turn fails. `run` and `check` give an agent nothing more until it has passed. */
export async function tryFirstTurn(agent: AgentSetup, options: SuiteOptions): Promise<void> {
  await playFirstTurn(agent, options).catch(async (error: unknown) => {
    if (error instanceof UnknownAsker && (await passesAsStranger(agent, options))) return;
    if (agent.replaced.length > 0 && agent.file.kind !== "running") {
      notify(
        `The agent had dummies for ${listed(agent.replaced)}. If it needs one of them, name that under "keepEnv".`,
      );
    }
    throw error;
  });
}

/** None of the agent's calls came from a part that the recording knows. */
class UnknownAsker extends Failure {}

/** Only now may such a call have the main agent's reply, which a guard would otherwise get. */
async function passesAsStranger(agent: AgentSetup, options: SuiteOptions): Promise<boolean> {
  agent.otherPrompts = "all";
  return playFirstTurn(agent, options).then(
    () => true,
    () => false,
  );
}

async function playFirstTurn(agent: AgentSetup, options: SuiteOptions): Promise<void> {
  const { path, kind } = agent.file;
  const recording = conversationsFor(path, options);
  const script = scriptOf(recording.conversations[0] as Conversation);
  const conversations: ScriptSource = async () => ({
    ...script,
    // An agent may answer a greeting without its model.
    turns: script.turns.slice(
      0,
      1 +
        Math.max(
          0,
          script.turns.findIndex(({ runs }) => runs.length > 0),
        ),
    ),
    setupKeys: [],
  });
  const size = { idPrefix: "first", concurrency: 1, runs: 1, staggerMs: 0 };
  const { backend, plan } = warmUpLoad(
    options,
    size,
    options.source.backendOf(options, "instant", 0),
  );
  const { timing, surveyed, findings } = await withGateway(async (gateway) => {
    const work = { name: recording.name, conversations };
    const loop = path as AgentName;
    const worker = new Worker(gateway, { loop, work, agent: { ...agent, isOnTrial: true } });
    try {
      await gateway.api.begin(backend); // An agent may send outside requests as it starts.
      await worker.setUp();
      await gateway.api.beginSurvey(backend);
      const driven = worker.time(worker.api.drive(plan));
      const hasFailed = await driven.then(
        (timing) => failuresOf(timing).length > 0,
        () => true,
      );
      const surveyed = await gateway.api.surveyed();
      // Some frameworks throw when the model calls a tool that they lack, and some agents then exit.
      if (hasFailed && surveyed?.lackingTools.size) {
        const stale = `${lacksTools(surveyed.lackingTools)} ${recordAgain(path, recording.path)}`;
        throw loopFailure(path, `the agent ${path} failed its first turn. ${stale}`, stale);
      }
      return { timing: await driven, findings: await worker.sealing?.findings(), surveyed };
    } finally {
      await worker.stop();
    }
  });
  const [failure] = failuresOf(timing);
  if (failure) {
    const unquoted = `the agent ${path} failed its first turn.`;
    const error = loopFailure(path, `on the agent ${path}, ${causeOf(failure)}`, unquoted);
    throw timing.wire.unmatchedCalls > 0 ? new UnknownAsker(error.message, error) : error;
  }
  agent.isHandedOver = kind !== "running" && findings?.hasStranger;
  if (agent.isHandedOver) {
    notify(
      `The model calls of ${path} come from a process that loop-bench did not start, such as a container. That process is not sealed, and its CPU and memory are not measured.`,
    );
  }
  const difference = toolDifference(
    recording,
    [...(surveyed?.askers.values() ?? [])].flatMap(({ tools }) => [...tools]),
  );
  if (difference) notify(`The tools of ${path} differ from the recording's. ${difference}`);
}

function toolDifference(
  { conversations }: ConversationRecording,
  offered: readonly string[],
): string | undefined {
  const threads = conversations.flatMap((one) => one.threads);
  const replies = conversations.flatMap(callsOf);
  const called = new Set(
    toolUsesOf(replies.map(({ reply }) => reply.message)).map((use) => use.name),
  );
  const setups = new Set([...threads, ...replies].map(({ setup }) => setup));
  const known = new Set([...setups].flatMap(({ tools }) => tools.map(({ name }) => name)));
  // After a handoff, or in a sub-agent, the model has tools that the first turn need not show.
  const first = callsOf(conversations[0] as Conversation).filter(({ turn }) => turn === 0);
  const due = new Set(first.flatMap(({ setup }) => setup.tools.map(({ name }) => name)));
  const lacking = [...called].filter(
    (name) => !offered.includes(name) && (due.has(name) || !known.has(name)),
  );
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
