// The mock provider's requests and replies in the form of OpenAI's Responses API.

type Fields = Record<string, unknown>;

export interface MockResponse extends Fields {
  readonly status: string;
  readonly output: readonly Fields[];
}

/** A request's items as chat messages, which is the form that the checks read. */
export function messagesOf(input: readonly Fields[]): Fields[] {
  const messages: Fields[] = [];
  for (const { type, role, content, call_id: id, name, arguments: json, output } of input) {
    if (type === "function_call_output") {
      messages.push({ role: "tool", tool_call_id: id, content: output });
    } else if (type === "message" && role !== "assistant") {
      messages.push({ role, content: textOf(content) });
    } else {
      if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
      const reply = messages.at(-1) as { content: string; tool_calls?: Fields[] };
      if (type === "message") reply.content += textOf(content);
      if (type !== "function_call") continue;
      reply.tool_calls ??= [];
      reply.tool_calls.push({ id, type: "function", function: { name, arguments: json } });
    }
  }
  return messages;
}

const INCOMPLETE: Fields = { length: "max_output_tokens", content_filter: "content_filter" };

/** The response that says what a chat completion with this message and finish reason says. */
export function responseOf(
  { text, calls, extra = {} }: { text: string; calls: readonly Call[]; extra?: Fields },
  finish: string,
  usage: Fields | null,
): MockResponse {
  const { reasoning_content: thought, refusal } = extra;
  const output = [
    ...(thought ? [reasoningItem("rs_1", String(thought))] : []),
    ...(text ? [messageItem(text)] : []),
    ...(refusal ? [{ ...messageItem(""), content: [{ type: "refusal", refusal }] }] : []),
    ...calls.map(({ id, function: made }) => ({ type: "function_call", call_id: id, ...made })),
  ];
  const completed = finish === "stop" || finish === "tool_calls";
  return {
    status: completed ? "completed" : "incomplete",
    incomplete_details: completed ? null : { reason: INCOMPLETE[finish] ?? finish },
    output,
    usage: usage && {
      input_tokens: usage.prompt_tokens,
      input_tokens_details: usage.prompt_tokens_details,
      output_tokens: usage.completion_tokens,
      output_tokens_details: usage.completion_tokens_details,
      total_tokens: usage.total_tokens,
    },
  };
}

interface Call {
  readonly id: string;
  readonly function: Fields;
}

export function reasoningItem(id: string, text: string): Fields {
  const summary = [{ type: "summary_text", text }];
  return { id, type: "reasoning", summary, encrypted_content: `sealed ${id}` };
}

export function messageItem(text: string): Fields {
  const content = [{ type: "output_text", text, annotations: [] }];
  return { type: "message", role: "assistant", status: "completed", content };
}

/** The events of a streamed response, with a delta for each piece of a text. */
export function eventsOfResponse(
  response: MockResponse,
  pieces: (text: string) => string[],
): Fields[] {
  const events = response.output.flatMap((item, output_index) => {
    const [name, text, emptied] =
      item.type === "function_call"
        ? ["function_call_arguments", item.arguments, { arguments: "" }]
        : item.type === "reasoning"
          ? ["reasoning_summary_text", item.summary, { summary: [], encrypted_content: null }]
          : ["output_text", item.content, { content: [] }];
    const at = { output_index, content_index: 0, summary_index: 0 };
    return [
      { type: "response.output_item.added", output_index, item: { ...item, ...emptied } },
      ...pieces(textOf(text)).map((delta) => ({ type: `response.${name}.delta`, ...at, delta })),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  return [
    { type: "response.created", response: { id: response.id, status: "in_progress", output: [] } },
    ...events,
    { type: `response.${response.status}`, response },
  ];
}

function textOf(content: unknown): string {
  return Array.isArray(content) ? content.map(({ text = "" }) => text).join("") : String(content);
}
