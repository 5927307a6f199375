// Puts the values of a turn in an agent file's request or command. A value is never read again for
// placeholders, so what a conversation says stays text.

import type { Message } from "../../../shared/agent/messages.ts";
import { isRecord } from "../../../shared/text/strings.ts";

export interface HistoryMessage {
  readonly role: "user" | "assistant";
  readonly content: string;
}

export type Values = Readonly<Record<string, string | readonly HistoryMessage[] | undefined>>;

/** These hold the text of a conversation. */
export const TEXTS: readonly string[] = ["MESSAGE", "HISTORY"];
/** Any other name is that of an environment variable. */
export const OWN_NAMES: readonly string[] = [...TEXTS, "CONVERSATION", "PORT"];

const PLACEHOLDER = /\$\{(\w+)\}/g;

/** What an agent is shown of these messages: all that was said, and nothing of the tools. */
export function historyIn(messages: readonly Message[]): HistoryMessage[] {
  return messages.flatMap(({ role, text }) =>
    role === "user" || (role === "assistant" && text) ? { role, content: text } : [],
  );
}

export function placeholdersIn(template: unknown): string[] {
  return [...(JSON.stringify(template) ?? "").matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
}

export function filled(template: string, textOf: (name: string) => string): string {
  return template.replace(PLACEHOLDER, (_whole, name: string) => textOf(name));
}

/** Inside a text, the history is its JSON. */
export function filledText(
  template: string,
  values: Values,
  encode = (text: string) => text,
): string {
  return filled(template, (name) => {
    const value = values[name] ?? "";
    return encode(typeof value === "string" ? value.toWellFormed() : JSON.stringify(value));
  });
}

/** A string that is only the history becomes its list. In a list, its messages take that place. */
export function filledJson(template: unknown, values: Values): unknown {
  const isHistory = (item: unknown): boolean => item === `\${HISTORY}`;
  if (isHistory(template)) return values.HISTORY;
  if (typeof template === "string") return filledText(template, values);
  if (Array.isArray(template)) {
    return template.flatMap((item): unknown =>
      isHistory(item) ? values.HISTORY : [filledJson(item, values)],
    );
  }
  if (!isRecord(template)) return template;
  return Object.fromEntries(
    Object.entries(template).map(([name, value]) => [name, filledJson(value, values)]),
  );
}
