// Plays recorded conversations to an agent's service. `loop-bench export k6` copies this file beside
// its data, and it is the same for every agent. One iteration is one conversation.
//
//   k6 run -e BASE_URL=http://127.0.0.1:3000 --vus 10 --iterations 50 --out json=k6.json script.js
import { sleep } from "k6";
import { SharedArray } from "k6/data";
import execution from "k6/execution";
import http from "k6/http";
import { Counter, Trend } from "k6/metrics";

/** @import { Plan, PlayedConversation } from "./export.ts" */
/** @typedef {Record<string, string | object[] | undefined>} Values */

/** @type {Record<string, string | undefined>} */
const env = Reflect.get(globalThis, "__ENV");
/** @type {(path: string) => string} */
const readFile = Reflect.get(globalThis, "open");

// A shared array is read once, and all virtual users of a k6 process use that copy.
/** @type {readonly PlayedConversation[]} */
const conversations = new SharedArray(
  "conversations",
  () => JSON.parse(readFile("./conversations.json")).conversations,
);
/** @type {Plan} */
const plan = JSON.parse(readFile("./plan.json"));

export const options = {
  ...plan.options,
  // A URL may hold a message or a key, so it is no tag of the samples.
  systemTags: ["status", "error_code"],
  // Otherwise k6 logs the URL of a request that failed.
  throw: true,
  maxRedirects: 0,
};

/** Its value is the iteration's number, by which a merge finds one that was played twice. */
const started = new Trend("conversation_number");
const conversationDuration = new Trend("conversation_duration", true);
const turnDuration = new Trend("turn_duration", true);
const recordedAnswers = new Counter("recorded_answers");
const failed = new Counter("failed_conversations");

const origins = (env.BASE_URL ?? "").split(",").map((url) => url.trim().replace(/\/+$/, ""));
const timeoutMs = 1000 * Number(env.TURN_TIMEOUT_SEC || 60);

/** @returns {void} */
export function setup() {
  if (!(timeoutMs > 0)) {
    execution.test.abort("TURN_TIMEOUT_SEC is no number of seconds. Give one such as 60.");
  }
  if (!origins.every((origin) => /^https?:\/\/./.test(origin))) {
    execution.test.abort(
      "BASE_URL is no URL. Add -e BASE_URL=http://HOST:PORT, with commas between several.",
    );
  }
  const unset = plan.variables.find((name) => env[name] === undefined);
  if (unset)
    execution.test.abort(`The agent file names ${unset}, which is not set. Add -e ${unset}=VALUE.`);
}

/** @returns {void} */
export default function playConversation() {
  // No two iterations of a test have the same number, whichever execution segment they run in.
  const iteration = execution.scenario.iterationInTest;
  const { number, turns } = /** @type {PlayedConversation} */ (
    conversations[iteration % conversations.length]
  );
  // A conversation stays with one replica, which may hold its thread and its prompt cache.
  const origin = origins[iteration % origins.length] ?? "";
  // The play is named as `loop-bench run` names it, so that both send the same number of tokens.
  const tag = `[conversation ${number}, play s1r1c1-${iteration + 1}]\n`;
  const known = { ...env, CONVERSATION: crypto.randomUUID() };
  started.add(iteration, {
    ...plan.tags,
    vus: String(execution.instance.vusInitialized),
    segment: execution.test.options.executionSegment ?? "0:1",
  });

  const history = [];
  let totalMs = 0;
  for (const [index, { messages, answer, pacedMs }] of turns.entries()) {
    if (index > 0 && plan.thinkMs) sleep(plan.thinkMs / 1000);
    for (const { role, content } of messages) {
      history.push({ role, content: role === "user" ? tag + content : content });
    }
    const at = history.map(({ role }) => role).lastIndexOf("user");
    const HISTORY = plan.historyHasMessage ? history : history.slice(0, at);
    const values = { ...known, MESSAGE: history[at]?.content, HISTORY };
    let ms = 0;
    try {
      ms = send(origin, values, timeoutMs + pacedMs);
    } catch (error) {
      // An error ends with its cause, such as "connection refused". The URL comes before that.
      const cause = String(error).split(": ").pop() ?? "";
      console.warn(`A conversation failed: ${cause}`);
      failed.add(1, { cause });
      return;
    }
    turnDuration.add(ms);
    totalMs += ms;
    if (answer !== undefined) recordedAnswers.add(1);
    history.push({ role: "assistant", content: answer ?? "" });
  }
  conversationDuration.add(totalMs);
  failed.add(0);
}

/**
 * @param {string} origin
 * @param {Values} values
 * @param {number} timeout
 * @returns {number} the time of the turn, in milliseconds
 */
function send(origin, values, timeout) {
  const { method, path, headers, body } = plan.request;
  const named = Object.entries(headers).map(([name, value]) => [
    name.toLowerCase(),
    filledText(value, values),
  ]);
  const type = body === undefined ? {} : { "content-type": "application/json" };
  const { status, timings } = http.request(
    method,
    origin + filledText(path, values, encodeURIComponent),
    body === undefined ? null : JSON.stringify(filledJson(body, values)),
    { headers: { ...type, ...Object.fromEntries(named) }, timeout, responseType: "none" },
  );
  if (status >= 300) throw new Error(`status ${status}`);
  return timings.blocked + timings.duration;
}

/**
 * A value is never read again for placeholders, so what a conversation says stays text.
 * @param {string} template
 * @param {Values} values
 * @param {(text: string) => string} encode
 * @returns {string}
 */
function filledText(template, values, encode = String) {
  return template.replace(/\$\{(\w+)\}/g, (_whole, name) => {
    const value = values[name] ?? "";
    return encode(typeof value === "string" ? value : JSON.stringify(value));
  });
}

/**
 * A string that is only the history becomes its list. In a list, its messages take that place.
 * @param {unknown} template
 * @param {Values} values
 * @returns {unknown}
 */
function filledJson(template, values) {
  const history = `\${HISTORY}`;
  if (typeof template === "string")
    return template === history ? values.HISTORY : filledText(template, values);
  if (Array.isArray(template)) {
    return template.flatMap((item) =>
      item === history ? values.HISTORY : [filledJson(item, values)],
    );
  }
  if (typeof template !== "object" || template === null) return template;
  return Object.fromEntries(
    Object.entries(template).map(([name, value]) => [name, filledJson(value, values)]),
  );
}
