// What holds of any loop, whatever its own retries and wording are.
import { expect, vi } from "vitest";
import { ABILITIES, type Ability } from "../../shared/agent/abilities.ts";
import type { RunOptions } from "../../shared/agent/loop.ts";
import { type Message, userMessage } from "../../shared/agent/messages.ts";
import { contentText } from "../../shared/model/wire.ts";
import {
  ANSWER,
  CALL_ECHO,
  declares,
  echo,
  eventsOf,
  needing,
  observations,
  outline,
  play,
  type Subject,
  shownText,
  stage,
  TASK,
  toolOf,
} from "./harness.ts";
import { MOCK_USAGE, type Responder, reply, status, unfinished } from "./mock-provider.ts";

export function checkConversations(subject: Subject): void {
  const it = needing(subject);

  it("runs rounds of tools, and reports them in order", async () => {
    const { result, events, requests } = await play(subject, [CALL_ECHO, CALL_ECHO, ANSWER]);
    expect(result).toMatchObject({ stop: "answer", modelCalls: 3, toolCalls: 2 });
    expect(result.added.map(({ text }) => text)).toEqual(["", "hi", "", "hi", "The answer."]);
    expect(result.history).toEqual([TASK, ...result.added]);
    expect(outline(events)).toBe(`${"step reply tool_call tool_result ".repeat(2)}step reply end`);
    expect(shownText(events)).toBe(subject.stream ? "The answer." : "");
    const afterReplies = events.filter((_, at) => events[at - 1]?.type === "reply");
    expect(afterReplies.map(({ type }) => type)).toEqual(["tool_call", "tool_call", "end"]);
    expect(contentText(requests[0]?.body.messages[0]?.content)).toContain("Be brief.");
    const named = { name: echo.name, description: echo.description };
    expect(requests[0]?.body.tools).toContainEqual(
      subject.api === "responses"
        ? expect.objectContaining({ type: "function", ...named })
        : { type: "function", function: expect.objectContaining(named) },
    );
  });

  it("adds up usage, cached tokens included, and prices it", async () => {
    const usage = {
      ...MOCK_USAGE,
      total_tokens: 110,
      prompt_tokens_details: { cached_tokens: 60 },
    };
    const call = reply({ calls: [{ name: "echo", args: { text: "hi" } }], usage });
    const { result } = await play(subject, [call, reply({ text: "Yes.", usage })], {
      prices: { input: 25_000, output: 0, cacheRead: 0 },
    });
    expect(result).toMatchObject({ usage: { input: 200, output: 20, cacheRead: 120 }, cost: 2 });
  });

  it("sends the key, the model's name and extra body fields", async () => {
    const body = { max_tokens: 77, enable_thinking: false };
    const { requests } = await play(subject, [ANSWER], {
      endpoint: () => ({ apiKey: "sk-test", body }),
    });
    expect(requests[0]?.headers.authorization).toBe("Bearer sk-test");
    const limit = subject.api === "responses" ? "max_output_tokens" : "max_tokens";
    expect(requests[0]?.body).toMatchObject({ model: "mock", [limit]: 77, enable_thinking: false });
  });

  it("keeps runs of one agent apart, even when they share messages", async () => {
    const byKey: Responder = (response, request) => {
      const last = request.body.messages.at(-1);
      const text = request.headers["x-loop-bench-conversation"];
      const content =
        last?.role === "tool"
          ? { text: contentText(last.content) }
          : { calls: [{ name: "echo", args: { text } }] };
      return reply(content)(response, request);
    };
    const { run } = await stage(subject, [byKey]);
    const keys = Array.from({ length: 12 }, (_, index) => `run-${index}`);
    const results = await Promise.all(keys.map((key) => run({ key })));
    expect(results.map(({ text }) => text)).toEqual(keys);
  });

  it("goes on from a history, which it leaves as it was", async () => {
    const { run, requests } = await stage(subject, [CALL_ECHO, ANSWER]);
    const first = await run();
    const messages = Object.freeze([...first.history, TASK, userMessage("And then?")]);
    const second = await run({ messages });
    expect(second.history).toEqual([...messages, ...second.added]);
    expect(requests[2]?.body.messages).toHaveLength(1 + messages.length);
    expect(requests[2]?.body.messages.slice(0, 4)).toEqual(requests[1]?.body.messages);
  });

  it("sends all of a long history that it did not make", async () => {
    const rounds = Array.from({ length: 25 }, (_, n): Message[] => {
      const ids = [`a${n}`, `b${n}`];
      const toolCalls = ids.map((id) => ({ id, name: "echo", arguments: `{"text":"${id}"}` }));
      const results = ids.map(
        (id) => ({ role: "tool", callId: id, text: id, isError: false }) as const,
      );
      const text = declares(subject, "parallelCalls") ? `Round ${n}.` : "";
      return [{ role: "assistant", text, toolCalls }, ...results];
    });
    const messages: Message[] = [
      TASK,
      ...rounds.flat(),
      { role: "assistant", text: "Done.", toolCalls: [] },
      userMessage("And then?"),
    ];
    const { result, requests } = await play(subject, [CALL_ECHO, ANSWER], { messages });
    expect(result.added).toHaveLength(3);
    const sent = requests[1]?.body.messages.slice(1, -2) ?? [];
    expect(sent.map(({ role, content }) => [role, contentText(content)])).toEqual(
      messages.map(({ role, text }) => [role, text]),
    );
    expect(sent[1]?.tool_calls?.[1]).toMatchObject({
      id: "b0",
      function: { name: "echo", arguments: '{"text":"b0"}' },
    });
  });
}

