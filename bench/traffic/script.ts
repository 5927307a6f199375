// A conversation as what is needed to play it: the user's side for an agent, and for a loop the runs
// of each thread too, with what their tools return.
import type { Message } from "../../shared/agent/messages.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { sum } from "../core/statistics.ts";
import {
  CLOSING_TEXT,
  type Conversation,
  canonicalArguments,
  NO_RESULT,
  type RecordedMessage,
  type Setup,
  type Thread,
  type ToolSchema,
  toolUsesOf,
} from "./conversation.ts";
import { endOf, newTurnsOf, type Place, type Turn } from "./turns.ts";

const CHARS_PER_TOKEN = 4;

export interface ScriptedResult {
  readonly name: string;
  /** They are in the form that `canonicalArguments` gives. */
  readonly arguments: string;
  readonly text: string;
  readonly ms?: number;
  /** The runs that took place while the tool ran, as those of a sub-agent do. */
  readonly runs: ScriptedRun[];
}

/** One thread's calls from a user message to a reply with no tool call. */
export interface ScriptedRun {
  /** The position of its thread in the conversation. */
  readonly part: number;
  /** What the thread's history gains before the run. */
  readonly messages: readonly Message[];
  readonly results: ScriptedResult[];
  /** The calls that it takes, with any closing reply. */
  calls: number;
  /** It is undefined for a prompt that has no recorded reply. */
  answer?: string;
  readonly startMs: number;
  endMs: number;
  /** Whether its thread is the one that answers the user. */
  readonly isMain: boolean;
  /** Whether the user had the answer before it ended. */
  isLate?: boolean;
}

export interface ScriptedTurn extends Pick<Turn, "answer" | "shown"> {
  /** What the user's side gains before the turn. It is mostly one user message. */
  readonly messages: readonly Message[];
  /** They are in the order of their starts. */
  readonly runs: readonly ScriptedRun[];
  readonly calls: number;
  /** All that the answering model says in the turn, beside its tool calls too. */
  readonly texts: readonly string[];
  /** How long the turn waited when it was recorded, or may wait on a slow profile. */
  readonly pacedMs: number;
  /** Where the provider reported none, they are estimated from the replies' length. */
  readonly outputTokens: number;
}

export interface ConversationScript {
  /** The conversation's position in its recording. */
  readonly number: number;
  /** There is one for each thread. */
  readonly setups: readonly Setup[];
  readonly turns: readonly ScriptedTurn[];
}

/** The time between two calls of a run, in which these results came. */
interface Gap {
  readonly part: number;
  readonly fromMs: number;
  readonly toMs: number;
  readonly result: ScriptedResult;
}

export function scriptOf(conversation: Conversation): ConversationScript {
  const { number, threads } = conversation;
  const runs = new Map<Place, ScriptedRun>();
  const turns = newTurnsOf(conversation).map((turn) => turnScript(turn, runs));
  return {
    number,
    setups: threads.length > 0 ? threads.map(setupOf) : [{ system: "", tools: [] }],
    turns,
  };
}

/** What an agent is shown of a turn: all that was said, and nothing of the tools. */
export function saidIn({
  messages,
}: ScriptedTurn): { role: "user" | "assistant"; content: string }[] {
  return messages.flatMap(({ role, text }) =>
    role === "user" || (role === "assistant" && text) ? { role, content: text.toWellFormed() } : [],
  );
}

/** One agent plays a thread, with its first system prompt and every tool that it names. */
export function setupOf({ setup: first, messages, calls }: Thread): Setup {
  const setups = new Set([first, ...[...calls.values()].map(({ setup }) => setup)]);
  const tools = new Map<string, ToolSchema>();
  for (const tool of [...setups].flatMap((setup) => setup.tools)) {
    if (!tools.has(tool.name)) tools.set(tool.name, tool);
  }
  for (const { name } of toolUsesOf(messages)) {
    const parameters = { type: "object", properties: {}, additionalProperties: true };
    if (!tools.has(name)) tools.set(name, { name, description: name, parameters });
  }
  return { system: first.system, tools: [...tools.values()] };
}

