import { describe, expect, it } from "vitest";
import type { AgentEvent } from "../../shared/agent/events.ts";
import { userMessage } from "../../shared/agent/messages.ts";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { ANSWER, CALL_ECHO, play, TASK } from "./harness.ts";
import { type Responder, reply, status } from "./mock-provider.ts";

const LONG_ECHO = reply({ calls: [{ name: "echo", args: { text: "word ".repeat(80) } }] });
// LangChain looks for these words in an error, and then replaces it with one of its own.
const OVERFLOW = status(400, { error: { message: "Over the maximum context length." } });
const MIXED = reply({
  text: "Looking.",
  extra: { reasoning_content: "思考" },
  calls: [
    { name: "echo", args: '{"text": "\\u00e9"}' },
    { name: "nope" },
    { name: "echo", args: "{" },
  ],
});

const SCENES: [string, Responder[], Parameters<typeof play>[2]][] = [
  ["good and bad calls", [MIXED, CALL_ECHO, ANSWER], {}],
  ["no tools and no system prompt", [ANSWER], { tools: [], system: "" }],
  ["a reasoning model's name", [CALL_ECHO, ANSWER], { endpoint: () => ({ model: "gpt-5.6" }) }],
  ["extra fields", [ANSWER], { endpoint: () => ({ body: { temperature: 0, seed: 1 } }) }],
  ["odd text", [ANSWER], { system: "{a} \ud800", messages: [TASK, userMessage("")] }],
  ["retries", [status(500, "Oops"), reply({}), CALL_ECHO, status(401, "No")], {}],
  ["an unknown model", [status(404, "No such model")], {}],
  ["the step cap", [CALL_ECHO], { limits: { maxSteps: 3 } }],
  ["an overflow", [LONG_ECHO, LONG_ECHO, OVERFLOW, ANSWER], {}],
  [
    "a summary",
    [LONG_ECHO, LONG_ECHO, ANSWER],
    { context: { maxTokens: 400, strategy: "summarise" } },
  ],
];

/** Without the jitter, and without the order in which concurrent tools happen to report. */
function comparable(events: readonly AgentEvent[]): unknown {
  const steady = events.map((event) => (event.type === "retry" ? { ...event, waitMs: 0 } : event));
  const isResult = ({ type }: AgentEvent) => type === "tool_result";
  return [steady.filter((event) => !isResult(event)), new Set(steady.filter(isResult))];
}

const FORMS = [false, true].flatMap((stream) =>
  (["chat", "responses"] as const).map((api) => ({ stream, api })),
);

describe.each(FORMS)("on $api with stream $stream, the loops", ({ stream, api }) => {
  it.each(SCENES)("send, report and return the same: %s", async (_, script, options) => {
    const seen = [];
    for (const subject of SUBJECTS.filter((subject) => subject.stream === stream)) {
      const { requests, events, result } = await play({ ...subject, api }, script, options);
      seen.push({
        bodies: requests.map(({ body }) => body),
        events: comparable(events),
        result: { ...result, modelMs: 0, waitMs: 0 },
      });
    }
    expect(seen[0]?.bodies.length).toBeGreaterThan(0);
    expect(seen[1]).toEqual(seen[0]);
  });
});
