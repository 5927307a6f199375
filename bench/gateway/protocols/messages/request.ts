// A request in Anthropic's Messages protocol, as the chat request that has the same prompt.

import { z } from "zod";
import { Refusal } from "../../../core/http.ts";
import { type Fields, stringOf } from "../../../traffic/response.ts";
import { BREAKPOINT_RULES } from "../../cache/models.ts";
import { type ChatMessage, type ChatTool, checked, functionTool, typed } from "../../request.ts";
import type { ReadRequest } from "../protocol.ts";

const cache_control = z
  .object({ type: z.literal("ephemeral"), ttl: z.enum(["5m", "1h"]).nullish() })
  .nullish();
type Marker = z.output<typeof cache_control>;
type Block = Fields & { type: string; cache_control?: Marker };

/** A bare text stands for one text block. */
const Blocks: z.ZodType<Block[]> = z.preprocess(
  (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
  z.array(
    typed(z.looseObject({ type: z.string(), cache_control }), {
      text: z.object({ text: z.string() }),
      thinking: z.object({ thinking: z.string() }),
      tool_use: z.object({ id: z.string(), name: z.string(), input: z.looseObject({}) }),
      tool_result: z.object({ tool_use_id: z.string(), content: z.lazy(() => Blocks).nullish() }),
    }),
  ),
);

const RequestSchema = z.looseObject({
  model: z.string(),
  max_tokens: z.int().min(0),
  stream: z.boolean().nullish(),
  system: Blocks.nullish(),
  messages: z
    .array(z.object({ role: z.enum(["user", "assistant", "system"]), content: Blocks }))
    .min(1),
  tools: z
    .array(
      typed(
        z.looseObject({
          type: z
            .string()
            .nullish()
            .transform((type) => type ?? "custom"),
          cache_control,
        }),
        {
          custom: z.object({
            name: z.string().regex(/^[\w-]{1,128}$/),
            input_schema: z.looseObject({}),
          }),
        },
      ),
    )
    .nullish(),
  tool_choice: z
    .object({ type: z.enum(["auto", "any", "none", "tool"]), name: z.string().optional() })
    .nullish(),
  thinking: z.looseObject({ type: z.string() }).nullish(),
  output_config: z.looseObject({ format: z.looseObject({}).nullish() }).nullish(),
  output_format: z.looseObject({}).nullish(),
  cache_control,
});

type Message = ChatMessage & { content: Block[] };

/** The first `stored` messages came from a thread, and were not in the body. */
export function readRequest(json: unknown, stored = 0): ReadRequest {
  const { system, messages, tools, tool_choice, cache_control, ...settings } = checked(
    RequestSchema,
    json,
  );
  const chat: Message[] = system?.length ? [{ role: "system", content: system.map(partOf) }] : [];
  const places = chat.map(() => "system");
  for (const [index, { role, content }] of messages.entries()) {
    // The provider joins replies that follow each other.
    const earlier = role === "assistant" && chat.at(-1)?.role === role ? chat.pop() : undefined;
    if (earlier) places.pop();
    for (const message of role === "assistant"
      ? [replyOf(content, earlier)]
      : split(role, content)) {
      chat.push(message);
      const at = index < stored ? `stored message ${index + 1}` : `messages[${index - stored}]`;
      places.push(`${at} (${message.role})`);
    }
  }
  if (cache_control) markEnd(chat.at(-1)?.content ?? [], cache_control);
  checkMarkers([...(tools ?? []), ...chat.flatMap(({ content }): Block[] => content)]);

  const format = settings.output_config?.format ?? settings.output_format;
  const request = {
    ...settings,
    messages: chat,
    tools: tools?.map(toolOf),
    ...(tool_choice && { tool_choice: toolChoice(tool_choice) }),
    ...(format && { response_format: { type: "json_schema", json_schema: format } }),
  };
  const showsReasoning = (settings.thinking?.type ?? "disabled") !== "disabled";
  return { request, places, showsReasoning };
}

function toolOf(tool: Block): ChatTool {
  if (tool.type !== "custom") return tool;
  const { cache_control, defer_loading } = tool;
  return {
    ...functionTool({ ...tool, parameters: tool.input_schema }),
    ...(cache_control && { cache_control }),
    ...(defer_loading === true && { defer_loading }),
  };
}

function partOf(block: Block): Block {
  const { type, text, cache_control } = block;
  return type === "text" ? { type, text, ...(cache_control && { cache_control }) } : block;
}

/** Each tool result is a message of its own. */
function split(role: "user" | "system", blocks: readonly Block[]): Message[] {
  const messages: Message[] = [];
  for (const block of blocks) {
    const last = messages.at(-1);
    if (block.type === "tool_result") {
      const content = Blocks.parse(block.content ?? []).map(partOf);
      if (block.cache_control) markEnd(content, block.cache_control);
      messages.push({ role: "tool", tool_call_id: stringOf(block.tool_use_id), content });
    } else if (last?.role === role) last.content.push(partOf(block));
    else messages.push({ role, content: [partOf(block)] });
  }
  if (messages.length === 0 && role === "user") {
    throw new Refusal(400, "invalid_request", "A user message is empty.");
  }
  return messages;
}

function replyOf(
  blocks: readonly Block[],
  reply: Message = { role: "assistant", content: [] },
): Message {
  let marker: Marker;
  for (const block of blocks) {
    if (block.type === "tool_use") {
      const call = { name: stringOf(block.name), arguments: JSON.stringify(block.input) };
      const use = { id: stringOf(block.id), type: "function", function: call };
      reply.tool_calls ??= [];
      reply.tool_calls.push(use);
      marker = block.cache_control ?? marker;
    } else if (block.type === "thinking") {
      if (block.thinking)
        reply.reasoning_content = `${reply.reasoning_content ?? ""}${block.thinking}`;
    } else if (block.type === "redacted_thinking") {
      reply.encrypted_reasoning = `${reply.encrypted_reasoning ?? ""}${stringOf(block.data)}`;
    } else reply.content.push(partOf(block));
  }
  if (marker) markEnd(reply.content, marker);
  return reply;
}

/** An empty text adds no token, so it can carry the marker of a message that has no other part. */
function markEnd(parts: Block[], cache_control: Marker): void {
  const last = parts.pop() ?? { type: "text", text: "" };
  parts.push({ ...last, cache_control });
}

function checkMarkers(blocks: readonly Block[]): void {
  const { maxMarkers } = BREAKPOINT_RULES;
  const found = blocks.filter((block) => block.cache_control).length;
  if (found <= maxMarkers) return;
  const message = `At most ${maxMarkers} blocks may have cache_control, and ${found} do.`;
  throw new Refusal(400, "invalid_request", message);
}

function toolChoice({ type, name }: { type: string; name?: string }): unknown {
  if (type === "tool") return { type: "function", function: { name } };
  return type === "any" ? "required" : type;
}
