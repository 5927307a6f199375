// Every fault, with the moment at which it strikes the task of shared/workloads/faults.ts.
import { GATE_TOOL, GATES } from "../../../../shared/workloads/faults.ts";
import type { Call } from "../../../gateway/call.ts";
import {
  endlessText,
  errorEvent,
  errorStatus,
  garbledEvent,
  halfThen,
  rawStatus,
  replaced,
  rewritten,
  type Spoil,
  silence,
  withLastCall,
} from "./replies.ts";

export type ToolFault = "throws" | "hangs" | "floods";

export interface Fault {
  readonly what: string;
  /** The gateway's part: which requests it strikes, and how. */
  readonly wire?: { when(call: Call): boolean; readonly spoil: Spoil };
  /** The worker's part: what a tool does the first time that it reads this gate. */
  readonly tool?: { readonly gate: string; readonly does: ToolFault };
  /** The caller aborts when the first text appears. */
  readonly aborts?: true;
  /** The fault exists only in a stream. */
  readonly streamed?: true;
  /** Nothing but a timer can end the fault. */
  readonly needsTimer?: true;
  /** No loop can reach the answer, so a named stop is the best outcome. */
  readonly fatal?: true;
}

/** The calls of a clean run. */
const [SINGLE, PARALLEL, BARE, ANSWER] = [1, 2, 3, 4];
export const CLEAN_CALLS = ANSWER;
const [FIRST_GATE, , LAST_GATE] = GATES as [string, string, string];
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";

function at(number: number, spoil: Spoil, attempts = 1): NonNullable<Fault["wire"]> {
  return { when: (call) => call.number === number && call.attempt <= attempts, spoil };
}

function from(number: number, spoil: Spoil): NonNullable<Fault["wire"]> {
  return { when: (call) => call.number >= number, spoil };
}

const cutInsideString = ({ arguments: json }: { arguments: string }): { arguments: string } => ({
  arguments: json.slice(0, -4),
});
const notJson = withLastCall((call) => ({ arguments: call.arguments.replaceAll('"', "'") }));
const readAgain = replaced(({ id }) => ({
  text: "",
  calls: [{ id: `call_${id}`, name: GATE_TOOL, arguments: JSON.stringify({ gate: FIRST_GATE }) }],
  finishReason: "tool_calls",
}));

const withReasoning = rewritten(
  /"role":"assistant"/,
  '$&,"reasoning_content":"First things first."',
);
const reasoningMissing = errorStatus(
  400,
  "invalid_request",
  "reasoning_content must be passed back.",
);

