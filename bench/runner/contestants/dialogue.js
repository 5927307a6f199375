// What an agent file means: the request of each turn, and what a reply says. The runner imports this
// file, and `export k6` copies it into its script, so it is JavaScript and imports nothing.

/** @import { AgentFile, AgentRequest } from "./agent-file.ts" */
/** @typedef {Record<string, string | unknown[] | undefined>} Values */
/** @typedef {{ role: "user" | "assistant", content: string }} Said */
/** @typedef {Pick<AgentFile, "open" | "request" | "command" | "history">} DialogueFile */

const PLACEHOLDER = /\$\{(\w+)\}/g;
const WHOLE_HISTORY = `\${HISTORY}`;

/** One play of a conversation. */
export class Dialogue {
  /**
   * @param {DialogueFile} file
   * @param {Values} variables
   * @param {() => string} newId gives a UUID, which is all that some services take
   */
  constructor(file, variables, newId) {
    this.file = file;
    this.newId = newId;
    /** @type {Values} */
    this.values = { ...variables, CONVERSATION: newId() };
    /** @type {{ said: Said, shaped: unknown }[]} */
    this.history = [];
    this.isOpen = !file.open;
    /** Whether `open` is the first turn too. */
    this.opensWithTurn = placeholdersIn(file.open).some(
      (name) => name === "MESSAGE" || name === "HISTORY",
    );
  }

  /** @type {(said: Said) => void} */
  add(said) {
    const { history: shape } = this.file;
    const own = { ...this.values, ID: this.newId(), ROLE: said.role, TEXT: said.content };
    this.history.push({ said, shaped: shape === undefined ? said : filledJson(shape, own) });
  }

  /**
   * The request that comes next, with its values. With no place for the message alone, the history ends with it.
   * @returns {{ request: AgentRequest | undefined, values: Values }}
   */
  next() {
    const request = this.isOpen ? this.file.request : this.file.open;
    this.isOpen = true;
    const at = this.history.map(({ said }) => said.role).lastIndexOf("user");
    const hasMessage = placeholdersIn(request ?? this.file.command).includes("MESSAGE");
    const HISTORY = (hasMessage ? this.history.slice(0, at) : this.history).map(
      ({ shaped }) => shaped,
    );
    return {
      request,
      values: {
        ID: this.newId(),
        ...this.values,
        MESSAGE: this.history[at]?.said.content,
        HISTORY,
      },
    };
  }

  /**
   * Takes the captured values from a reply. Gives why the reply shows a failure, if it does.
   * @type {(request: AgentRequest | undefined, body: string) => string | undefined}
   */
  read(request, body) {
    const wanted = Object.entries(request?.capture ?? {});
    const events = request && (wanted.length > 0 || /error/i.test(body)) ? eventsIn(body) : [];
    const error = events.find(isError);
    if (error) return `the service sent an error (${error.text.slice(0, 200)})`;
    for (const [name, path] of wanted) {
      const found = events
        .map(({ data }) => path.split(".").reduce((value, key) => Object(value)[key], data))
        .find((value) => typeof value === "string" || typeof value === "number");
      if (found !== undefined) this.values[name] = String(found);
      else if (this.values[name] === undefined)
        return `the reply has no "${path}" to capture as ${name}`;
    }
    return undefined;
  }
}

/**
 * A reply is one JSON value, or lines of JSON or text, which may be server-sent events.
 * @param {string} body
 * @returns {{ name: string, text: string, data: unknown }[]}
 */
export function eventsIn(body) {
  const whole = parsed(body);
  if (whole !== undefined) return [{ name: "", text: body, data: whole }];
  let name = "";
  return body.split(/\r?\n/).flatMap((line) => {
    const [, field = "", text = line] = /^(event|data|id|retry|\w?): ?(.*)$/s.exec(line) ?? [];
    if (!line || field === "event") name = line && text.trim();
    if (!line || ["event", "id", "retry"].includes(field)) return [];
    // The AI SDK's older protocol has a letter or a digit for the kind of each line.
    return [{ name: field === "3" ? "error" : name, text, data: parsed(text) }];
  });
}

/** @type {(event: { name: string, data: unknown }) => boolean} */
function isError({ name, data }) {
  const { type, error, __error__: ofGraph } = Object(data);
  return (
    name === "error" ||
    type === "error" ||
    type === "RUN_ERROR" ||
    Boolean(ofGraph) ||
    (Boolean(error) && !type && !/tool/i.test(name))
  );
}

/** @type {(text: string) => unknown} */
function parsed(text) {
  try {
    return /^\s*["[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {AgentRequest} request
 * @param {Values} values
 * @returns {{ url: string, headers: Record<string, string>, body: string | undefined }}
 */
export function filledRequest({ url, headers, body }, values) {
  const named = Object.entries(headers).map(([name, value]) => [
    name.toLowerCase(),
    filledText(value, values),
  ]);
  const type = body === undefined ? {} : { "content-type": "application/json" };
  return {
    url: filledText(url, values, encodeURIComponent),
    headers: { ...type, ...Object.fromEntries(named) },
    body: JSON.stringify(filledJson(body, values)),
  };
}

/** @type {(template: unknown) => string[]} */
export function placeholdersIn(template) {
  return [...(JSON.stringify(template) ?? "").matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
}

/**
 * A value is never read again for placeholders, so what a conversation says stays text.
 * @type {(template: string, textOf: (name: string) => string) => string}
 */
export function filled(template, textOf) {
  return template.replace(PLACEHOLDER, (_whole, name) => textOf(name));
}

/**
 * Inside a text, the history is its JSON.
 * @type {(template: string, values: Values, encode?: (text: string) => string) => string}
 */
export function filledText(template, values, encode = String) {
  return filled(template, (name) => {
    const value = values[name] ?? "";
    return encode(typeof value === "string" ? value : JSON.stringify(value));
  });
}

/**
 * A string that is only the history becomes its list. In a list, its messages take that place.
 * @type {(template: unknown, values: Values) => unknown}
 */
export function filledJson(template, values) {
  if (typeof template === "string")
    return template === WHOLE_HISTORY ? values.HISTORY : filledText(template, values);
  if (Array.isArray(template)) {
    return template.flatMap((item) =>
      item === WHOLE_HISTORY ? values.HISTORY : [filledJson(item, values)],
    );
  }
  if (typeof template !== "object" || template === null) return template;
  return Object.fromEntries(
    Object.entries(template).map(([name, value]) => [name, filledJson(value, values)]),
  );
}
