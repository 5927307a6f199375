// Plays recorded conversations to an agent's service. `loop-bench export k6` copies this file beside
// its data, and it is the same for every agent. One iteration is one conversation.
//
//   k6 run -e BASE_URL=http://127.0.0.1:3000 --vus 10 --iterations 50 --out json=k6.json script.js
import { sleep } from "k6";
import { SharedArray } from "k6/data";
import execution from "k6/execution";
import http from "k6/http";
import { Counter, Trend } from "k6/metrics";
import { Dialogue, filledRequest } from "../runner/contestants/dialogue.js";

/** @import { Plan, PlayedConversation } from "./export.ts" */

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
  const { turns } = /** @type {PlayedConversation} */ (
    conversations[iteration % conversations.length]
  );
  // A conversation stays with one replica, which may hold its thread and its prompt cache.
  const origin = origins[iteration % origins.length] ?? "";
  const dialogue = new Dialogue(plan.file, env, () => crypto.randomUUID());
  started.add(iteration, {
    ...plan.tags,
    vus: String(execution.instance.vusInitialized),
    segment: execution.test.options.executionSegment ?? "0:1",
  });

  let totalMs = 0;
  try {
    if (plan.file.open && !dialogue.opensWithTurn) send(origin, dialogue, timeoutMs);
    for (const [index, { messages, answer = "", isAsked, pacedMs }] of turns.entries()) {
      if (index > 0 && plan.thinkMs) sleep(plan.thinkMs / 1000);
      for (const said of messages) dialogue.add(said);
      const ms = send(origin, dialogue, timeoutMs + pacedMs);
      turnDuration.add(ms);
      totalMs += ms;
      if (isAsked) recordedAnswers.add(1);
      dialogue.add({ role: "assistant", content: answer });
    }
  } catch (error) {
    // An error ends with its cause, such as "connection refused". The URL comes before that.
    const cause = String(error).split(": ").pop() ?? "";
    console.warn(`A conversation failed: ${cause}`);
    failed.add(1, { cause });
    return;
  }
  conversationDuration.add(totalMs);
  failed.add(0);
}

/**
 * k6 keeps the cookies of an iteration by itself.
 * @param {string} origin
 * @param {Dialogue} dialogue
 * @param {number} timeout
 * @returns {number} the time of the turn, in milliseconds
 */
function send(origin, dialogue, timeout) {
  const next = dialogue.next();
  const request = /** @type {NonNullable<typeof next.request>} */ (next.request);
  const { url, headers, body = null } = filledRequest(request, next.values);
  const reply = http.request(request.method, origin + url, body, { headers, timeout });
  if (reply.status >= 300) throw new Error(`status ${reply.status}`);
  // What the service said may quote the conversation, and the cause becomes a tag of the samples.
  const why = dialogue.read(request, reply.body ?? "")?.replace(/ \(.*/s, "");
  if (why) throw new Error(why);
  return reply.timings.blocked + reply.timings.duration;
}
