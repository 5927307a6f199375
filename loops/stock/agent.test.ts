import { readFileSync } from "node:fs";
import { tool } from "langchain";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { userMessage } from "../../shared/agent/messages.ts";
import {
  ANSWER,
  CALL_ECHO,
  eventsOf,
  observations,
  onResponses,
  play,
  shownText,
  stage,
  subjectsOf,
  toolOf,
} from "../conformance/harness.ts";
import { reply, startMockProvider, status } from "../conformance/mock-provider.ts";
import { stockAgent } from "./agent.ts";
import * as stock from "./index.ts";

const USAGE = { prompt_tokens: 10, completion_tokens: 5 };

it("imports nothing of this project, and runs as its first lines say", async () => {
  const source = readFileSync(new URL("./agent.ts", import.meta.url), "utf8");
  expect(source).not.toMatch(/from "\./);
  const { baseUrl, close } = await startMockProvider([...Array(15).fill(CALL_ECHO), ANSWER]);
  onTestFinished(close);
  const schema = z.object({ text: z.string() });
  const agent = stockAgent({
    model: { model: "mock", apiKey: "none", configuration: { baseURL: baseUrl } },
    tools: [tool(({ text }) => text, { name: "echo", schema })],
    systemPrompt: "Be brief.",
  });
  const { messages } = await agent.invoke({ messages: "Go." });
  expect(messages).toHaveLength(32);
  expect(messages.at(-1).text).toBe("The answer.");
});

const SUBJECTS = subjectsOf("langgraph-stock", stock);

describe.each([...SUBJECTS, ...SUBJECTS.map(onResponses)])("a copy of $name", ({ stream, api }) => {
  /** Gives the texts of the last state, or the error that the run threw. */
  async function runCopy(script, options = {}, messages = ["Go."]) {
    const { baseUrl, requests, close } = await startMockProvider(script);
    onTestFinished(close);
    const model = { model: "mock", apiKey: "none", configuration: { baseURL: baseUrl } };
    const agent = stockAgent({
      model: { ...model, useResponsesApi: api === "responses" },
      tools: [],
      systemPrompt: "Be brief.",
      initialDelayMs: 1,
      ...options,
    });
    const streamMode = stream ? ["values", "messages"] : ["values"];
    try {
      const chunks = await Array.fromAsync(await agent.stream({ messages }, { streamMode }));
      const [, state] = chunks.findLast(([mode]) => mode === "values");
      return { texts: state.messages.map(({ text }) => text), calls: requests.length };
    } catch (error) {
      return { error: `${error.name}: ${error.message}`, calls: requests.length };
    }
  }

  const REFUSAL = reply({ extra: { refusal: "I cannot." } });
  const FILTERED = reply({ text: "Half", finish: "content_filter" });
  const CUT_OFF = reply({ text: "Half", finish: "length" });
  const LONG = ["old ".repeat(200), "Now."];

  it.each([
    ["fails", status(400, { error: { message: "No." } })],
    ["is empty", reply({ text: " " })],
    ["is only a tool call", CALL_ECHO],
    ["is refused", REFUSAL],
    ["is filtered", FILTERED],
    ["is cut off", CUT_OFF],
  ])("keeps the history when the summary %s", async (_, summary) => {
    const ran = await runCopy([summary, ANSWER], { summariseAtTokens: 100 }, LONG);
    expect(ran).toEqual({ texts: [...LONG, "The answer."], calls: 2 });
  });

  it("uses a summary that is whole", async () => {
    const { texts } = await runCopy([ANSWER], { summariseAtTokens: 100 }, LONG);
    expect(texts).toEqual([expect.stringMatching(/summary.*The answer/s), "Now.", "The answer."]);
  });

  it.each([
    ["a refusal", REFUSAL, expect.stringMatching(/^ModelRefusalError/)],
    ["a content filter", FILTERED, "ModelRefusalError: The model refused: content_filter"],
    ["an answer that was cut off", CUT_OFF, expect.stringMatching(/^CutOffError/)],
  ])("throws at %s, and does not ask again", async (_, first, error) => {
    expect(await runCopy([first, ANSWER])).toEqual({ error, calls: 1 });
  });

  it("returns an answer that was cut off where that is allowed", async () => {
    expect((await runCopy([CUT_OFF], { allowCutOff: true })).texts).toEqual(["Go.", "Half"]);
  });

  it.skipIf(api)("asks again after a reply that the provider aborted", async () => {
    const ran = await runCopy([reply({ text: "Half", finish: "aborted" }), ANSWER]);
    expect(ran).toEqual({ texts: ["Go.", "The answer."], calls: 2 });
  });

  it.each([
    [{}, { pay: 1, read: 1 }],
    [{ retriedTools: ["read"] }, { pay: 1, read: 3 }],
  ])("with %j, runs tools that fail %j times", async (options, expected) => {
    const runs = { pay: 0, read: 0 };
    const tools = Object.keys(runs).map((name) =>
      tool(() => Promise.reject(new Error(`Failure ${++runs[name]}.`)), {
        name,
        schema: z.object({}),
      }),
    );
    const calls = reply({ calls: tools.map(({ name }) => ({ name })) });
    const { texts } = await runCopy([calls, ANSWER], { tools, ...options });
    expect([runs, texts.at(-1)]).toEqual([expected, "The answer."]);
  });
});

describe.each(SUBJECTS)("$name", (subject) => {
  it("retries in the middleware alone, and reports each retry", async () => {
    const broken = (response) => void response.writeHead(500).end("{}");
    const { result, requests } = await play(subject, [broken], { limits: { maxAttempts: 3 } });
    expect(requests).toHaveLength(3);
    expect(result).toMatchObject({ stop: "error", modelCalls: 1, retries: 2 });
  });

  it("asks again after an empty reply and after arguments that were cut off", async () => {
    const cut = reply({ calls: [{ name: "echo", args: '{"text":"h' }] });
    const { result } = await play(subject, [reply({ text: "" }), cut, CALL_ECHO, ANSWER]);
    expect(result).toMatchObject({ stop: "answer", modelCalls: 2, retries: 2 });
    expect(observations(result)).toEqual(["hi"]);
  });

  it("keeps every reply, and shows the answer once, when all replies have one id", async () => {
    const call = reply({ id: "same", calls: [{ name: "echo", args: { text: "hi" } }] });
    const answer = reply({ id: "same", text: "The answer." });
    const { result, events } = await play(subject, [call, call, answer]);
    expect(result.added.map(({ text }) => text)).toEqual(["", "hi", "", "hi", "The answer."]);
    expect(shownText(events)).toBe(subject.stream ? "The answer." : "");
  });

  it("gives up a silent request, and shows the next attempt's text once", async () => {
    const { result, events } = await play(subject, [() => {}, ANSWER], {
      limits: { stallMs: 1_000 },
    });
    expect(result.text).toBe("The answer.");
    expect(eventsOf(events, "retry")[0].reason).toContain("Timed out after 1000 ms");
    expect(shownText(events)).toBe(subject.stream ? "The answer." : "");
  });

  it("signals a tool that hangs, clips a long result, and shows the model no stack", async () => {
    const signals = [];
    const tools = [
      toolOf("hang", (_args, signal) => new Promise(() => signals.push(signal))),
      toolOf("flood", () => "x".repeat(500)),
    ];
    const calls = reply({ calls: tools.map(({ name }) => ({ name, args: {} })) });
    const limits = { toolTimeoutMs: 200, maxResultChars: 50 };
    const { result } = await play(subject, [calls, ANSWER], { tools, limits });
    expect(observations(result)).toEqual([
      "Error: Timed out after 200 ms.",
      `${"x".repeat(50)} [clipped]`,
    ]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
  });

  it("words a call that breaks the schema without a stack", async () => {
    const bad = reply({ calls: [{ name: "echo", args: { text: 7 } }] });
    const [text] = observations((await play(subject, [bad, ANSWER])).result);
    expect(text).toContain("expected string");
    expect(text).not.toMatch(/node_modules|\.js:\d/);
  });

  it("summarises over a budget, counts that call, and goes on from the shorter history", async () => {
    const script = ["In short.", "The answer.", "Again."].map((text) =>
      reply({ text, usage: USAGE }),
    );
    const { run, requests, events } = await stage(subject, script);
    const context = { strategy: "summarise", maxTokens: 100 } as const;
    const messages = [userMessage("old ".repeat(200)), userMessage("Now.")];
    const result = await run({ messages, context });
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 2, usage: { input: 20 } });
    expect(result.history.map(({ text }) => text)).toEqual([
      expect.stringContaining("In short."),
      "Now.",
      "The answer.",
    ]);
    expect(eventsOf(events, "compaction")).toMatchObject([{ strategy: "summarise", dropped: 1 }]);
    expect(shownText(events)).toBe(subject.stream ? "The answer." : "");

    const next = await run({ messages: [...result.history, userMessage("More.")], context });
    expect(next.history).toHaveLength(5);
    expect(requests).toHaveLength(3);
  });

  it("refuses to trim, which it cannot do", async () => {
    const { result, requests } = await play(subject, [ANSWER], {
      context: { strategy: "trim", maxTokens: 9 },
    });
    expect(result.error).toContain("not supported");
    expect(requests).toEqual([]);
  });
});
