import { expect } from "vitest";
import {
  ANSWER,
  CALL_ECHO,
  declares,
  eventsOf,
  needing,
  observations,
  outline,
  play,
  type Subject,
  shownText,
  TASK,
  toolOf,
} from "./harness.ts";
import { reply, status } from "./mock-provider.ts";

export function checkAnswers(subject: Subject): void {
  const it = needing(subject, "dialects");

  needing(subject)("answers", async () => {
    const { result, events, requests } = await play(subject, [reply({ text: "Grüße, 世界 🌍" })]);
    const answer = { role: "assistant", text: "Grüße, 世界 🌍", toolCalls: [] };
    expect(result).toMatchObject({ stop: "answer", text: answer.text, modelCalls: 1, retries: 0 });
    expect(result.added).toEqual([answer]);
    expect(result.history).toEqual([TASK, answer]);
    expect(outline(events)).toBe("step reply end");
    expect(shownText(events)).toBe(subject.stream ? answer.text : "");
    const { stream } = requests[0]?.body ?? {};
    expect(declares(subject, "dialects") ? stream : Boolean(stream)).toBe(subject.stream);
    expect(requests[0]?.url).toBe(
      subject.api === "responses" ? "/v1/responses" : "/v1/chat/completions",
    );
    expect(requests[0]?.headers["x-loop-bench-conversation"]).toBe("test/run");
  });

  needing(
    subject,
    "dialects",
    "exactEvents",
  )("runs rounds of tools until the model answers, on one connection", async () => {
    const { result, events, requests } = await play(subject, [CALL_ECHO, CALL_ECHO, ANSWER]);
    expect(result).toMatchObject({ stop: "answer", modelCalls: 3, toolCalls: 2 });
    expect(result.usage).toEqual({ input: 300, output: 30, cacheRead: null, cacheWrite: null });
    expect(outline(events)).toBe(`${"step reply tool_call tool_result ".repeat(2)}step reply end`);
    expect(eventsOf(events, "step").map(({ step }) => step)).toEqual([1, 2, 3]);
    expect(eventsOf(events, "step").map(({ prompt }) => prompt?.length)).toEqual([1, 3, 5]);
    expect(requests[1]?.body.messages).toEqual([
      { role: "system", content: "Be brief." },
      { role: "user", content: TASK.text },
      {
        role: "assistant",
        content: "",
        tool_calls: [
          { id: "c2-0", type: "function", function: { name: "echo", arguments: '{"text":"hi"}' } },
        ],
      },
      { role: "tool", content: "hi", tool_call_id: "c2-0" },
    ]);
    // The pool may open a second while the first reads the end of a reply.
    expect(new Set(requests.map(({ port }) => port)).size).toBeLessThan(3);
  });

  needing(subject, "exactEvents")(
    "runs tools side by side, and keeps their results in call order",
    async () => {
      const fastReported = Promise.withResolvers<string>();
      const { result, events } = await play(
        subject,
        [reply({ calls: [{ name: "slow" }, { name: "fast" }] }), ANSWER],
        {
          tools: [toolOf("slow", () => fastReported.promise), toolOf("fast", () => "fast")],
          onEvent: ({ type }) => type === "tool_result" && fastReported.resolve("slow"),
        },
      );
      expect(observations(result)).toEqual(["slow", "fast"]);
      expect(eventsOf(events, "tool_result").map(({ message }) => message.text)).toEqual([
        "fast",
        "slow",
      ]);
    },
  );

  it("keeps replies apart that share an id", async () => {
    const call = reply({ id: "same", calls: [{ name: "echo", args: { text: "hi" } }] });
    const { result } = await play(subject, [call, call, reply({ id: "same", text: "Done." })]);
    expect(result.added.map(({ text }) => text)).toEqual(["", "hi", "", "hi", "Done."]);
  });

  needing(subject, "truncation")("names an answer that ran into the output limit", async () => {
    const { result } = await play(subject, [reply({ text: "The ans", finish: "length" })]);
    expect(result).toMatchObject({ stop: "truncated", text: "The ans" });
  });

  it("sends extra body fields and a base URL's query, but keeps its own fields", async () => {
    const body = { max_tokens: 7, enable_thinking: false, messages: [], stream: "yes", tools: [] };
    const { result, requests } = await play(subject, [ANSWER], {
      endpoint: (baseUrl) => ({ baseUrl: `${baseUrl}/?api-version=1`, body }),
    });
    expect(result.stop).toBe("answer");
    expect(requests[0]?.url).toBe("/v1/chat/completions?api-version=1");
    expect(requests[0]?.body).toMatchObject({
      max_tokens: 7,
      enable_thinking: false,
      stream: subject.stream,
      tools: [{ type: "function" }],
    });
  });

  it.each([
    ["reasoning", { reasoning_content: "Let me look." }],
    ["empty reasoning", { reasoning_content: "" }],
    ["reasoning details", { reasoning: "Hm.", reasoning_details: [{ type: "sealed", data: "x" }] }],
  ])("passes %s and a call's signature back unchanged", async (_, extra) => {
    const signed = { extra_content: { google: { thought_signature: "c2ln" } } };
    const calls = [{ name: "echo", args: '{ "text" :  "hi" }', extra: signed }];
    const { requests } = await play(subject, [reply({ calls, extra }), CALL_ECHO, ANSWER]);
    expect(requests[2]?.body.messages[2]).toEqual({
      role: "assistant",
      content: "",
      tool_calls: [
        {
          id: "c2-0",
          type: "function",
          function: { name: "echo", arguments: calls[0]?.args },
          ...signed,
        },
      ],
      ...extra,
    });
  });

  it.each([
    ["no details", { prompt_tokens_details: null }, null, null],
    ["a miss", { prompt_tokens_details: { cached_tokens: 0 } }, 0, null],
    ["OpenAI", { prompt_tokens_details: { cached_tokens: 64, cache_write_tokens: 8 } }, 64, 8],
    ["Bailian", { prompt_tokens_details: { cache_creation_input_tokens: 8 } }, null, 8],
    [
      "two names for one count",
      { prompt_tokens_details: { cache_creation_input_tokens: 8, cache_write_tokens: 8 } },
      null,
      8,
    ],
    ["DeepSeek", { prompt_cache_hit_tokens: 64, prompt_cache_miss_tokens: 36 }, 64, null],
    ["vLLM", { prompt_tokens_details: { cached_tokens: 16, created_cache_tokens: 32 } }, 16, 32],
    [
      "LiteLLM",
      { prompt_tokens_details: { cached_tokens: 0 }, cache_read_input_tokens: 64 },
      64,
      null,
    ],
    ["Kimi", { cached_tokens: 64 }, 64, null],
  ])("reads cached tokens: %s", async (_, fields, cacheRead, cacheWrite) => {
    const usage = { prompt_tokens: 100, completion_tokens: 0, ...fields };
    const { result } = await play(subject, [reply({ text: "Yes.", usage })]);
    expect(result.usage).toEqual({ input: 100, output: 0, cacheRead, cacheWrite });
  });

  it("reports missing usage as unknown, not as zero", async () => {
    const { result } = await play(subject, [reply({ text: "Yes.", usage: null })]);
    expect(result.usage).toEqual({ input: null, output: null, cacheRead: null, cacheWrite: null });
  });

  it("reads a whole reply with content in parts and arguments as an object", async () => {
    const call = (text: string): object => ({ function: { name: "echo", arguments: { text } } });
    const message = {
      content: [{ type: "text", text: "One moment." }],
      tool_calls: [call("a"), call("b")],
    };
    const { result } = await play(subject, [status(200, { choices: [{ message }] }), ANSWER]);
    expect(result.added[0]?.text).toBe("One moment.");
    expect(observations(result)).toEqual(["a", "b"]);
  });
}
