// A conversation of a recording as steps. A recording has no clock: it times only the model's replies.
import { NO_USAGE } from "../../../../shared/agent/usage.ts";
import { InputError } from "../../../../shared/input-error.ts";
import { cycle } from "../../../../shared/random.ts";
import { counted } from "../../../core/numbers.ts";
import { replyReader } from "../../../gateway/protocols/responses/provider.ts";
import { readChatReply } from "../../../traffic/chat-reply.ts";
import {
  type Conversation,
  callsOf,
  type RecordedMessage,
  type RecordedReply,
  type Thread,
} from "../../../traffic/conversation.ts";
import type { RawResponse } from "../../../traffic/format.ts";
import type { RecordedRun, Recording, RunRecording } from "../../../traffic/recording.ts";
import { ResponseMeter } from "../../../traffic/response.ts";
import { turnsOf, usersWords } from "../../../traffic/turns.ts";
import type { Entry, Step } from "./steps.ts";

export interface Recorded {
  /** How many conversations the recording holds. */
  readonly count: number;
  readonly steps: readonly Step[];
  /** The first user message, a debate's motion, or the name of a workload file. */
  readonly subject: string;
  readonly isDebate: boolean;
  readonly model: string;
}

export const USER_LABEL = "Message from the user";

/** `number` counts from 1. A recording of runs has a conversation for each run that ended. */
export function conversationIn(recording: Recording, number: number): Recorded {
  const { length: count } = recording.holds === "runs" ? recording.runs : recording.conversations;
  if (number < 1 || number > count) {
    throw new InputError(
      `${recording.path} has no conversation ${number}. It holds ${counted(count, "conversation")}, so give --conversation ${count > 1 ? `a number from 1 to ${count}` : 1}.`,
    );
  }
  if (recording.holds === "runs") {
    const { id, number: job, workload } = recording.runs[number - 1] as RecordedRun;
    const subject = workload ?? cycle(recording.motions, job) ?? "";
    const steps = stepsOfRun(recording, id);
    return { count, steps, subject, isDebate: !workload, model: recording.model };
  }
  const conversation = recording.conversations[number - 1] as Conversation;
  const models = new Set(callsOf(conversation).flatMap(({ model }) => model ?? []));
  return {
    count,
    steps: conversation.threads
      .flatMap((thread, part, all) =>
        stepsOfThread(thread, all.length > 1 ? `, part ${part + 1}` : ""),
      )
      .sort((a, b) => a.turn - b.turn)
      .map(({ step }) => step),
    subject: turnsOf(conversation).map(usersWords)[0] ?? "",
    isDebate: false,
    model: [...models].join(", "),
  };
}

function stepsOfThread(
  { setup, messages, calls }: Thread,
  part: string,
): { turn: number; step: Step }[] {
  const steps: { turn: number; step: Step }[] = [];
  let [from, turn, system] = [0, 0, ""];
  const ends = [...calls.keys()];
  for (let next = 0; from < messages.length; next++) {
    const at = ends[next] ?? messages.length;
    const call = calls.get(at);
    const before = messages.slice(from, at);
    turn = call ? call.turn + 1 : turn + 1;
    const prompt = call?.setup.system ?? (system || setup.system);
    const entries = [
      ...(prompt === system ? [] : [{ label: "System prompt", text: prompt, folded: true }]),
      ...before.flatMap(historyEntries),
      ...(call?.sent ? [{ label: "History changed", text: CHANGED_HISTORY }] : []),
    ];
    system = prompt;
    const results: string[] = [];
    for (from = at + 1; messages[from]?.role === "tool"; from++) {
      results.push(messages[from]?.text ?? "");
    }
    steps.push({ turn, step: stepOf(`Turn ${turn}${part}`, entries, call?.reply, results) });
  }
  return steps;
}

const CHANGED_HISTORY = "The request held other messages than the whole conversation so far.";

/** A reply among these has no recorded call, as when a conversation began before the recording. */
function historyEntries(message: RecordedMessage): Entry[] {
  if (message.role === "assistant") return replyEntries({ message }, []);
  return [{ label: message.role === "user" ? USER_LABEL : "Tool result", text: message.text }];
}

function stepsOfRun({ replies, api }: RunRecording, id: string): Step[] {
  const replyIn = ({ status, headers, writes, broken, usage }: RawResponse): Attempt => {
    const stream = headers["content-type"]?.includes("text/event-stream") ?? false;
    const meter = new ResponseMeter(api ? replyReader(() => {}) : readChatReply, status, stream);
    for (const { text, atMs } of writes) meter.feed(text, atMs);
    const { reply, failure } = meter.end(broken ? "It was cut off." : undefined, true);
    return typeof reply === "object" ? { ...reply, usage } : (failure?.why ?? reply);
  };
  return [...replies].flatMap(([key, recorded]) => {
    if (!key.startsWith(`${id}/`)) return [];
    const attempts = recorded.map((one) => ("writes" in one ? replyIn(one) : one));
    const failed = attempts.flatMap((one, at) =>
      typeof one === "string" ? { label: `Attempt ${at + 1} failed`, text: one } : [],
    );
    const reply = attempts.findLast((one) => typeof one === "object");
    return stepOf(key.replace(/^.*\/| \d+$/g, ""), failed, reply, []);
  });
}

/** A reply, or why there is none. */
type Attempt = RecordedReply | string;

function stepOf(
  run: string,
  before: readonly Entry[],
  reply: RecordedReply | undefined,
  results: readonly string[],
): Step {
  if (!reply) return { run, lines: [], spans: [], entries: before };
  const { pace, usage = NO_USAGE, cutOff = false } = reply;
  const { role, text, toolCalls } = reply.message;
  const message = { role, text, toolCalls: [...toolCalls] };
  return {
    run,
    lines: [{ type: "reply", atMs: 0, run, message, usage, cutOff }],
    spans: pace ? [{ kind: "model", fromMs: 0, toMs: pace.totalMs }] : [],
    firstMs: pace?.firstMs,
    entries: [...before, ...replyEntries(reply, results)],
  };
}

function replyEntries(reply: RecordedReply, results: readonly string[]): Entry[] {
  const { message, reasoning, cutOff } = reply;
  const { text, toolCalls } = message;
  const label = cutOff ? "Reply, cut off at the output limit" : "Reply";
  return [
    ...(reasoning ? [{ label: "Reasoning", text: reasoning, folded: true }] : []),
    ...(text || toolCalls.length === 0 ? [{ label, text }] : []),
    ...toolCalls.flatMap((call, at) => [
      { label: "Tool call", text: `${call.name} ${call.arguments}` },
      ...results.slice(at, at + 1).map((text) => ({ label: "Tool result", text })),
    ]),
  ];
}
