// A request in the Responses API, as the chat request that has the same prompt.

import { z } from "zod";
import { isRecord } from "../../../../shared/text/strings.ts";
import { Refusal } from "../../../core/http.ts";
import { stringOf } from "../../../traffic/response.ts";
import { type ChatRequest, checked, functionTool, typed } from "../../request.ts";
import type { ReadRequest } from "../protocol.ts";
import { messagesOf } from "./items.ts";
import type { ResponseStore } from "./store.ts";

const Text = z.object({ text: z.string() });
const Content = z.union([
  z.string(),
  z.array(typed(z.looseObject({ type: z.string() }), { input_text: Text, output_text: Text })),
]);

/** A message and a reference may leave out their type. */
const Item = typed(
  z.looseObject({ type: z.string().nullish() }).transform((item) => ({
    ...item,
    type: item.type ?? ("role" in item ? "message" : "item_reference"),
  })),
  {
    message: z.object({
      role: z.enum(["system", "developer", "user", "assistant"]),
      content: Content,
    }),
    function_call: z.object({ call_id: z.string(), name: z.string(), arguments: z.string() }),
    function_call_output: z.object({ call_id: z.string(), output: Content }),
    item_reference: z.object({ id: z.string() }),
  },
);

const RequestSchema = z.looseObject({
  model: z.string().optional(),
  /** A prompt that is stored at OpenAI can name the model, and be the whole input. */
  prompt: z.looseObject({ id: z.string() }).nullish(),
  instructions: z.string().nullish(),
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : (input ?? [])),
    z.array(Item),
  ),
  tools: z
    .array(
      typed(z.looseObject({ type: z.string() }), {
        function: z.object({ name: z.string().regex(/^[\w-]{1,128}$/) }),
      }),
    )
    .nullish(),
  text: z.looseObject({ format: z.looseObject({ type: z.string() }).nullish() }).nullish(),
  reasoning: z.looseObject({}).nullish(),
  include: z.array(z.string()).nullish(),
  max_output_tokens: z.int().positive().nullish(),
  previous_response_id: z.string().nullish(),
  conversation: z.union([z.string(), z.object({ id: z.string() })]).nullish(),
  store: z.boolean().nullish(),
  stream: z.boolean().nullish(),
});

export function readRequest(json: unknown, store: ResponseStore): ReadRequest {
  const {
    prompt,
    model = prompt?.id,
    instructions,
    input,
    tools,
    tool_choice: choice,
    text,
    max_output_tokens,
    previous_response_id,
    conversation: named,
    stream_options: _unused,
    ...settings
  } = checked(RequestSchema, json);
  const conversation = isRecord(named) ? named.id : (named ?? undefined);
  const previous = previous_response_id ?? store.latestIn(conversation);
  const items = input.map((item: Record<string, unknown>) =>
    item.type === "item_reference" ? store.item(stringOf(item.id)) : item,
  );
  const { messages, places } = messagesOf(store.history(previous), items);
  // Instructions hold for one request. A later one that names its response does not inherit them.
  if (instructions) {
    messages.unshift({ role: "system", content: instructions });
    places.unshift("instructions");
  }
  if (prompt && input.length === 0) {
    messages.push({ role: "user", content: JSON.stringify(prompt) });
    places.push("prompt");
  }
  if (model === undefined || messages.length === 0) {
    const missing = model === undefined ? "model" : "input";
    throw new Refusal(400, "missing_required_parameter", `The request has no ${missing}.`);
  }

  const { type: form = "text", ...json_schema } = text?.format ?? {};
  const request: ChatRequest = {
    ...settings,
    ...(prompt && { prompt }),
    model,
    messages,
    tools: tools?.map((tool) => (tool.type === "function" ? functionTool(tool) : tool)),
    ...(choice != null && { tool_choice: toolChoice(choice) }),
    ...(form !== "text" && {
      response_format: form === "json_schema" ? { type: form, json_schema } : { type: form },
    }),
    ...(max_output_tokens && { max_completion_tokens: max_output_tokens }),
  };
  if (settings.store !== false) store.expect(request, { previous, items }, conversation);
  const { effort = "none", summary } = settings.reasoning ?? {};
  const showsReasoning = Boolean(summary) || (effort ?? "none") !== "none";
  const isChained =
    Boolean(previous ?? conversation) || items.some((item, at) => item !== input[at]);
  return { request, places, showsReasoning, isChained, isStored: settings.store !== false };
}

function toolChoice(choice: unknown): unknown {
  const forced = isRecord(choice) && choice.type === "function";
  return forced ? { type: "function", function: { name: choice.name } } : choice;
}
