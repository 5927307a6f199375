// What single providers document. Only our two loops are held to it, so it is not in the shared suite.
import { describe, expect, it } from "vitest";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { ANSWER, CALL_ECHO, eventsOf, play, stage } from "./harness.ts";
import {
  chunk,
  DONE,
  event,
  events,
  MOCK_USAGE,
  type Responder,
  reply,
  status,
} from "./mock-provider.ts";
import { fragment, HELLO, STOP } from "./streams.ts";

const HALF = "The answer is";
const IN_FLIGHT = {
  code: 402,
  message: "This request would exceed your available credits.",
  metadata: { limit_source: "openrouter_in_flight_budget" },
};

/** A reply that is this one completion, in the form that the request asks for. */
function completion(choice: object, fields: object = {}): Responder {
  return (response, request) => {
    const part = { [request.body.stream ? "delta" : "message"]: { content: HALF } };
    const body = { choices: [{ ...part, ...choice }], ...fields };
    return (request.body.stream ? events(event(body), DONE) : status(200, body))(response, request);
  };
}

describe.each(SUBJECTS)("$name: finish reasons", (subject) => {
  it.each([
    ["stop STOP end end_turn eos eos_token stop_sequence COMPLETE", "answer", HALF, 0],
    ["length MAX_TOKENS model_length model_context_window_exceeded", "truncated", HALF, 0],
    ["content_filter sensitive SAFETY refusal content_filter:RECITATION", "error", "", 0],
    ["aborted insufficient_system_resource new_reason constructor", "answer", "The answer.", 1],
  ])("%s give the stop %s", async (reasons, stop, text, retries) => {
    for (const finish of reasons.split(" ")) {
      const { result } = await play(subject, [reply({ text: HALF, finish }), ANSWER]);
      expect(result, finish).toMatchObject({ stop, text, retries });
    }
  });

  it("runs no call of an aborted reply, counts its usage, and names the reason", async () => {
    const aborted = reply({ calls: [{ name: "echo", args: { text: "hi" } }], finish: "aborted" });
    const { result } = await play(subject, [aborted], { limits: { maxAttempts: 2 } });
    expect(result).toMatchObject({ stop: "error", toolCalls: 0, usage: { input: 200 } });
    expect(result.error).toContain('"aborted"');
  });

  it.each<[string, Responder]>([
    ["a later chunk", events(chunk({ content: HALF }, "aborted"), STOP, DONE)],
    ["a router", completion({ finish_reason: "stop", native_finish_reason: "network_error" })],
  ])("is not misled when %s calls a failure a stop", async (_, fault) => {
    const { result } = await play(subject, [fault, ANSWER]);
    expect(result).toMatchObject({ text: "The answer.", retries: 1 });
  });
});

describe.each(SUBJECTS)("$name: OpenRouter's errors", (subject) => {
  it("waits as asked when the budget for calls in flight is full", async () => {
    const full = status(402, { error: IN_FLIGHT }, { "retry-after": "0.05" });
    const played = await play(subject, [full, ANSWER]);
    expect(played.result).toMatchObject({ stop: "answer", retries: 1 });
    expect(eventsOf(played.events, "retry")[0]?.waitMs).toBeGreaterThanOrEqual(50);
  });

  describe.each<[string, (error: object) => Responder]>([
    ["as the body of a 200", (error) => status(200, { error })],
    ["beside the choices", (error) => completion({ finish_reason: "error" }, { error })],
    ["in the choice", (error) => completion({ finish_reason: "error", error })],
    ["in a choice with no finish reason", (error) => completion({ error })],
  ])("%s", (_, placed) => {
    it("retries one that passes, and gives its words", async () => {
      const played = await play(subject, [placed(IN_FLIGHT), ANSWER]);
      expect(played.result).toMatchObject({ text: "The answer.", retries: 1 });
      expect(eventsOf(played.events, "retry")[0]?.reason).toContain(IN_FLIGHT.message);
    });

    it("fails at once on one that does not", async () => {
      const metadata = { error_type: "content_policy_violation", reasons: ["violence"] };
      const { result } = await play(subject, [
        placed({ code: 403, message: "No", metadata }),
        ANSWER,
      ]);
      expect(result).toMatchObject({ stop: "error", retries: 0 });
      expect(result.error).toContain("violence");
    });
  });
});

