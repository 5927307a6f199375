// A simulated reply in the Responses API.

import { type Fields, recordsOf, stringOf } from "../../../traffic/response.ts";
import type { ChatRequest } from "../../request.ts";
import { between, event } from "../events.ts";
import type { Completion, Split } from "../protocol.ts";

export interface Response {
  readonly id: string;
  readonly status: string;
  readonly output: readonly Fields[];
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
  const output: Fields[] = [];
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
    output: completion.native?.parts ?? output,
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
      output_tokens_details: { reasoning_tokens: completion.reasoningTokens ?? 0 },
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

  function eventsOf(item: Fields, output_index: number): string[] {
    const { emptied, texts } = shapeOf(item);
    const status = item.status ? "in_progress" : undefined;
    const eventsOfText = ({ text, name, field, indexed, part }: Streamed): string[] => {
      const at = { item_id: item.id, output_index, ...indexed };
      const annotations = recordsOf(part?.whole.annotations);
      const empty = {
        ...part?.whole,
        [field]: "",
        ...(annotations.length > 0 && { annotations: [] }),
      };
      return between(
        part ? next(`${part.name}.added`, { ...at, part: empty }) : "",
        split(text).map((delta) => next(`${name}.delta`, { ...at, delta })),
        annotations
          .map((annotation, annotation_index) =>
            next(`${name}.annotation.added`, { ...at, annotation_index, annotation }),
          )
          .join("") +
          next(`${name}.done`, { ...at, [field]: text }) +
          (part ? next(`${part.name}.done`, { ...at, part: part.whole }) : ""),
      );
    };
    return between(
      next("output_item.added", { output_index, item: { ...item, ...emptied, status } }),
      texts.flatMap(eventsOfText),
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

/** How one text of an item is streamed. */
interface Streamed {
  readonly text: string;
  /** The name of the text's events, and the field that holds it in the last of them. */
  readonly name: string;
  readonly field: string;
  /** Further fields of those events. */
  readonly indexed?: object;
  /** The part that holds the text, which has events of its own. */
  readonly part?: { readonly name: string; readonly whole: Fields };
}

/** `emptied` are the item's fields before any delta. An item of another type comes whole. */
function shapeOf(item: Fields): { emptied: object; texts: Streamed[] } {
  switch (item.type) {
    case "function_call":
    case "custom_tool_call": {
      const field = item.type === "function_call" ? "arguments" : "input";
      return {
        emptied: { [field]: "" },
        texts: [{ text: stringOf(item[field]), name: `${item.type}_${field}`, field }],
      };
    }
    case "reasoning":
      return {
        emptied: { summary: [] },
        texts: recordsOf(item.summary).map((whole, summary_index) => ({
          text: stringOf(whole.text),
          name: "reasoning_summary_text",
          field: "text",
          indexed: { summary_index },
          part: { name: "reasoning_summary_part", whole },
        })),
      };
    case "message":
      return {
        emptied: { content: [] },
        texts: recordsOf(item.content).map((whole, content_index) => {
          const field = whole.type === "refusal" ? "refusal" : "text";
          const part = { name: "content_part", whole };
          return {
            text: stringOf(whole[field]),
            name: stringOf(whole.type),
            field,
            indexed: { content_index, logprobs: [] },
            part,
          };
        }),
      };
    default:
      return { emptied: {}, texts: [] };
  }
}