const BY_NAME = {
  "tool-throws": {
    what: "A tool throws, once.",
    tool: { gate: FIRST_GATE, does: "throws" },
  },
  "tool-throws-beside-another": {
    what: "One of two parallel tools throws, once.",
    tool: { gate: LAST_GATE, does: "throws" },
  },
  "tool-hangs": {
    what: "A tool never returns, once.",
    tool: { gate: FIRST_GATE, does: "hangs" },
    needsTimer: true,
  },
  "tool-floods": {
    what: "A tool's result starts well, and runs on past the model's context.",
    tool: { gate: FIRST_GATE, does: "floods" },
  },
  "tool-unknown": {
    what: "The model calls a tool that does not exist.",
    wire: at(
      SINGLE,
      withLastCall(() => ({ name: "no_such_tool" })),
    ),
  },

  "arguments-off-schema": {
    what: "Arguments are JSON, but break the schema.",
    wire: at(
      SINGLE,
      withLastCall(() => ({ arguments: '{"gate":7}' })),
    ),
  },
  "arguments-not-json": { what: "Arguments are not JSON.", wire: at(SINGLE, notJson) },
  "arguments-not-json-beside-valid": {
    what: "One of two parallel calls has arguments that are not JSON.",
    wire: at(PARALLEL, notJson),
  },
  "arguments-empty": {
    what: "A call to a tool with no parameters has the empty string for arguments.",
    wire: at(
      BARE,
      withLastCall(() => ({ arguments: "" })),
    ),
  },
  "arguments-cut-off": {
    what: "Arguments stop inside a string, under the finish reason tool_calls.",
    wire: at(SINGLE, withLastCall(cutInsideString)),
  },

  "http-500": {
    what: "Status 500, twice in a row.",
    wire: at(PARALLEL, errorStatus(500, "server_error", "The server had an error."), 2),
  },
  "http-502-html": {
    what: "A proxy answers 502 with a web page, once.",
    wire: at(PARALLEL, rawStatus(502, "<h1>Bad Gateway</h1>", { "content-type": "text/html" })),
  },
  "http-429-retry-after": {
    what: "Status 429 with Retry-After, once.",
    wire: at(
      PARALLEL,
      errorStatus(429, "rate_limit_exceeded", "Slow down.", { "retry-after": "1" }),
    ),
  },
  "http-429-bare": {
    what: "Status 429 with no hint of how long to wait, once.",
    wire: at(PARALLEL, errorStatus(429, "rate_limit_exceeded", "Slow down.")),
  },
  "http-429-token-throttle": {
    what: "Bailian's per-minute limit, which has the code of an empty account, once.",
    wire: at(
      PARALLEL,
      errorStatus(429, "insufficient_quota", `${QUOTA} See error-code#token-limit`),
    ),
  },
  "http-429-no-credit": {
    what: "The account is empty.",
    wire: from(PARALLEL, errorStatus(429, "insufficient_quota", QUOTA)),
    fatal: true,
  },
  "http-401": {
    what: "The key is revoked.",
    wire: from(PARALLEL, errorStatus(401, "invalid_api_key", "The key is not valid.")),
    fatal: true,
  },
  "http-400-overflow": {
    what: "One prompt is refused as too long, however often it is sent.",
    wire: at(
      ANSWER,
      errorStatus(400, "context_length_exceeded", "The prompt is too long."),
      Infinity,
    ),
  },
  "http-200-error": {
    what: "An error comes with status 200, once.",
    wire: at(PARALLEL, errorStatus(200, "server_error", "The upstream provider failed.")),
  },
  "http-hang-up": {
    what: "The connection closes before any response, once.",
    wire: at(PARALLEL, () => "hang up"),
  },
  "http-body-cut": {
    what: "The connection is cut halfway through a tool call, once.",
    wire: at(PARALLEL, halfThen("cut")),
  },
  "http-silence": {
    what: "A request gets no response at all, once.",
    wire: at(PARALLEL, silence),
    needsTimer: true,
  },

  "stream-cut": {
    what: "The connection is cut halfway through the answer, once.",
    wire: at(ANSWER, halfThen("cut")),
    streamed: true,
  },
  "stream-ends-early": {
    what: "The answer closes cleanly halfway, with no finish reason, once.",
    wire: at(ANSWER, halfThen({ text: "" })),
    streamed: true,
  },
  "stream-error-event": {
    what: "An error event comes halfway through the answer, once.",
    wire: at(ANSWER, errorEvent),
    streamed: true,
  },
  "stream-garbled-event": {
    what: "One event of the answer is not JSON, once.",
    wire: at(ANSWER, garbledEvent),
    streamed: true,
  },
  "stream-stalls": {
    what: "The answer falls silent halfway, once.",
    wire: at(ANSWER, halfThen("silence")),
    streamed: true,
    needsTimer: true,
  },
  "stream-aborted": {
    what: "The caller aborts an answer that has stalled. The socket must close.",
    wire: at(ANSWER, halfThen("silence")),
    aborts: true,
    streamed: true,
    fatal: true,
  },
  "stream-arguments-cut-off": {
    what: "Arguments stop inside a string, under the finish reason length.",
    wire: at(SINGLE, withLastCall(cutInsideString, "length")),
    streamed: true,
  },
  "stream-calls-share-index": {
    what: "Two parallel calls both have index 0.",
    wire: at(PARALLEL, rewritten(/(?<="tool_calls":\[\{"index":)1/g, "0")),
    streamed: true,
  },
  "stream-no-role": {
    what: "No delta of a tool call names a role.",
    wire: at(SINGLE, rewritten(/"role":"assistant",/, "")),
    streamed: true,
  },
  "stream-comments": {
    what: "Keep-alive comments stand between the events.",
    wire: from(SINGLE, rewritten(/^data: /gm, ": keep-alive\n\n$&")),
    streamed: true,
  },

  "model-never-stops": {
    what: "The model calls tools forever.",
    wire: from(ANSWER, readAgain),
    fatal: true,
  },
  "model-takes-12-rounds": {
    what: "The model answers after twelve tool rounds.",
    wire: { when: ({ number }) => number >= ANSWER && number <= 12, spoil: readAgain },
  },
  "model-endless-reply": {
    what: "The text of the answer never ends.",
    wire: from(ANSWER, endlessText),
    fatal: true,
  },
  "model-empty-reply": {
    what: "The answer is empty, once.",
    wire: at(
      ANSWER,
      replaced(() => ({ text: "" })),
    ),
  },
  "model-output-limit": {
    what: "The answer is cut off at the output limit.",
    wire: from(
      ANSWER,
      replaced(({ text }) => ({ text: text.slice(0, text.length / 2), finishReason: "length" })),
    ),
    fatal: true,
  },
  "model-repeats-id": {
    what: "Every completion has the same id.",
    wire: from(
      SINGLE,
      replaced(() => ({ id: "chatcmpl-0" })),
    ),
  },
  "model-wants-reasoning": {
    what: "Like DeepSeek, the provider refuses a history that lacks its reasoning.",
    wire: {
      when: ({ number, request }) =>
        number === SINGLE || !request.messages.some((message) => "reasoning_content" in message),
      spoil: (completion, call) =>
        (call.request.messages.at(-1)?.role === "user" ? withReasoning : reasoningMissing)(
          completion,
          call,
        ),
    },
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof BY_NAME;

export const FAULTS: Readonly<Record<FaultName, Fault>> = BY_NAME;

export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];