describe.each(SUBJECTS)("$name: reasoning in pieces", (subject) => {
  const text = (fields: object): object => ({ type: "reasoning.text", index: 0, ...fields });
  const summary = (summary: string): object => ({ type: "reasoning.summary", index: 0, summary });
  const sealed = (data: string): object => ({ type: "reasoning.encrypted", index: 0, data });
  const thinking = (thinking: string, signature = ""): object => ({
    type: "thinking",
    thinking,
    signature,
  });

  it.each<[string, object[], object[], string?]>([
    [
      "the signature last",
      [
        text({ text: "Let ", signature: "", format: "f" }),
        text({ text: "me.", format: null }),
        text({ signature: "s" }),
      ],
      [text({ text: "Let me.", signature: "s", format: "f" })],
    ],
    [
      "two signed blocks at one index",
      [
        text({ text: "a" }),
        text({ signature: "s" }),
        text({ text: "b" }),
        text({ signature: "t" }),
      ],
      [text({ text: "a", signature: "s" }), text({ text: "b", signature: "t" })],
    ],
    [
      "interleaved indices",
      [text({ text: "a" }), text({ index: 1, text: "b" }), text({ text: "c" })],
      [text({ text: "ac" }), text({ index: 1, text: "b" })],
    ],
    [
      "summaries and encrypted blocks at one index",
      [summary("a"), summary("b"), sealed("x"), sealed("y"), summary("c")],
      [summary("ab"), sealed("x"), sealed("y"), summary("c")],
    ],
    [
      "two ids",
      [text({ id: "1", text: "a" }), text({ id: "2", text: "b" })],
      [text({ id: "1", text: "a" }), text({ id: "2", text: "b" })],
    ],
    [
      "no index",
      [thinking("a"), thinking("b"), thinking("", "s")],
      [thinking("ab", "s")],
      "thinking_blocks",
    ],
  ])("sends back whole blocks after %s", async (_, pieces, blocks, field = "reasoning_details") => {
    const call = fragment({ index: 0, id: "a" }, '{"text":"hi"}', "echo");
    const streamed = events(
      ...pieces.map((piece) => chunk({ [field]: [piece] })),
      call,
      STOP,
      DONE,
    );
    const { requests } = await play(subject, [streamed, ANSWER]);
    expect(requests[1]?.body.messages[2]?.[field]).toEqual(blocks);
  });

  it("leaves a list that came whole as it is", async () => {
    const extra = { reasoning_details: [summary("a"), summary("b")] };
    const calls = [{ name: "echo", args: { text: "hi" } }];
    const { requests } = await play(subject, [reply({ calls, extra }), ANSWER]);
    expect(requests[1]?.body.messages[2]).toMatchObject(extra);
  });
});

describe.each(SUBJECTS)("$name: the form of a reply", (subject) => {
  const inForm =
    (stream: boolean, responder: Responder): Responder =>
    (response, request) =>
      responder(response, { ...request, body: { ...request.body, stream } });

  it("makes no difference to the result or to the next request", async () => {
    const calls = [
      { name: "echo", args: { text: "a long one" }, extra: { extra_content: { signature: "s" } } },
      { name: "echo", args: '{"text":"cut' },
    ];
    const script = [
      reply({ text: "One moment.", calls, extra: { reasoning_content: "Hm." } }),
      CALL_ECHO,
      ANSWER,
    ];
    const outcome = async (stream: boolean) => {
      const played = await play(
        subject,
        script.map((responder) => inForm(stream, responder)),
      );
      expect(eventsOf(played.events, "delta").length > 0).toBe(subject.stream);
      return {
        ...played.result,
        modelMs: 0,
        toolMs: 0,
        sent: played.requests.map(({ body }) => body),
      };
    };
    const asked = await outcome(subject.stream);
    expect(asked).toMatchObject({ stop: "answer", retries: 0, usage: { input: 300 } });
    expect(await outcome(!subject.stream)).toEqual(asked);
  });

  const whole = { choices: [{ message: { content: "Hello" }, finish_reason: "stop" }] };
  const labelled = (type: string, body: string): Responder =>
    status(200, body, { "content-type": type });

  it.each<[string, Responder]>([
    ["a stream with [DONE] and no finish reason", events(...HELLO, DONE)],
    ["a stream with a finish reason and no [DONE]", events(...HELLO, STOP)],
    ["a stream with an event that has no data", events("data:\n\n", ...HELLO, STOP, DONE)],
    ["a stream of one whole completion", events(event(whole), DONE)],
    ["a stream labelled as JSON", labelled("application/json", [...HELLO, STOP, DONE].join(""))],
    ["JSON labelled as a stream", labelled("text/event-stream", JSON.stringify(whole))],
    [
      "JSON after blank lines, labelled as text",
      labelled("text/plain", `\n \n${JSON.stringify(whole)}`),
    ],
  ])("takes %s for an answer", async (_, responder) => {
    const { result } = await play(subject, [responder]);
    expect(result).toMatchObject({ stop: "answer", text: "Hello", retries: 0 });
  });

  it("retries a stream with [DONE] and no finish reason, once another stream has had one", async () => {
    const whole = events(...HELLO, STOP, DONE);
    const { run } = await stage(subject, [whole, events(chunk({ content: HALF }), DONE), whole]);
    await run();
    expect(await run()).toMatchObject({ stop: "answer", text: "Hello", retries: 1 });
  });

  it("goes on with a gateway whose streams never have a finish reason", async () => {
    const { run } = await stage(subject, [status(200, whole), events(...HELLO, DONE)]);
    for (let turn = 0; turn < 3; turn++)
      expect(await run()).toMatchObject({ stop: "answer", text: "Hello", retries: 0 });
  });

  it("retries a stream with neither a finish reason nor [DONE], and counts its usage", async () => {
    const early = events(...HELLO, event({ choices: [], usage: MOCK_USAGE }));
    const played = await play(subject, [early, ANSWER]);
    expect(played.result).toMatchObject({ text: "The answer.", retries: 1, usage: { input: 200 } });
    expect(eventsOf(played.events, "retry")[0]?.reason).toContain("the stream ended early");
  });
});
