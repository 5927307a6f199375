// From the items of the Responses API to chat messages. The items of one reply make one message.
import { contentText } from "../../../../shared/model/wire.ts";
import { isRecord } from "../../../../shared/text/strings.ts";
import type { ToolUse } from "../../../traffic/conversation.ts";
import { type Fields, recordsOf, stringOf } from "../../../traffic/response.ts";
import type { ChatMessage } from "../../request.ts";

type Part = Fields & { type: string };
type Message = ChatMessage & { content: Part[] };

/** The client runs these, as it does a function, and answers each with an item whose type ends in "_output". */
const CLIENT_CALL =
  /^(function|custom_tool|apply_patch|shell|local_shell|computer)_call(?=$|_output$)/;
const TEXTS: readonly unknown[] = ["input_text", "output_text", "refusal"];

/** `earlier` are the items of the responses that the request continues. */
export function messagesOf(
  earlier: readonly Fields[],
  input: readonly Fields[],
): { messages: ChatMessage[]; places: string[] } {
  const listed: { message: Message; place: string }[] = [];
  /** Where the next result of the latest reply belongs. Other items may come before it. */
  let resultsAt = 0;
  for (const [index, item] of [...earlier, ...input].entries()) {
    const at =
      index < earlier.length ? `stored item ${index + 1}` : `input[${index - earlier.length}]`;
    const role = roleOf(item);
    const place = `${at} (${role})`;
    const last = listed.at(-1)?.message;
    if (role === "assistant") {
      const reply: Message = last?.role === role ? last : { role, content: [] };
      if (reply !== last) resultsAt = listed.push({ message: reply, place });
      addToReply(reply, item);
    } else if (role === "tool") {
      const message = {
        role,
        tool_call_id: stringOf(item.call_id ?? item.id),
        content: outputOf(item),
      };
      listed.splice(resultsAt++, 0, { message, place });
    } else listed.push({ message: { role, content: contentOf(item) }, place });
  }
  return {
    messages: listed.map(({ message }) => message),
    places: listed.map(({ place }) => place),
  };
}

/** A call that the client is to run. A custom tool takes free text, which becomes its one argument. */
export function callIn(item: Fields): ToolUse | undefined {
  const [id, name] = [stringOf(item.call_id), stringOf(item.name)];
  if (item.type === "function_call") return { id, name, arguments: stringOf(item.arguments) };
  if (item.type === "custom_tool_call")
    return { id, name, arguments: JSON.stringify({ input: item.input }) };
  const [whole, tool = ""] = CLIENT_CALL.exec(stringOf(item.type)) ?? [];
  if (whole !== item.type) return undefined;
  const { operation, action, actions } = item;
  return { id, name: tool, arguments: JSON.stringify({ operation, action, actions }) };
}

/** A screenshot is one part, and not a list. */
function outputOf({ output }: Fields): Part[] {
  const parts = partsOf(isRecord(output) ? [output] : (output ?? ""));
  return parts.map((part) => (part.type ? part : { type: "text", text: JSON.stringify(part) }));
}

export function reasoningIn(item: Fields): string {
  return item.type === "reasoning" ? contentText(item.content) || contentText(item.summary) : "";
}

export function partsOf(content: unknown): Part[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return recordsOf(content).map((part) => {
    if (!TEXTS.includes(part.type)) return part as Part;
    const { text = part.refusal, prompt_cache_breakpoint } = part;
    return {
      type: "text",
      text,
      ...(prompt_cache_breakpoint != null && { prompt_cache_breakpoint }),
    };
  });
}

/** Of the other kinds of item, the model wrote the calls, and all else comes from the client. */
function roleOf({ type, role }: Fields): ChatMessage["role"] {
  if (type === "message") return role as ChatMessage["role"];
  if (CLIENT_CALL.test(stringOf(type)) && stringOf(type).endsWith("_output")) return "tool";
  return /^reasoning$|_call$|_request$|_list_tools$/.test(stringOf(type)) ? "assistant" : "user";
}

function contentOf(item: Fields): Part[] {
  if (item.type === "message") return partsOf(item.content);
  const { id: _id, status: _status, ...part } = item;
  return [part as Part];
}

function addToReply(reply: Message, item: Fields): void {
  const call = callIn(item);
  if (call) {
    const { id, ...made } = call;
    const use = { id, type: "function", function: made };
    reply.tool_calls ??= [];
    reply.tool_calls.push(use);
  } else if (item.type === "reasoning") {
    const [text, sealed] = [reasoningIn(item), stringOf(item.encrypted_content)];
    if (text) reply.reasoning_content = (reply.reasoning_content ?? "") + text;
    if (sealed) reply.encrypted_reasoning = (reply.encrypted_reasoning ?? "") + sealed;
  } else reply.content.push(...contentOf(item));
}
