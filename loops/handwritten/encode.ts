// Every call sends the whole history again. Messages never change, so each is turned into bytes
// once, and a request body is only those bytes joined.
import type { AgentSpec } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import { type Endpoint, extraFields } from "../../shared/model/endpoint.ts";
import { replayedFields, toolDefinition, type WireMessage } from "../../shared/model/wire.ts";

const PLAIN_TAIL = Buffer.from('],"stream":false}');
const STREAM_TAIL = Buffer.from('],"stream":true,"stream_options":{"include_usage":true}}');

const encoded = new WeakMap<Message, Buffer>();

export function bodyEncoder(
  endpoint: Endpoint,
  { system, tools }: AgentSpec,
): (history: readonly Message[], stream: boolean) => Buffer {
  const opening = JSON.stringify({
    model: endpoint.model,
    ...extraFields(endpoint),
    tools: tools.length > 0 ? tools.map(toolDefinition) : undefined,
    messages: system ? [{ role: "system", content: system }] : [],
  });
  const head = Buffer.from(opening.slice(0, -"]}".length)); // The list of messages stays open.
  return (history, stream) => {
    const messages = history.map(encode);
    if (!system && messages[0]) messages[0] = messages[0].subarray(",".length);
    return Buffer.concat([head, ...messages, stream ? STREAM_TAIL : PLAIN_TAIL]);
  };
}

function encode(message: Message): Buffer {
  let bytes = encoded.get(message);
  if (!bytes) {
    bytes = Buffer.from(`,${JSON.stringify(toWire(message))}`);
    encoded.set(message, bytes);
  }
  return bytes;
}

function toWire(message: Message): WireMessage {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.text };
    case "assistant":
      return { role: "assistant", content: message.text, ...replayedFields(message) };
    case "tool":
      return { role: "tool", content: message.text, tool_call_id: message.callId };
  }
}
