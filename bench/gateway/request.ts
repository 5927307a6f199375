import { z } from "zod";
import { describeIssues } from "../../shared/agent/tools.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { Refusal } from "../core/http.ts";

/** A tool with no `function` is one that the provider hosts, or one that takes free text. */
const ToolSchema = z
  .looseObject({
    type: z.string().optional(),
    function: z
      .looseObject({ name: z.string().regex(/^[\w-]{1,64}$/), parameters: z.unknown().optional() })
      .optional(),
  })
  .refine((tool) => tool.function ?? (tool.type ?? "function") !== "function", {
    path: ["function"],
    message: "A function tool needs this field",
  });

const MessageSchema = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.union([z.string(), z.array(z.object({ type: z.string() }))]).nullish(),
  tool_call_id: z.string().nullish(),
  tool_calls: z
    .array(
      z.union([
        z.object({
          id: z.string(),
          function: z.object({ name: z.string(), arguments: z.string() }),
        }),
        z.object({ id: z.string(), custom: z.object({ name: z.string(), input: z.string() }) }),
      ]),
    )
    .nullish(),
});

export const RequestSchema = z.object({
  model: z.string(),
  messages: z.array(z.custom<ChatMessage>(isRecord)).min(1),
  tools: z.array(ToolSchema).optional(),
  tool_choice: z.unknown().optional(),
  response_format: z.unknown().optional(),
  n: z.int().positive().nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
});

export type ChatTool = z.output<typeof ToolSchema>;

/** A text part has the type "text". Media and other blocks keep their protocol's own form. */
export type ChatMessage = z.output<typeof MessageSchema> & {
  reasoning_content?: string;
  /** Reasoning that only the provider can read, as base64. */
  encrypted_reasoning?: string;
};

/** Every protocol reads its requests into this shape, which is that of chat completions. */
export type ChatRequest = z.output<typeof RequestSchema>;

export function nameOf(tool: ChatTool): string {
  return String(tool.function?.name ?? tool.name ?? tool.type);
}

/** Checks an object further by its `type`. Other types pass, since providers keep adding them. */
export function typed<Output extends { type: string }>(
  schema: z.ZodType<Output>,
  byType: Readonly<Record<string, z.ZodType>>,
): z.ZodType<Output> {
  return schema.superRefine((value, context) => {
    if (!Object.hasOwn(byType, value.type)) return;
    for (const { path, message } of byType[value.type]?.safeParse(value).error?.issues ?? []) {
      context.addIssue({ code: "custom", path, message });
    }
  });
}

/** The chat form of a function tool whose fields stand at its top level. */
export function functionTool({
  name,
  description,
  parameters,
  strict,
}: Record<string, unknown>): ChatTool {
  const declared = {
    name: String(name),
    ...(description != null && { description }),
    ...(parameters != null && { parameters }),
    ...(strict != null && { strict }),
  };
  return { type: "function", function: declared };
}

export function checkMessage(message: ChatMessage): void {
  checked(MessageSchema, message);
}

export function jsonOf(body: Buffer): unknown {
  const json = parseJson(body.toString());
  if (json === undefined) throw new Refusal(400, "invalid_json", "The body is not JSON.");
  return json;
}

export function checked<Output>(schema: z.ZodType<Output>, value: unknown): Output {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Refusal(400, "invalid_request", describeIssues(error));
  return data;
}

/** Providers want each tool call answered exactly once, straight after the message that made it. */
export function checkToolResults(messages: readonly ChatMessage[]): void {
  const open = new Map<string, number>(); // Some servers repeat an id.
  for (const message of [...messages, undefined]) {
    if (message?.role === "tool") {
      const id = message.tool_call_id ?? "";
      const calls = open.get(id);
      if (!calls) {
        throw new Refusal(
          400,
          "invalid_tool_results",
          `The tool result "${message.tool_call_id}" answers no open call.`,
        );
      }
      if (calls > 1) open.set(id, calls - 1);
      else open.delete(id);
    } else if (open.size > 0) {
      const [id] = open.keys();
      throw new Refusal(400, "invalid_tool_results", `The tool call "${id}" has no result.`);
    } else if (message?.tool_calls) {
      for (const { id } of message.tool_calls) open.set(id, (open.get(id) ?? 0) + 1);
    }
  }
}
