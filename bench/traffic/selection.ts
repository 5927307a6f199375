// Chooses the conversations that a run plays, and says what it leaves out.
import { hash } from "node:crypto";
import { InputError } from "../../shared/input-error.ts";
import { cycle } from "../../shared/random.ts";
import { counted, figure } from "../core/numbers.ts";
import type { Results } from "../core/results.ts";
import { mean, sum } from "../core/statistics.ts";
import { notify } from "../core/terminal.ts";
import { type Conversation, callsOf, toolUsesOf } from "./conversation.ts";
import type { ScriptSource } from "./play.ts";
import type { ConversationRecording } from "./recording.ts";
import { sampleOf } from "./sample.ts";
import { type ConversationScript, scriptOf } from "./script.ts";
import { isMain, newTurnsOf } from "./turns.ts";

export interface Wish {
  /** Of a larger recording, a sample of this many is played. */
  readonly most: number;
  readonly seed: number;
  /** The tools of a workload file, which run in place of the recorded results. */
  readonly ownTools?: { readonly file: string; readonly names: readonly string[] };
}

export interface Selection {
  readonly conversations: ScriptSource;
  /** The mean calls of a conversation, and the mean time that they took when they were recorded. */
  readonly calls: number;
  readonly pacedMs: number;
  readonly turns: number;
  readonly recording: NonNullable<Results["recording"]>;
}

export function select(recording: ConversationRecording, wish: Wish): Selection {
  const { name, conversations: all, credit, command } = recording;
  const at = (number: number): Conversation => all[number] as Conversation;
  const numbers = playable(recording, wish.ownTools);
  const size = Math.min(wish.most, numbers.length);
  const played = sampleOf(numbers.map(at), size, wish.seed).map((one) => numbers[one] as number);
  if (size < numbers.length) {
    notify(
      `Playing a sample of ${figure(size)} of the ${figure(numbers.length)} conversations, chosen with seed ${wish.seed} to be like the whole.`,
    );
  }
  const leftOut = all.length - numbers.length || undefined;
  const sizes = played.map((number) => {
    const conversation = at(number);
    const { turns } = scriptOf(conversation);
    const calls = Math.max(turns.length, callsOf(conversation).length);
    return { calls, turns: turns.length, pacedMs: sum(turns.map(({ pacedMs }) => pacedMs)) };
  });
  const meanOf = (name: keyof (typeof sizes)[0]): number => mean(sizes.map((one) => one[name]));
  return {
    conversations: async (job) => withSetupKeys(scriptOf(at(cycle(played, job)))),
    calls: meanOf("calls"),
    pacedMs: meanOf("pacedMs"),
    turns: meanOf("turns"),
    recording: { name, conversations: all.length, played: size, leftOut, credit, command },
  };
}

function withSetupKeys(script: ConversationScript): Awaited<ReturnType<ScriptSource>> {
  return {
    ...script,
    setupKeys: script.setups.map((setup) => hash("sha1", JSON.stringify(setup))),
  };
}

/** The positions of the conversations that call no tool which the workload file lacks. */
function playable({ name, conversations }: ConversationRecording, own: Wish["ownTools"]): number[] {
  if (!own) return [...conversations.keys()];
  const lacking = new Set<string>();
  const numbers = conversations.flatMap((conversation, number) => {
    const main = newTurnsOf(conversation).flatMap(({ places }) => places.filter(isMain));
    const uses = toolUsesOf(main.flatMap(({ call }) => call?.reply.message ?? []));
    const unknown = uses.filter((use) => !own.names.includes(use.name));
    for (const use of unknown) lacking.add(use.name);
    return unknown.length === 0 ? [number] : [];
  });
  const why = `tools that ${own.file} lacks: ${[...lacking].join(", ")}.`;
  if (numbers.length === 0) {
    throw new InputError(`all conversations of ${name} call ${why} Add them.`);
  }
  const leftOut = conversations.length - numbers.length;
  if (leftOut > 0) notify(`Left out: ${counted(leftOut, "conversation")} with calls to ${why}`);
  return numbers;
}
