import { describe, expect, it } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { type MockRequest, type Responder, reply } from "../../testing/mock-provider.ts";
import { createLoop as langgraphDefault } from "../variants/langgraph-default.ts";
import { ANSWER, CALL_ECHO, play, SUBJECTS, TASK } from "./harness.ts";

const endpoint = () => ({ breakpoints: true });
const echoes = (...texts: string[]) =>
  reply({ calls: texts.map((text) => ({ name: "echo", args: { text } })) });
const WIDE_STEP = echoes(...Array.from({ length: 25 }, (_, n) => `result ${n}`));
const LONG_ECHO = echoes("word ".repeat(80));

function marks({ body }: MockRequest): number[] {
  return (body.messages as unknown[]).flatMap((message, position) =>
    JSON.stringify(message).includes('"cache_control":{"type":"ephemeral"}') ? position : [],
  );
}

describe.each(SUBJECTS)("$name", (subject) => {
  it("marks the system prompt, the task, the end of the call before, and the end", async () => {
    const script = [CALL_ECHO, WIDE_STEP, CALL_ECHO, ANSWER];
    const { requests, result } = await play(subject, script, { endpoint });
    expect(requests.map(marks)).toEqual([
      [0, 1],
      [0, 1, 3],
      [0, 1, 3, 29],
      [0, 1, 29, 31],
    ]);
    expect(JSON.stringify(result)).not.toContain("cache_control");
  });

  it("marks nothing unless the endpoint asks", async () => {
    const { requests } = await play(subject, [CALL_ECHO, ANSWER]);
    expect(requests.map(marks)).toEqual([[], []]);
  });

  it("puts no marker on empty text", async () => {
    const messages = [TASK, userMessage(" ")];
    const { requests } = await play(subject, [ANSWER], { endpoint, messages, system: "" });
    expect(requests.map(marks)).toEqual([[0]]);
  });
});

it("plain createAgent marks nothing", async () => {
  const subject = { name: "default", createLoop: langgraphDefault, stream: false };
  const { requests } = await play(subject, [CALL_ECHO, ANSWER], { endpoint });
  expect(requests.map(marks)).toEqual([[], []]);
});

const SCENES: [string, Responder[], Parameters<typeof play>[2]][] = [
  ["a wide step", [CALL_ECHO, WIDE_STEP, ANSWER], {}],
  ["text that looks like JSON", [echoes('"content":"思考"}\\'), ANSWER], { system: '"content":' }],
  ["no system prompt", [CALL_ECHO, ANSWER], { system: "" }],
  [
    "a summary",
    [LONG_ECHO, LONG_ECHO, ANSWER],
    { context: { maxTokens: 400, strategy: "summarise" } },
  ],
];

describe.each([false, true])("with breakpoints and stream %s, the loops", (stream) => {
  it.each(SCENES)("send the same bodies: %s", async (_, script, options) => {
    const seen = [];
    for (const subject of SUBJECTS.filter((subject) => subject.stream === stream)) {
      const { requests } = await play(subject, script, { ...options, endpoint });
      expect(requests.every((request) => marks(request).length > 0)).toBe(true);
      seen.push(requests.map(({ body }) => body));
    }
    expect(seen[0]?.length).toBeGreaterThan(1);
    expect(seen[1]).toEqual(seen[0]);
  });
});
