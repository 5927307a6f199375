// Every call sends the whole history again. Messages never change, so each is turned into bytes
// once, and a request body is only those bytes joined.
import type { AgentSpec } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import { breakpointsIn, CACHE_CONTROL, markedContent } from "../../shared/model/breakpoints.ts";
import { type Api, type Endpoint, extraFields } from "../../shared/model/endpoint.ts";
import { type ReplyRules, ruleFields } from "../../shared/model/rules.ts";
import { replayedFields, toolDefinition, type WireMessage } from "../../shared/model/wire.ts";
import { Joiner } from "./joiner.ts";

const PLAIN_TAIL = Buffer.from('],"stream":false}');
const STREAM_TAIL = Buffer.from('],"stream":true,"stream_options":{"include_usage":true}}');
const CONTENT_KEY = Buffer.from('"content":');
const MARK_OPEN = Buffer.from('[{"type":"text","text":');
const MARK_CLOSE = Buffer.from(`,"cache_control":${JSON.stringify(CACHE_CONTROL)}}]}`);

const encoded = new WeakMap<Message, Buffer>();

export function bodyEncoder(
  endpoint: Endpoint,
  { system, tools }: AgentSpec,
): (history: readonly Message[], stream: boolean, joiner?: Joiner, rules?: ReplyRules) => Buffer {
  const content = endpoint.breakpoints && system.trim() ? markedContent(system) : system;
  const opening = JSON.stringify({
    model: endpoint.model,
    ...extraFields(endpoint),
    tools: tools.length > 0 ? tools.map(toolDefinition) : undefined,
    messages: system ? [{ role: "system", content }] : [],
  });
  const head = Buffer.from(opening.slice(0, -"]}".length)); // The list of messages stays open.
  return (history, stream, joiner = new Joiner(), rules = undefined) => {
    const messages = history.map(encode);
    if (endpoint.breakpoints) {
      for (const at of breakpointsIn(history)) messages[at] = marked(messages[at] as Buffer);
    }
    if (!system && messages[0]) messages[0] = messages[0].subarray(",".length);
    return joiner.join([
      head,
      ...messages,
      withRules(stream ? STREAM_TAIL : PLAIN_TAIL, rules, "chat"),
    ]);
  };
}

/** `tail` closes the list of messages and the body. */
export function withRules(tail: Buffer, rules: ReplyRules | undefined, api: Api): Buffer {
  if (!rules) return tail;
  return Buffer.from(
    `${String(tail).slice(0, -1)},${JSON.stringify(ruleFields(rules, api)).slice(1)}`,
  );
}

function encode(message: Message): Buffer {
  let bytes = encoded.get(message);
  if (!bytes) {
    bytes = Buffer.from(`,${JSON.stringify(toWire(message))}`);
    encoded.set(message, bytes);
  }
  return bytes;
}

/** Wraps the text of an encoded message, which is its last field, in a part with a cache marker. */
function marked(bytes: Buffer): Buffer {
  const start = bytes.indexOf(CONTENT_KEY) + CONTENT_KEY.length;
  const text = bytes.subarray(start, -"}".length);
  return Buffer.concat([bytes.subarray(0, start), MARK_OPEN, text, MARK_CLOSE]);
}

export function toWire(message: Message): WireMessage {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.text };
    case "assistant":
      return { role: "assistant", content: message.text, ...replayedFields(message) };
    case "tool":
      return { role: "tool", tool_call_id: message.callId, content: message.text };
  }
}
