// Between a reply and the items of OpenAI's Responses API. No request refers to an earlier one, so
// the model's reasoning must go back to it with every call.
import type { AssistantMessage, ToolCall } from "../../agent/messages.ts";
import { withoutKey } from "../../text/secrets.ts";
import { isRecord } from "../../text/strings.ts";
import { brokenReply } from "../errors.ts";
import type { RawReply } from "../reply.ts";
import { argumentsText, contentText } from "../wire.ts";

export type Item = Record<string, unknown>;

/**
 * A reply's text and calls. Where it has reasoning, or messages with a phase, `extra.items` keeps the
 * order of its items. Reasoning stands there whole, and a message or a call without its content.
 */
export function readItems(output: readonly Item[], apiKey?: string): RawReply {
  const reply: RawReply = { text: "", toolCalls: [] };
  const items: Item[] = [];
  let refusal = "";
  for (const item of output) {
    const { type, id, phase, content } = item;
    const named = { type, ...(id != null && { id }) };
    if (type === "message") {
      const text = contentText(content);
      reply.text += text;
      for (const part of recordsIn(content)) refusal += contentText(part.refusal);
      items.push({ ...named, ...(phase != null && { phase }), length: text.length });
    } else if (type === "function_call") {
      const [callId, name] = [item.call_id ?? "", item.name ?? ""];
      if (typeof callId !== "string" || typeof name !== "string") {
        throw brokenReply("its tool calls were malformed");
      }
      reply.toolCalls.push({ id: callId, name, arguments: argumentsText({ function: item }) });
      items.push(named);
    } else items.push(item);
  }
  // OpenAI refuses reasoning that nothing follows, as is left of a reply that was cut off.
  while (items.at(-1)?.type === "reasoning") items.pop();
  if (items.some(({ type, phase }) => phase || !/^(message|function_call)$/.test(String(type)))) {
    reply.extra = { items };
  }
  if (refusal) reply.extra = { ...reply.extra, refusal: withoutKey(refusal, apiKey) };
  return reply;
}

/** The items that stand for a past reply. Its text and calls are those that the loop acted on. */
export function replayedItems({ text, toolCalls, extra }: AssistantMessage): Item[] {
  const kept = recordsIn(extra?.items);
  const lastMessage = kept.findLast(({ type }) => type === "message");
  const calls = [...toolCalls];
  let start = 0;
  const items = kept.flatMap((item): Item[] => {
    if (item.type === "function_call") return calls.splice(0, 1).map((one) => callItem(one, item));
    if (item.type !== "message") return [item];
    const { length, ...fields } = item;
    const part = text.slice(start, item === lastMessage ? undefined : start + Number(length));
    start += part.length;
    const content = [{ type: "output_text", text: part, annotations: [] }];
    return [{ ...fields, role: "assistant", status: "completed", content }];
  });
  if (!lastMessage && (text || toolCalls.length === 0)) {
    items.push({ type: "message", role: "assistant", content: text });
  }
  return [...items, ...calls.map((call) => callItem(call))];
}

export function recordsIn(list: unknown): Item[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

function callItem({ id, name, arguments: json }: ToolCall, fields?: Item): Item {
  return { ...fields, type: "function_call", call_id: id, name, arguments: json };
}
