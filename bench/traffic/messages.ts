// Reads messages and tools as logs hold them: in the chat completions form, as Anthropic's blocks,
// or as OpenTelemetry's parts.
import { clip, isRecord, parseJson } from "../../shared/text/strings.ts";
import {
  NO_RESULT,
  type RecordedMessage,
  type ReplyMessage,
  type ToolSchema,
  type ToolUse,
} from "./conversation.ts";

/** Counts something that is left out. The reason names one such thing, as in "an empty reply". */
export type Skip = (reason: string) => void;

/** Thrown for a record that cannot be used at all. Its message is a reason, as for `Skip`. */
export class Unusable extends Error {}

/** A message as it stood in its list, where a tool's result names its call. */
export type ListedMessage =
  | { readonly role: "system" | "user"; readonly text: string }
  | { readonly role: "tool"; readonly text: string; readonly callId: string }
  | ReplyMessage;

type Fields = Record<string, unknown>;

export const EMPTY_REPLY = "an empty reply";

const ROLES = new Map<unknown, ListedMessage["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["human", "user"],
  ["customer", "user"],
  ["assistant", "assistant"],
  ["agent", "assistant"],
  ["bot", "assistant"],
  ["ai", "assistant"],
  ["model", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);
const CALL_PARTS: readonly unknown[] = ["tool_call", "tool_use", "tool-call"];
const RESULT_PARTS: readonly unknown[] = ["tool_call_response", "tool_result", "tool-result"];
const CLIENT_TOOLS: readonly unknown[] = [
  "apply_patch",
  "shell",
  "local_shell",
  "computer",
  "computer_use_preview",
];
const TEXT_PARTS: readonly unknown[] = ["text", "input_text", "output_text", undefined];

/**
 * Joins replies that follow each other, and puts tool results in the order of their calls.
 * `skip` is told only of what is left out at `countFrom` or later.
 */
export function readMessages(
  list: readonly unknown[],
  skip: Skip = () => {},
  countFrom = 0,
): { system: string; messages: RecordedMessage[] } {
  const system: string[] = [];
  const messages: RecordedMessage[] = [];
  let calls: readonly ToolUse[] = [];
  let results: (string | undefined)[] = [];
  const endResults = (): void => {
    for (const at of calls.keys()) messages.push({ role: "tool", text: results[at] ?? NO_RESULT });
    [calls, results] = [[], []];
  };
  for (const [index, raw] of list.entries()) {
    const note: Skip = index >= countFrom ? skip : () => {};
    for (const message of readMessage(raw, note)) {
      if (message.role === "system") system.push(message.text);
      else if (message.role === "tool") {
        const open = [...calls.keys()].filter((at) => results[at] === undefined);
        const at = open.find((one) => calls[one]?.id === message.callId) ?? open[0];
        if (at === undefined) note("a tool result that answers no call");
        else results[at] = message.text;
      } else if (message.role !== "assistant") {
        endResults();
        messages.push({ role: "user", text: message.text });
      } else if (isEmpty(message)) note(EMPTY_REPLY);
      else {
        if (results.length > 0) endResults();
        const follows = messages.at(-1)?.role === "assistant";
        const reply = follows ? joined(messages.pop() as ReplyMessage, message) : message;
        messages.push(reply);
        calls = reply.toolCalls;
      }
    }
  }
  if (results.length > 0) endResults();
  return { system: system.join("\n\n"), messages };
}

/**
 * A guard may send only a system prompt, or end with the reply that it is to judge. That text then
 * counts as its question.
 */
export function asQuestion(
  system: string,
  messages: readonly RecordedMessage[],
): { system: string; messages: readonly RecordedMessage[] } {
  const last = messages.at(-1);
  if (!last) return { system: "", messages: system ? [{ role: "user", text: system }] : [] };
  if (last.role !== "assistant" || last.toolCalls.length > 0) return { system, messages };
  return { system, messages: [...messages.slice(0, -1), { role: "user", text: last.text }] };
}

/** Throws `Unusable` where a user's message has no text, which no agent could be sent. */
export function checkUsersWords(messages: readonly RecordedMessage[]): void {
  if (messages.some(({ role, text }) => role === "user" && !text.trim()))
    throw new Unusable("a user message with no text");
}

/** Gives what `Setup.format` holds of a request's `response_format`. */
export function readFormat(given: unknown): string | undefined {
  if (!isRecord(given) || given.type === "text") return undefined;
  const { name = "JSON", schema }: Fields = isRecord(given.json_schema) ? given.json_schema : {};
  const { title = name, properties }: Fields = isRecord(schema) ? schema : {};
  return `${toolName(String(title))}(${Object.keys(Object(properties)).sort()})`;
}

/** One message can hold several tool results, each of which becomes a message. */
export function readMessage(raw: unknown, skip: Skip = () => {}): ListedMessage[] {
  if (!isRecord(raw) || typeof raw.role !== "string") throw new Unusable("a message with no role");
  const role =
    ROLES.get(raw.role) ??
    ROLES.get(raw.role.normalize("NFKC").toLowerCase().replace(/\P{L}/gu, ""));
  if (!role) throw new Unusable(`a message with the unknown role "${clip(raw.role, 20)}"`);
  const content = raw.content ?? raw.parts ?? raw.refusal;
  const parts: Fields[] = Array.isArray(content) ? content.filter(isRecord) : [];
  const results = parts
    .filter(({ type }) => RESULT_PARTS.includes(type))
    .map((part): ListedMessage => {
      const text = textOf(part.response ?? part.result ?? part.output ?? part.content, skip);
      return { role: "tool", text, callId: idOf(part.tool_use_id ?? part.toolCallId ?? part.id) };
    });
  const text = textOf(content, skip);
  if (results.length > 0) return text ? [...results, { role: "user", text }] : results;
  if (role === "tool") return [{ role, text, callId: idOf(raw.tool_call_id) }];
  if (role !== "assistant") return [{ role, text }];
  const listed = [raw.tool_calls ?? raw.toolCalls ?? raw.function_call].flat().filter(isRecord);
  const calls = listed.length > 0 ? listed : parts.filter(({ type }) => CALL_PARTS.includes(type));
  return [{ role, text, toolCalls: calls.map(toolUseOf) }];
}

/** Gives the function tools of a list, each name once. */
export function readTools(list: unknown, skip: Skip = () => {}): ToolSchema[] {
  const tools = new Map<string, ToolSchema>();
  for (const raw of Array.isArray(list) ? list : []) {
    const own: unknown = raw?.function ?? raw?.custom ?? raw;
    // A tool that the provider defines and the client runs has only a type.
    const tool = isRecord(own) && CLIENT_TOOLS.includes(own.type) ? { name: own.type } : own;
    if (!isRecord(tool) || typeof tool.name !== "string") {
      skip("a tool that is not a function");
      continue;
    }
    const given = tool.parameters ?? tool.input_schema ?? tool.inputSchema;
    const schema = typeof given === "string" ? parseJson(given) : given;
    const name = toolName(tool.name);
    tools.set(name, {
      name,
      description: typeof tool.description === "string" ? tool.description : "",
      parameters: isRecord(schema) ? schema : { type: "object", properties: {} },
    });
  }
  return [...tools.values()];
}

/** Providers accept only such names, and frameworks log others, such as "files.read". */
export function toolName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

export function isEmpty({ text, toolCalls }: ReplyMessage): boolean {
  return !text.trim() && toolCalls.length === 0;
}

function joined(first: ReplyMessage, second: ReplyMessage): ReplyMessage {
  const text = [first.text, second.text].filter(Boolean).join("\n\n");
  return { role: "assistant", text, toolCalls: [...first.toolCalls, ...second.toolCalls] };
}

function toolUseOf(raw: Fields): ToolUse {
  const call = isRecord(raw.function) ? raw.function : raw;
  const args = call.arguments ?? call.input ?? call.args ?? {};
  return {
    id: idOf(raw.id ?? raw.toolCallId),
    name: toolName(idOf(call.name ?? call.toolName)),
    arguments: typeof args === "string" ? args : JSON.stringify(args),
  };
}

function idOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Content that is data, as a tool's result often is, becomes its JSON. */
function textOf(content: unknown, skip: Skip): string {
  if (typeof content === "string") return content;
  if (content == null) return "";
  const isPart = (part: unknown): boolean =>
    isRecord(part) && typeof (part.type ?? part.text) === "string";
  if (!Array.isArray(content) || !content.every(isPart)) return JSON.stringify(content);
  let text = "";
  for (const { type, ...part } of content as Fields[]) {
    if (TEXT_PARTS.includes(type)) text += textOf(part.text ?? part.content, skip);
    else if (!CALL_PARTS.includes(type) && !RESULT_PARTS.includes(type)) {
      skip("a part of a message that is not text, such as an image");
    }
  }
  return text;
}
