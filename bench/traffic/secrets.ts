// The secrets that are known by their name or their form, which no recording may hold.
import { KEY_START } from "../core/settings.ts";
import { keepCallerSecret, withoutSecrets } from "../core/terminal.ts";

/** As `withoutSecrets` writes it. */
export const STRUCK = "[key]";

const SECRET_NAME =
  /(api|access|refresh|id|auth|session|security|bearer|csrf|xsrf|client|private|secret|subscription|bot)[-_]?(token|key)$|(secret|password|passwd|signature|credentials?|authorization|cookie|assertion)$/i;
/** Under these names a long value is a secret, and a short one may be an airport or a row's key. */
const DOUBTFUL_NAME = /^(x-)?(token|key|sig|code|auth|jwt|app_?id)$/i;
const LONG_CHARS = 16;

const TOKEN = new RegExp(
  String.raw`\b(?:${KEY_START}|gh[pousr]_|github_pat_|xox[abprs]-|glpat-|tvly-|[sr]k_live_)(?=[\w-]*\d)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?<=\bBearer )(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*`,
  "g",
);
const IN_JSON = /"([\w-]{1,40})"\s*:\s*"([^"\\]*(?:\\.[^"\\]*){0,200})"/g;
const IN_QUERY = /(?<=^|[?&]|\\u0026|&amp;)([\w-]{1,40})=([^&\s"'<>\\]+)/g;

export function isSecret(name: string, value: string): boolean {
  return (
    SECRET_NAME.test(name) ||
    (DOUBTFUL_NAME.test(name) &&
      /^\S+$/.test(value) &&
      value.length >= LONG_CHARS &&
      /\d/.test(value))
  );
}

/** For any text of a conversation. */
export function withoutTokens(text: string): string {
  return text.replace(TOKEN, STRUCK);
}

/** For a body or an address. What is struck here is struck from all that follows too. */
export function withoutNamedSecrets(text: string): string {
  const struck = (whole: string, name: string, value: string): string => {
    // A row's key or code in JSON is the agent's data, however long it is.
    if (!value || !isSecret(name, value) || (whole.endsWith('"') && /^(key|code)$/i.test(name)))
      return whole;
    keepCallerSecret(value);
    const at = whole.lastIndexOf(value);
    return whole.slice(0, at) + STRUCK + whole.slice(at + value.length);
  };
  return withoutTokens(withoutSecrets(text.replace(IN_JSON, struck).replace(IN_QUERY, struck)));
}
