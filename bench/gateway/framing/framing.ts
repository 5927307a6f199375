// How a family of models turns a request into tokens. docs/counts.md gives its limits.
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import type { MediaRules } from "../media.ts";
import type { ChatMessage, ChatTool } from "../request.ts";

/** A stretch of a prompt. */
export interface Piece {
  /** This is tokenised. */
  readonly text: string;
  /** These follow the text, and stand for a template's markers, hidden instructions or media. */
  readonly extraTokens: number;
  /** This makes two prompts differ, and is not counted. */
  readonly identity?: string;
}

/** The settings that a provider writes into the prompt. */
export interface Steering {
  /** The schema of a structured reply, which stands before the first message. */
  readonly format?: Record<string, unknown>;
  /** Anthropic writes these after the system prompt, so a change there spares what is before. */
  readonly mode?: {
    readonly toolChoice: unknown;
    readonly thinking: unknown;
  };
}

export interface Framing {
  /** Gives one piece for all tools, or one for each where a marker can stand between them. */
  tools(tools: readonly ChatTool[]): Piece[];
  /** All of a message but its content: the role, the reasoning and the tool calls. */
  head(message: ChatMessage, previous: ChatMessage | undefined): Piece;
  steering(steering: Steering): Omit<Piece, "identity">;
  /** How many more tokens than o200k the model's own tokenizer needs for a text. */
  surplus?(text: string, tokens: number): number;
  /** Whether the reasoning from before the latest user message stays in the prompt. */
  readonly keepsReasoning: boolean;
  /** Whether `tools` sorts the keys of schemas, whose order a provider's cache would notice. */
  readonly sortsKeys?: boolean;
  /** These follow each part of a message's content. */
  readonly partTokens: number;
  /** These open the reply, and are never cached. */
  closingTokens(toolChoice: unknown): number;
  readonly contextTokens: number;
  readonly media: MediaRules;
}

export function isSystem({ role }: ChatMessage): boolean {
  return role === "system" || role === "developer";
}

/** The name and the input of each call that a message makes. */
export function callsOf({ tool_calls: calls }: ChatMessage): { name: string; input: string }[] {
  return (calls ?? []).map((call) =>
    "function" in call && call.function
      ? { name: call.function.name, input: call.function.arguments }
      : (call as Extract<typeof call, { custom: unknown }>).custom,
  );
}

/** A tool that waits to be found by a search is not in the prompt. */
export function isDeferred(tool: ChatTool): boolean {
  return Boolean(tool.defer_loading ?? tool.function?.defer_loading);
}

/** Looks a hosted tool up by the start of its type, since the rest is a version. */
export function byType(table: Record<string, number>, { type }: ChatTool): number | undefined {
  return Object.entries(table).find(([start]) => type?.startsWith(start))?.[1];
}

/** A text for each argument of a call, for the models that write each in a tag of its own. */
export function argumentsOf(input: string): string[] {
  const fields = parseJson(input);
  if (!isRecord(fields)) return [input];
  return Object.entries(fields).map(
    ([key, value]) => `${key} ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
}

/** JSON with a space after each colon and comma, as chat templates write it. */
export function spacedJson(value: unknown): string {
  return JSON.stringify(value ?? {}, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
}
