// A simulated reply in the Responses API.

import type { ChatRequest } from "../../request.ts";
import { between, event } from "../events.ts";
import type { Completion, Split } from "../protocol.ts";

type Item = { id: string; status?: string } & (
  | { type: "reasoning"; summary: [{ type: "summary_text"; text: string }] }
  | { type: "message"; role: "assistant"; content: [{ type: "output_text"; text: string }] }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
);

export interface Response {
  readonly id: string;
  readonly status: string;
  readonly output: readonly Item[];
}

const INCOMPLETE: Readonly<Record<string, string>> = {
  length: "max_output_tokens",
  content_filter: "content_filter",
};

export function responseOf(completion: Completion, request: ChatRequest): Response {
  const { reasoning, text, calls, inputTokens, outputTokens } = completion;
  const stem = completion.id.replace(/^chatcmpl-/, "");
  const reason = INCOMPLETE[completion.finishReason];
  const status = reason ? "incomplete" : "completed";
  const output: Item[] = [];
  if (reasoning) {
    const part = { type: "summary_text", text: reasoning } as const;
    output.push({ id: `rs_${stem}`, type: "reasoning", summary: [part] });
  }
  if (text) {
    const part = { type: "output_text", text, annotations: [], logprobs: [] } as const;
    output.push({ id: `msg_${stem}`, type: "message", status, role: "assistant", content: [part] });
  }
  for (const [index, { id, ...call }] of calls.entries()) {
    output.push({ id: `fc_${stem}_${index}`, type: "function_call", status, call_id: id, ...call });
  }
  const response = {
    id: `resp_${stem}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    status,
    error: null,
    incomplete_details: reason ? { reason } : null,
    model: request.model,
    output,
    // Strict clients want these three. They do not repeat the request's own.
    parallel_tool_calls: true,
    tool_choice: "auto",
    tools: [],
    usage: {
      input_tokens: inputTokens,
      input_tokens_details: {
        cached_tokens: completion.cachedTokens,
        cache_write_tokens: completion.writtenTokens,
      },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + outputTokens,
    },
  };
  return response;
}

/** Gives one write for each delta, into which `split` cuts a text. */
export function writeStream(response: Response, split: Split): string[] {
  let sequence = 0;
  const next = (type: string, fields: object): string =>
    event(`response.${type}`, { sequence_number: sequence++, ...fields });

  function eventsOf(item: Item, output_index: number): string[] {
    const { emptied, text, name, field, indexed, part } = shapeOf(item);
    const at = { item_id: item.id, output_index, ...indexed };
    const status = item.status && "in_progress";
    return between(
      next("output_item.added", { output_index, item: { ...item, ...emptied, status } }) +
        (part ? next(`${part.name}.added`, { ...at, part: { ...part.whole, text: "" } }) : ""),
      split(text).map((delta) => next(`${name}.delta`, { ...at, delta })),
      next(`${name}.done`, { ...at, [field]: text }) +
        (part ? next(`${part.name}.done`, { ...at, part: part.whole }) : "") +
        next("output_item.done", { output_index, item }),
    );
  }

  const begun = { status: "in_progress", incomplete_details: null, output: [], usage: null };
  const start = { response: { ...response, ...begun } };
  return between(
    next("created", start) + next("in_progress", start),
    response.output.flatMap(eventsOf),
    next(response.status, { response }),
  );
}

/** How the text of an item is streamed. */
interface Shape {
  /** The item's fields before any delta. */
  readonly emptied: object;
  readonly text: string;
  /** The name of the text's events, and the field that holds it in the last of them. */
  readonly name: string;
  readonly field: string;
  /** Further fields of those events. */
  readonly indexed: object;
  /** The part that holds the text, which has events of its own. */
  readonly part?: { readonly name: string; readonly whole: object };
}

function shapeOf(item: Item): Shape {
  switch (item.type) {
    case "function_call":
      return {
        emptied: { arguments: "" },
        text: item.arguments,
        name: "function_call_arguments",
        field: "arguments",
        indexed: {},
      };
    case "reasoning":
      return {
        emptied: { summary: [] },
        text: item.summary[0].text,
        name: "reasoning_summary_text",
        field: "text",
        indexed: { summary_index: 0 },
        part: { name: "reasoning_summary_part", whole: item.summary[0] },
      };
    case "message":
      return {
        emptied: { content: [] },
        text: item.content[0].text,
        name: "output_text",
        field: "text",
        indexed: { content_index: 0, logprobs: [] },
        part: { name: "content_part", whole: item.content[0] },
      };
  }
}
