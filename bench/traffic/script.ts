// A conversation as what a loop needs to play it: the user's side, and what the tools return.
import type { Message } from "../../shared/agent/messages.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import {
  CLOSING_TEXT,
  type Conversation,
  canonicalArguments,
  keyOf,
  NO_RESULT,
  type RecordedMessage,
  type Setup,
  type ToolSchema,
  type ToolUse,
} from "./conversation.ts";

const CHARS_PER_TOKEN = 4;

export interface ScriptedResult {
  readonly name: string;
  /** They are in the form that `canonicalArguments` gives. */
  readonly arguments: string;
  readonly text: string;
}

export interface ScriptedTurn {
  /** What the history gains before the turn. It is mostly one user message. */
  readonly messages: readonly Message[];
  readonly results: ScriptedResult[];
  /** The calls that the turn takes, with any closing reply. */
  calls: number;
  /** It is undefined for a prompt that has no recorded reply. */
  answer?: string;
  /** Stands for the turn's last recorded reply. */
  replyKey?: number;
  /** All that the model says in the turn, beside its tool calls too. */
  readonly texts: string[];
  /** How long the model took when the turn was recorded, or may take on a slow profile. */
  pacedMs: number;
  /** Where the provider reported none, they are estimated from the replies' length. */
  outputTokens: number;
}

export interface ConversationScript {
  /** The conversation's position in its recording. */
  readonly number: number;
  readonly setup: Setup;
  readonly turns: readonly ScriptedTurn[];
}

export function scriptOf(conversation: Conversation, number: number): ConversationScript {
  return { number, setup: setupOf(conversation), turns: turnsOf(conversation) };
}

/** One agent plays a conversation, with its first system prompt and every tool that it names. */
function setupOf({ setup: first, messages, calls }: Conversation): Setup {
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

export function toolUsesOf(messages: readonly RecordedMessage[]): ToolUse[] {
  return messages.flatMap((message) => (message.role === "assistant" ? message.toolCalls : []));
}

function turnsOf({ messages, calls }: Conversation): ScriptedTurn[] {
  if (calls.size === 0) return [{ ...turnAfter(messages), calls: 1 }];
  const turns: ScriptedTurn[] = [];
  let from = 0;
  for (const [at, { reply }] of calls) {
    if (turns.length === 0 || messages[at - 1]?.role === "user") {
      turns.push(turnAfter(messages.slice(from, at)));
    }
    const turn = turns.at(-1) as ScriptedTurn;
    const { text, toolCalls } = reply.message;
    from = at + 1;
    for (const { name, arguments: args } of toolCalls) {
      const result = messages[from]?.role === "tool" ? messages[from++]?.text : undefined;
      turn.results.push({ name, arguments: canonicalArguments(args), text: result ?? NO_RESULT });
    }
    const closes = toolCalls.length > 0 && !calls.has(from);
    turn.calls += closes ? 2 : 1;
    turn.answer = closes ? CLOSING_TEXT : text;
    turn.replyKey = keyOf(reply.message);
    turn.texts.push(...[text, closes ? CLOSING_TEXT : ""].filter(Boolean));
    turn.pacedMs += reply.pace?.totalMs ?? 0;
    const written = [reply.reasoning ?? "", text, ...toolCalls.map((call) => call.arguments)];
    turn.outputTokens += reply.usage?.output ?? written.join("").length / CHARS_PER_TOKEN;
  }
  return turns;
}

function turnAfter(messages: readonly RecordedMessage[]): ScriptedTurn {
  return {
    messages: historyOf(messages),
    results: [],
    calls: 0,
    texts: [],
    pacedMs: 0,
    outputTokens: 0,
  };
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
