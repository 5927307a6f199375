import { describe, expect, it } from "vitest";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { createLoop as langgraphDefault } from "../variants/langgraph-default.ts";
import { echoes, endpoint, marks, WIDE_STEP } from "./breakpoints.ts";
import { ANSWER, CALL_ECHO, play } from "./harness.ts";
import type { Responder } from "./mock-provider.ts";

const LONG_ECHO = echoes("word ".repeat(80));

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