export function checkToolUse(subject: Subject): void {
  const it = needing(subject);

  needing(subject, "parallelCalls")("keeps the text that comes with a call", async () => {
    const look = reply({ text: "Looking.", calls: [{ name: "echo", args: { text: "hi" } }] });
    const { result, requests } = await play(subject, [look, ANSWER]);
    expect(result.added[0]?.text).toBe("Looking.");
    expect(contentText(requests[1]?.body.messages[2]?.content)).toBe("Looking.");
  });

  needing(subject, "parallelCalls")(
    "runs the calls of a reply together, and returns results in call order",
    async () => {
      const { promise, resolve } = Promise.withResolvers<string>();
      const fast = toolOf("fast", () => {
        setImmediate(resolve, "slow");
        return "fast";
      });
      const calls = [{ name: "slow" }, { name: "fast" }];
      const { result } = await play(subject, [reply({ calls }), ANSWER], {
        tools: [toolOf("slow", () => promise), fast],
      });
      expect(observations(result)).toEqual(["slow", "fast"]);
    },
  );

  it.each([
    ["a tool that throws", { name: "broken" }],
    ["an unknown tool", { name: "nope" }],
    ["invalid arguments", { name: "echo", args: { txt: "hi" } }],
  ])("tells the model of %s, or ends with an error", async (_, call) => {
    const run = vi.fn(echo.run);
    const tools = [
      { ...echo, run },
      toolOf("broken", () => Promise.reject(new Error("disk full"))),
    ];
    const { result, requests } = await play(subject, [reply({ calls: [call] }), ANSWER], { tools });
    expect(run).not.toHaveBeenCalled();
    if (result.stop === "error")
      return expect(result).toMatchObject({ error: expect.stringMatching(/\w/), added: [] });
    expect(result.stop).toBe("answer");
    expect(result.added[1]).toMatchObject({ role: "tool", isError: true });
    expect(contentText(requests[1]?.body.messages.at(-1)?.content)).toContain(
      result.added[1]?.text,
    );
  });

  it("does not run a tool that needs approval", async () => {
    const run = vi.fn(echo.run);
    const { requests } = await play(subject, [CALL_ECHO, ANSWER], {
      tools: [{ ...echo, run, needsApproval: true }],
    });
    expect(requests).not.toHaveLength(0);
    expect(run).not.toHaveBeenCalled();
  });
}

const OPTIONS_THAT_NEED: [Ability, RunOptions][] = [
  ["costCap", { limits: { maxCost: 1 }, prices: { input: 1, output: 1 } }],
  ["beforeTool", { beforeTool: () => ({ allow: true }) }],
  ["context", { context: { maxTokens: 1_000, strategy: "trim" } }],
  ["plain", { stream: false }],
  ["stream", { stream: true }],
];

export function checkEndings(subject: Subject): void {
  const it = needing(subject);

  it("ends with the provider's refusal, without the key, and keeps the rounds before it", async () => {
    const apiKey = "sk-Zq7Zq7Zq7Zq7";
    const refusal = status(401, { error: { message: `Wrong key ${apiKey}.` } });
    const { result, events } = await play(subject, [CALL_ECHO, refusal], {
      endpoint: () => ({ apiKey }),
    });
    expect(result).toMatchObject({
      stop: "error",
      text: "",
      error: expect.stringContaining("Wrong key"),
    });
    expect(result.added).toHaveLength(2);
    expect(eventsOf(events, "end")).toEqual([{ type: "end", stop: "error", error: result.error }]);
    expect(JSON.stringify([result, events])).not.toContain("Zq7");
  });

  it("never takes half a reply for an answer", async () => {
    const { result } = await play(subject, [unfinished((response) => response.destroy()), ANSWER]);
    expect([
      ["answer", "The answer."],
      ["error", ""],
    ]).toContainEqual([result.stop, result.text]);
  });

  it("closes the socket when aborted in a reply", async () => {
    const caller = new AbortController();
    const script = [CALL_ECHO, unfinished(() => caller.abort())];
    const { result, requests } = await play(subject, script, { signal: caller.signal });
    expect(result).toMatchObject({ stop: "aborted", text: "", modelCalls: 2 });
    expect(result.added).toHaveLength(2);
    expect(await requests[1]?.hungUp).toBe(true);
  });

  it("passes an abort on to a running tool, and calls the model no more", async () => {
    const caller = new AbortController();
    const { promise: signalled, resolve } = Promise.withResolvers<string>();
    const waits = toolOf("echo", (_args, signal) => {
      signal.addEventListener("abort", () => resolve("signalled"));
      setImmediate(() => caller.abort());
      return signalled;
    });
    const { result, requests } = await play(subject, [CALL_ECHO], {
      tools: [waits],
      signal: caller.signal,
    });
    expect(result.stop).toBe("aborted");
    expect(await signalled).toBe("signalled");
    expect(requests).toHaveLength(1);
  });

  it.each(OPTIONS_THAT_NEED)(
    "takes a run that needs %s only if it declares that",
    async (need, options) => {
      const { result, requests } = await play(subject, [ANSWER], options);
      if (declares(subject, need)) return expect(result.stop).toBe("answer");
      expect(result).toMatchObject({
        stop: "error",
        error: expect.stringContaining(ABILITIES[need]),
      });
      expect(requests).toHaveLength(0);
    },
  );
}