function turnScript(turn: Turn, known: Map<Place, ScriptedRun>): ScriptedTurn {
  const { places, outside, answer, shown, answeredAt } = turn;
  const messages = historyOf(turn.messages);
  const replies = places.flatMap(({ call }) => call?.reply ?? []);
  const prompt = { part: 0, messages, results: [], calls: 1, startMs: 0, endMs: 0, isMain: true };
  const said = places.filter(({ thread }) => thread === answeredAt?.thread);
  return {
    messages,
    answer,
    shown,
    runs: answer === undefined ? [prompt] : runsOf(turn, known),
    calls: Math.max(1, places.length),
    texts: said.map(({ call }) => call?.reply.message.text ?? CLOSING_TEXT).filter(Boolean),
    pacedMs:
      sum(replies.map(({ pace }) => pace?.totalMs ?? 0)) +
      sum(outside.map(({ writes, open }) => (open ? 0 : (writes.at(-1)?.atMs ?? 0)))),
    outputTokens: sum(
      replies.map(({ usage, reasoning = "", message: { text, toolCalls } }) => {
        const written = [reasoning, text, ...toolCalls.map((call) => call.arguments)];
        return usage?.output ?? written.join("").length / CHARS_PER_TOKEN;
      }),
    ),
  };
}

/** `known` has the run of each earlier place, since a run may go on past the end of its turn. */
function runsOf(turn: Turn, known: Map<Place, ScriptedRun>): ScriptedRun[] {
  const runs: ScriptedRun[] = [];
  const gaps: Gap[] = [];
  for (const [order, place] of turn.places.entries()) {
    const { thread, part, at, call, before } = place;
    const startMs = call?.atMs ?? order;
    let run =
      before && (!call || thread.messages[at - 1]?.role !== "user") ? known.get(before) : undefined;
    const result = run?.results.at(-1);
    if (run && result && call) gaps.push({ part, fromMs: run.endMs, toMs: startMs, result });
    if (!run) {
      const messages = historyOf(thread.messages.slice(before ? endOf(before) : 0, at));
      const isMain = thread === turn.answeredAt?.thread;
      run = { part, messages, results: [], calls: 0, startMs, endMs: startMs, isMain };
      runs.push(run);
    }
    known.set(place, run);
    run.calls++;
    run.answer = call ? call.reply.message.text : CLOSING_TEXT;
    if (!call) continue;
    run.endMs = startMs + (call.atMs === undefined ? 0 : (call.reply.pace?.totalMs ?? 0));
    run.isLate = call.late;
    for (const [index, { name, arguments: args }] of call.reply.message.toolCalls.entries()) {
      const next = thread.messages[at + 1 + index];
      const text = next?.role === "tool" ? next.text : NO_RESULT;
      run.results.push({
        name,
        arguments: canonicalArguments(args),
        text,
        ms: call.toolMs?.[index],
        runs: [],
      });
    }
  }
  return nested(runs, gaps);
}

/** A run that lies within a gap of another goes to the tool of the narrowest such gap. Gives the rest. */
function nested(runs: readonly ScriptedRun[], gaps: readonly Gap[]): ScriptedRun[] {
  const narrowest = gaps.toSorted((a, b) => a.toMs - a.fromMs - (b.toMs - b.fromMs));
  return runs
    .toSorted((a, b) => a.startMs - b.startMs)
    .filter((run) => {
      const { part, startMs, endMs, isMain } = run;
      const gap = narrowest.find(
        (one) =>
          one.part !== part &&
          one.fromMs <= startMs &&
          endMs <= one.toMs &&
          endMs - startMs < one.toMs - one.fromMs,
      );
      return isMain || !gap?.result.runs.push(run);
    });
}

function historyOf(messages: readonly RecordedMessage[]): Message[] {
  let callIds: string[] = [];
  return messages.flatMap((message): Message | Message[] => {
    const { text } = message;
    if (message.role === "assistant") {
      callIds = message.toolCalls.map(({ id }) => id);
      const toolCalls = message.toolCalls.map((call) =>
        isRecord(parseJson(call.arguments)) ? call : { ...call, arguments: "{}" },
      );
      return { role: "assistant", text, toolCalls };
    }
    if (message.role === "user") return { role: "user", text };
    const callId = callIds.shift();
    return callId === undefined ? [] : { role: "tool", callId, text, isError: false };
  });
}
