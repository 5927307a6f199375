// How our two loops read what only the Responses API sends.
import { describe, expect, it } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { dataLines } from "../../testing/traffic.ts";
import { ANSWER, eventsOf, onResponses, play, shownText, stage } from "./harness.ts";
import { event, events, reply, responded, status } from "./mock-provider.ts";
import { messageItem, reasoningItem } from "./mock-responses.ts";
import { callItem } from "./responses.ts";

const HELLO = { status: "completed", output: [messageItem("Hello")] };
const CUT_OFF = { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };
const ONCE = { limits: { maxSteps: 1, maxAttempts: 1 } };

const failed = (code) =>
  responded({ status: "failed", output: [], error: { code, message: "No." } });
const incomplete = (reason) =>
  responded({ ...HELLO, status: "incomplete", incomplete_details: { reason } });
const errorEvent = (fields) => events(`event: error\n${event({ type: "error", ...fields })}`);

describe.each(SUBJECTS.map(onResponses))("$name", (subject) => {
  it.each([
    ["a server's failure", failed("server_error")],
    ["a rate limit", failed("rate_limit_exceeded")],
    ["an error event", errorEvent({ code: "server_error", message: "No." })],
    ["an unknown reason to be incomplete", incomplete("overloaded")],
    ["a response that was cancelled", status(200, { ...HELLO, status: "cancelled" })],
    [
      "a stream with no last event",
      events(event({ type: "response.output_text.delta", delta: "He" })),
    ],
    ["a reply in chat completions", status(200, { choices: [{ message: { content: "Hi" } }] })],
    ["a malformed call", responded({ ...HELLO, output: [{ ...callItem("a"), name: 1 }] })],
  ])("retries after %s", async (_, first) => {
    const { result } = await play(subject, [first, ANSWER]);
    expect(result).toMatchObject({ stop: "answer", text: "The answer.", retries: 1 });
  });

  it.each([
    ["a refused prompt", failed("invalid_prompt"), '"No."'],
    [
      "a nested error",
      errorEvent({ error: { type: "invalid_request_error", message: "No." } }),
      '"No."',
    ],
    ["an empty account", failed("insufficient_quota"), '"No."'],
    ["a content filter", incomplete("content_filter"), "content filter"],
    ["a refusal", reply({ extra: { refusal: "I will not." } }), 'refused: "I will not."'],
  ])("stops at once on %s", async (_, first, words) => {
    const { result } = await play(subject, [first, ANSWER]);
    expect(result).toMatchObject({
      stop: "error",
      retries: 0,
      error: expect.stringContaining(words),
    });
  });

  it.each([
    ["is plain", status(200, HELLO)],
    [
      "is streamed, with no items in its last event",
      events(
        event({ type: "response.output_item.done", item: HELLO.output[0] }),
        event({ type: "response.completed", response: {} }),
      ),
    ],
  ])("reads a reply that %s, whatever was asked", async (_, only) => {
    const { result, events } = await play(subject, [only]);
    expect(result).toMatchObject({ stop: "answer", text: "Hello", retries: 0 });
    expect(shownText(events)).toBe(subject.stream ? "Hello" : "");
  });

  it("does not send back reasoning that was cut off before anything followed", async () => {
    const cut = responded({ ...CUT_OFF, output: [reasoningItem("rs_1", "Hm")] });
    const { run, requests, events } = await stage(subject, [cut, ANSWER]);
    const { stop, history } = await run();
    expect(stop).toBe("truncated");
    expect(eventsOf(events, "delta")).toMatchObject(
      subject.stream ? [{ kind: "reasoning", text: "Hm" }] : [],
    );
    await run({ messages: [...history, userMessage("Go on.")] });
    expect(requests[1].body.input.map(({ role }) => role)).toEqual([
      "system",
      "user",
      "assistant",
      "user",
    ]);
  });

  it("sends back the ids and arguments that it acted on", async () => {
    const output = [
      reasoningItem("rs_1", "Hm"),
      callItem("a"),
      { ...callItem("a"), arguments: "{" },
    ];
    const { result, requests } = await play(subject, [responded({ ...HELLO, output }), ANSWER]);
    expect(result.stop).toBe("answer"); // The mock refuses two calls with one id.
    expect(requests[1].body.input[4]).toMatchObject({ type: "function_call", arguments: "{}" });
  });

  it("keeps several messages of one reply apart", async () => {
    const output = [
      { ...messageItem("One 🌍. "), id: "msg_1", phase: "commentary" },
      { ...messageItem("Two."), id: "msg_2", phase: "final_answer" },
    ];
    const { run, requests } = await stage(subject, [responded({ ...HELLO, output }), ANSWER]);
    await run({ messages: [...(await run()).history, userMessage("More.")] });
    expect(requests[1].body.input.slice(2, -1)).toEqual(output);
  });

  it("reads each of OpenAI's real replies, and its usage", async ({ skip }) => {
    const real = dataLines("exchanges/*/*.jsonl", skip).filter(({ api }) => api === "responses");
    const { run } = await stage(subject, real.map(answerOf));
    expect(real).toHaveLength(51);
    for (const { usage, response, stream, cassette } of real) {
      const { output } = stream
        ? JSON.parse(response.trim().split("\ndata: ").at(-1)).response
        : JSON.parse(response);
      const { added, ...result } = await run(ONCE);
      expect(result.usage, cassette).toEqual(usage);
      expect(added[0]).toMatchObject({
        text: output.find(({ type }) => type === "message")?.content[0].text ?? "",
        toolCalls: output
          .filter(({ type }) => type === "function_call")
          .map((call) => ({ id: call.call_id, name: call.name, arguments: call.arguments })),
      });
    }
  });

  it("sends real reasoning back as a request that OpenAI accepted did", async ({ skip }) => {
    const real = dataLines("exchanges/*/*.jsonl", skip).filter(({ cassette }) =>
      cassette.includes("responses_thinking_with_tool_calls"),
    );
    const { requests } = await play(subject, real.map(answerOf));
    expect(requests[1].body.input.slice(2, 4)).toEqual(real[1].request.input.slice(1, 3));
  });
});

function answerOf({ stream, response }) {
  return stream ? events(response) : status(200, response);
}
