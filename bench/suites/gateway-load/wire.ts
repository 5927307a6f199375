// One agent request, as each of the three protocols writes it.

export const PROTOCOLS = ["chat", "responses", "messages"] as const;
export type ProtocolName = (typeof PROTOCOLS)[number];

/** A "lookup" is a call of a tool together with its result. */
export type Entry =
  | { readonly role: "user" | "assistant"; readonly content: string }
  | {
      readonly role: "lookup";
      readonly id: string;
      readonly name: string;
      readonly result: string;
    };

export interface Ask {
  readonly model: string;
  readonly system: string;
  readonly tools?: readonly { name: string; description: string; parameters: object }[];
  readonly history: readonly Entry[];
  readonly stream: boolean;
  /** Responses only: the id of the stored response that `history` continues. */
  readonly follows?: string;
}

export interface WireRequest {
  readonly path: string;
  readonly body: string;
}

/** The requests of one conversation, in their order. Each `yield` gives back the body of the reply. */
export type Series = Generator<WireRequest, void, string>;

/** In it, the upstream gives the milliseconds from the end of a request to its first write. */
export const OWN_TIME_HEADER = "x-own-time-ms";

const ARGUMENTS = { query: "the next ship" };

const WRITERS: Record<ProtocolName, { path: string; fieldsOf(ask: Ask): object }> = {
  chat: { path: "/v1/chat/completions", fieldsOf: chatFields },
  responses: { path: "/v1/responses", fieldsOf: responsesFields },
  messages: { path: "/v1/messages", fieldsOf: messagesFields },
};

export function writeRequest(protocol: ProtocolName, ask: Ask): WireRequest {
  const { path, fieldsOf } = WRITERS[protocol];
  return { path, body: JSON.stringify({ model: ask.model, stream: ask.stream, ...fieldsOf(ask) }) };
}

/** A response's own id comes before those of its items, in a plain reply and in a stream. */
export function responseIdIn(reply: string): string {
  const id = /"id":"([^"]+)"/.exec(reply)?.[1];
  if (!id) throw new Error("a response has no id");
  return id;
}

function chatFields({ system, tools, history }: Ask): object {
  const messages = history.flatMap((entry): object[] => {
    if (entry.role !== "lookup") return [entry];
    const { id, name, result } = entry;
    const call = { id, type: "function", function: { name, arguments: JSON.stringify(ARGUMENTS) } };
    return [
      { role: "assistant", content: null, tool_calls: [call] },
      { role: "tool", tool_call_id: id, content: result },
    ];
  });
  return {
    tools: tools?.map((tool) => ({ type: "function", function: tool })),
    messages: [{ role: "system", content: system }, ...messages],
  };
}

function responsesFields({ system, tools, history, follows }: Ask): object {
  const input = history.flatMap((entry): object[] => {
    if (entry.role !== "lookup") return [entry];
    const { id, name, result } = entry;
    return [
      { type: "function_call", call_id: id, name, arguments: JSON.stringify(ARGUMENTS) },
      { type: "function_call_output", call_id: id, output: result },
    ];
  });
  return {
    instructions: system,
    tools: tools?.map((tool) => ({ type: "function", ...tool })),
    previous_response_id: follows,
    input,
  };
}

function messagesFields({ system, tools, history }: Ask): object {
  const messages = history.flatMap((entry): object[] => {
    if (entry.role !== "lookup") return [entry];
    const { id, name, result } = entry;
    return [
      { role: "assistant", content: [{ type: "tool_use", id, name, input: ARGUMENTS }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result }] },
    ];
  });
  return {
    max_tokens: 1024,
    cache_control: { type: "ephemeral" },
    system,
    tools: tools?.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    messages,
  };
}
