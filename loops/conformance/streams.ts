import { expect } from "vitest";
import {
  ANSWER,
  eventsOf,
  needing,
  observations,
  play,
  type Subject,
  shownText,
} from "./harness.ts";
import { chunk, DONE, event, events, type Responder, unfinished } from "./mock-provider.ts";
import { messageItem } from "./mock-responses.ts";

const A = ['{"text"', ':"a"}'] as const;
const B = ['{"text"', ':"b"}'] as const;

export function fragment(fields: object, args?: unknown, name?: string): string {
  return chunk({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
}

const TWO_CALLS: Record<string, string[]> = {
  "both at index 0": [
    fragment({ index: 0, id: "a" }, A[0], "echo"),
    fragment({ index: 0 }, A[1]),
    fragment({ index: 0, id: "b" }, B[0], "echo"),
    fragment({ index: 0 }, B[1]),
  ],
  "whole, with no index": [
    fragment({ id: "a" }, A.join(""), "echo"),
    fragment({ id: "b" }, B.join(""), "echo"),
  ],
  "with neither index nor id": [
    fragment({}, A[0], "echo"),
    fragment({}, A[1]),
    fragment({ id: "" }, B[0], "echo"),
    fragment({}, B[1]),
  ],
  interleaved: [
    fragment({ index: 0, id: "a" }, A[0], "echo"),
    fragment({ index: 1, id: "b" }, B[0], "echo"),
    fragment({ index: 0 }, A[1]),
    fragment({ index: 1 }, B[1]),
  ],
  "with blank fields on later fragments": [
    fragment({ index: 0, id: "a", type: "function" }, A[0], "echo"),
    fragment({ index: 0, id: "", type: "" }, A[1], ""),
    chunk({ tool_calls: [{ index: 0, id: null }] }),
    fragment({ index: 1, id: "b" }, null, "echo"),
    fragment({ index: 1, id: null }, B.join("")),
  ],
  "with id and name repeated": [
    fragment({ index: 0, id: "a" }, A[0], "echo"),
    fragment({ index: 0, id: "a" }, A[1], "echo"),
    fragment({ index: 3, id: "b" }, B[0], "echo"),
    fragment({ index: 3 }, B[1], "echo"),
  ],
  "sharing an id": [
    fragment({ index: 0, id: "a" }, A.join(""), "echo"),
    fragment({ index: 1, id: "a" }, B.join(""), "echo"),
  ],
  "with arguments as objects": [
    fragment({ index: 0, id: "a" }, { text: "a" }, "echo"),
    fragment({ index: 1, id: "b" }, { text: "b" }, "echo"),
  ],
};

export const usage = (output: number): object => ({ prompt_tokens: 9, completion_tokens: output });
export const HELLO = [chunk({ content: "Hel" }), chunk({ content: "lo" })];
export const STOP = chunk({}, "stop");

export function checkStreams(subject: Subject): void {
  const it = needing(subject, "dialects", "retryPolicy");

  it.each(Object.entries(TWO_CALLS))("assembles two calls %s", async (_, fragments) => {
    const { result } = await play(subject, [events(...fragments, STOP, DONE), ANSWER]);
    expect(observations(result)).toEqual(["a", "b"]);
    expect(result).toMatchObject({ stop: "answer", retries: 0 });
  });

  it("tells calls at one index apart by name when they have no id", async () => {
    const calls = [
      fragment({ index: 0 }, A.join(""), "echo"),
      fragment({ index: 0 }, "{}", "nope"),
    ];
    const { result } = await play(subject, [events(...calls, STOP, DONE), ANSWER]);
    expect(observations(result)).toEqual(["a", expect.stringContaining('no tool named "nope"')]);
  });

  it.each<[string, Responder]>([
    ["comments", events(": ping\n\n", ...HELLO, ": ping\n\n", STOP, DONE)],
    ["CRLF", events([...HELLO, STOP, DONE].join("").replaceAll("\n", "\r\n"))],
    ["a finish reason and no [DONE]", events(...HELLO, STOP)],
    ["[DONE] and no finish reason", events(...HELLO, DONE)],
    ["no blank line at its end", events(...HELLO, STOP.trimEnd())],
    ["rubbish after [DONE]", events(...HELLO, STOP, DONE, "data: {\n\n")],
    ["chunks with no choice", events(event({ choices: [] }), event({}), ...HELLO, STOP, DONE)],
    ["the wrong content type", (response) => response.end([...HELLO, STOP, DONE].join(""))],
    ["no end after [DONE]", (response) => response.write([...HELLO, STOP, DONE].join(""))],
  ])("reads a stream with %s", async (_, responder) => {
    const { result, events } = await play(subject, [responder]);
    expect(result).toMatchObject({ stop: "answer", text: "Hello", retries: 0 });
    expect(shownText(events)).toBe("Hello");
  });

  it("skips an event with no data", async () => {
    const { result } = await play(subject, [events("data:\n\n", ...HELLO, STOP, DONE)]);
    expect(result.stop).toBe("answer");
  });

  needing(subject)("reports a delta before the reply is over", async () => {
    const seen = Promise.withResolvers<void>();
    const whole = { status: "completed", output: [messageItem("Half")] };
    const end =
      subject.api === "responses" ? event({ type: "response.completed", response: whole }) : STOP;
    const responder = unfinished((response) => void seen.promise.then(() => response.end(end)));
    const { result } = await play(subject, [responder], {
      onEvent: ({ type }) => type === "delta" && seen.resolve(),
    });
    expect(result.text).toBe("Half");
  });

  it.each(["reasoning_content", "reasoning"])("reports and joins %s", async (field) => {
    const thoughts = [
      chunk({ role: "assistant" }),
      chunk({ [field]: "Hm" }),
      chunk({ [field]: "m." }),
    ];
    const played = await play(subject, [events(...thoughts, ...HELLO, STOP, DONE)]);
    expect(eventsOf(played.events, "delta").map(({ kind, text }) => `${kind} ${text}`)).toEqual([
      "reasoning Hm",
      "reasoning m.",
      "text Hel",
      "text lo",
    ]);
    expect(played.result.added[0]).toHaveProperty("extra", { [field]: "Hmm." });
  });

  it.each([
    [
      "as running totals",
      [1, 2, 3].map((n) => event({ choices: [{ delta: { content: "x" } }], usage: usage(n) })),
    ],
    ["inside the choice", [event({ choices: [{ delta: { content: "x" }, usage: usage(3) }] })]],
  ])("takes the last usage when it comes %s", async (_, chunks) => {
    const { result } = await play(subject, [events(...chunks, STOP, DONE)]);
    expect(result.usage).toMatchObject({ input: 9, output: 3 });
  });

  it.each<[string, Responder]>([
    ["ends early", events(...HELLO)],
    ["ends inside an event", events(...HELLO, STOP.slice(0, 30))],
    ["ends inside a call", events(fragment({ index: 0, id: "a" }, A.join(""), "echo"))],
    ["is empty", events()],
    ["has only [DONE]", events(DONE)],
    ["holds broken JSON", events(...HELLO, "data: {oops\n\n", STOP, DONE)],
    ["holds an error", events(...HELLO, event({ error: { message: "Overloaded" } }), DONE)],
    ["holds an error event", events(...HELLO, `event: error\n${event({ message: "No" })}`, DONE)],
    ["holds malformed calls", events(chunk({ tool_calls: "echo" }), STOP, DONE)],
  ])("tries again, with no doubled text, when a stream %s", async (_, broken) => {
    const { result, events } = await play(subject, [broken, ANSWER]);
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 1, toolCalls: 0, retries: 1 });
    expect(shownText(events)).toBe("The answer.");
  });

  it("never takes a stream that ended early for an answer", async () => {
    const { result } = await play(subject, [events(...HELLO)], { limits: { maxAttempts: 2 } });
    expect(result).toMatchObject({ stop: "error", text: "", added: [], usage: { input: null } });
    expect(result.error).toContain("the stream ended early");
  });

  it("closes the socket of a stream that it gives up on", async () => {
    const broken = unfinished((response) => response.write("data: {oops\n\n"));
    const { requests } = await play(subject, [broken, ANSWER]);
    expect(await requests[0]?.hungUp).toBe(true);
  });
}
