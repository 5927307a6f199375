// A request in Anthropic's Messages protocol, as the chat request that has the same prompt.

import { z } from "zod";
import { Refusal } from "../../../core/http.ts";
import { BREAKPOINT_RULES } from "../../cache/models.ts";
import type { ChatMessage } from "../../request.ts";
import { checked, jsonOf } from "../../request.ts";
import type { ReadRequest } from "../protocol.ts";

const cache_control = z.object({ type: z.literal("ephemeral") }).nullish();
const Text = z.object({ type: z.literal("text"), text: z.string(), cache_control });
const Media = z.looseObject({ type: z.enum(["image", "document"]), cache_control });

/** A bare text stands for one text block. */
const blocksOf = <Block extends z.ZodType>(block: Block): z.ZodType<z.output<Block>[]> =>
  z.preprocess(
    (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
    z.array(block),
  );

const ToolResult = z.object({
  type: z.literal("tool_result"),
  tool_use_id: z.string(),
  content: blocksOf(z.discriminatedUnion("type", [Text, Media])).default([]),
  cache_control,
});
const ToolUse = z.object({
  type: z.literal("tool_use"),
  id: z.string(),
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
  cache_control,
});
const Thinking = z.object({ type: z.literal("thinking"), thinking: z.string() });
const UserBlocks = blocksOf(z.discriminatedUnion("type", [Text, Media, ToolResult]));
const AssistantBlocks = blocksOf(z.discriminatedUnion("type", [Text, ToolUse, Thinking]));

const RequestSchema = z.looseObject({
  model: z.string(),
  max_tokens: z.int().positive(),
  stream: z.boolean().nullish(),
  system: blocksOf(Text).nullish(),
  messages: z
    .array(
      z.discriminatedUnion("role", [
        z.object({ role: z.literal("user"), content: UserBlocks }),
        z.object({ role: z.literal("assistant"), content: AssistantBlocks }),
      ]),
    )
    .min(1),
  tools: z
    .array(
      z.object({
        name: z.string(),
        description: z.string().optional(),
        input_schema: z.record(z.string(), z.unknown()),
        cache_control,
      }),
    )
    .nullish(),
  tool_choice: z
    .object({ type: z.enum(["auto", "any", "none", "tool"]), name: z.string().optional() })
    .nullish(),
  output_config: z.object({ format: z.object({ schema: z.unknown() }).nullish() }).nullish(),
  cache_control,
});

type Part = z.output<typeof Text | typeof Media>;
type Message = ChatMessage & { content: Part[]; reasoning_content?: string };

export function readRequest(body: Buffer): ReadRequest {
  const { system, messages, tools, tool_choice, output_config, cache_control, ...settings } =
    checked(RequestSchema, jsonOf(body));
  const chat: Message[] = messages.flatMap((message) =>
    message.role === "user" ? fromUser(message.content) : fromAssistant(message.content),
  );
  if (system?.length) chat.unshift({ role: "system", content: system });
  if (cache_control) markEnd(chat.at(-1)?.content ?? []);
  checkMarkers([...(tools ?? []), ...chat.flatMap(({ content }): Part[] => content)]);

  const format = output_config?.format;
  const request = {
    ...settings,
    messages: chat,
    tools: tools?.map(({ name, description, input_schema: parameters, cache_control }) => ({
      ...(cache_control && { cache_control }),
      type: "function",
      function: { name, ...(description !== undefined && { description }), parameters },
    })),
    ...(tool_choice && { tool_choice: toolChoice(tool_choice) }),
    ...(format && { response_format: { type: "json_schema", json_schema: format } }),
  };
  return { request };
}

/** Each tool result is a message of its own. */
function fromUser(blocks: z.output<typeof UserBlocks>): Message[] {
  const messages: Message[] = [];
  for (const block of blocks) {
    const last = messages.at(-1);
    if (block.type === "tool_result") {
      if (block.cache_control) markEnd(block.content);
      messages.push({ role: "tool", tool_call_id: block.tool_use_id, content: block.content });
    } else if (last?.role === "user") last.content.push(block);
    else messages.push({ role: "user", content: [block] });
  }
  if (messages.length === 0) throw new Refusal(400, "invalid_request", "A user message is empty.");
  return messages;
}

function fromAssistant(blocks: z.output<typeof AssistantBlocks>): Message {
  const content: Part[] = blocks.filter((block) => block.type === "text");
  const uses = blocks.filter((block) => block.type === "tool_use");
  const reasoning = blocks.map((block) => (block.type === "thinking" ? block.thinking : ""));
  if (uses.some((use) => use.cache_control)) markEnd(content);
  const calls = uses.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return {
    role: "assistant",
    content,
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(reasoning.some(Boolean) && { reasoning_content: reasoning.join("") }),
  };
}

/** An empty text adds no token, so it can carry the marker of a message that has no other part. */
function markEnd(parts: Part[]): void {
  const last = parts.pop() ?? { type: "text", text: "" };
  parts.push({ ...last, cache_control: { type: "ephemeral" } });
}

function checkMarkers(blocks: readonly { cache_control?: unknown }[]): void {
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
