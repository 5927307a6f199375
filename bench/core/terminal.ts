import { isSecret, withoutKey } from "../../shared/text/secrets.ts";

/** Control characters, and the marks that reverse the direction of text. Tab and newline pass. */
const UNSAFE = /[[\p{Cc}\u202a-\u202e\u2066-\u2069]--[\t\n]]/gv;

/** A CI runner obeys a line that starts with "::", and "##[" or "##vso[" anywhere in one. */
const CI_COMMAND = /^[^\S\n]*:(?=:)|#(?=#(?:vso)?\[)/gm;
const WORD_JOINER = "\u2060";

const secrets = new Set<string>();
/** Callers may change their tokens for as long as a gateway runs, so only the latest are kept. */
const callerSecrets = new Set<string>();
const MAX_CALLER_SECRETS = 200;

/** From now on, this key is struck from all that is printed or traced, whoever repeats it. */
export function keepSecret(key: string): void {
  if (isSecret(key)) secrets.add(key);
}

export function keepCallerSecret(key: string): void {
  if (!isSecret(key)) return;
  callerSecrets.delete(key);
  const [oldest = ""] = callerSecrets.add(key);
  if (callerSecrets.size > MAX_CALLER_SECRETS) callerSecrets.delete(oldest);
}

export function withoutSecrets(text: string): string {
  // A key that starts with another must be struck first, or its end would stay.
  const keys = [...secrets, ...callerSecrets].sort((a, b) => b.length - a.length);
  return keys.reduce(withoutKey, text);
}

/** Text from a user, a model or a tool, which can then command neither a terminal nor a CI runner. */
export function terminalText(text: string): string {
  return withoutControls(withoutSecrets(text)).replace(CI_COMMAND, `$&${WORD_JOINER}`);
}

export function withoutControls(text: string): string {
  return text.replaceAll("\r", "").replace(UNSAFE, "\ufffd");
}

export function terminalLine(text: string): string {
  return terminalText(text.replace(/\s+/g, " ").trim());
}

/** JSON escapes only the first 32 control characters by itself. */
export function terminalJson(value: unknown): string {
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return withoutSecrets(JSON.stringify(value))
    .replace(UNSAFE, escaped)
    .replace(/#(?=#(?:vso)?\[)/g, escaped);
}

/** Progress and notices go to standard error. Standard output is kept for results. */
export function notify(message: string): void {
  process.stderr.write(`${terminalText(message)}\n`);
}
