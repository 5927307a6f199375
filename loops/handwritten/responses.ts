// A client for OpenAI's Responses API. As in encode.ts, each message is turned into bytes once.
import type { AgentSpec } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import { Connection } from "../../shared/model/connection.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { responsesFields } from "../../shared/model/responses/fields.ts";
import { type Item, replayedItems } from "../../shared/model/responses/items.ts";
import { postResponses } from "../../shared/model/responses/reader.ts";
import { withRules } from "./encode.ts";
import { withJoiner } from "./joiner.ts";
import type { Model, ModelClient } from "./model.ts";

const PLAIN_TAIL = Buffer.from('],"stream":false}');
const STREAM_TAIL = Buffer.from('],"stream":true}');

const encoded = new WeakMap<Message, Buffer>();

export function responsesClient(endpoint: Endpoint): ModelClient {
  const connection = new Connection(endpoint);
  return {
    forAgent(spec): Model {
      const head = headOf(endpoint, spec);
      const outputLimit = responsesFields(endpoint).max_output_tokens;
      return (history, run) => {
        const input = history.map(encode);
        if (!spec.system && input[0]) input[0] = input[0].subarray(",".length);
        const tail = withRules(
          run.request.stream ? STREAM_TAIL : PLAIN_TAIL,
          run.rules,
          "responses",
        );
        return withJoiner((joiner) =>
          postResponses(connection, joiner.join([head, ...input, tail]), run, {
            apiKey: endpoint.apiKey,
            outputLimit,
            onDelta: (kind, text) => run.emit({ type: "delta", kind, text }),
          }),
        );
      };
    },
    close: () => connection.close(),
  };
}

function headOf(endpoint: Endpoint, { system, tools }: AgentSpec): Buffer {
  // This API is strict by default, which would make every optional argument a required one.
  const functions = tools.map(({ name, description, parameters }) => {
    return { type: "function", name, description, parameters, strict: false };
  });
  const opening = JSON.stringify({
    model: endpoint.model,
    ...responsesFields(endpoint),
    tools: functions.length > 0 ? functions : undefined,
    input: system ? [{ type: "message", role: "system", content: system }] : [],
  });
  return Buffer.from(opening.slice(0, -"]}".length)); // The list of items stays open.
}

function encode(message: Message): Buffer {
  let bytes = encoded.get(message);
  if (!bytes) {
    bytes = Buffer.from(`,${JSON.stringify(itemsOf(message)).slice(1, -1)}`);
    encoded.set(message, bytes);
  }
  return bytes;
}

function itemsOf(message: Message): Item[] {
  switch (message.role) {
    case "user":
      return [{ type: "message", role: "user", content: message.text }];
    case "assistant":
      return replayedItems(message);
    case "tool":
      return [{ type: "function_call_output", call_id: message.callId, output: message.text }];
  }
}
