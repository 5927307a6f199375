import { expect } from "vitest";
import { SUMMARY_REQUEST } from "../../shared/agent/context.ts";
import { estimateTokens } from "../../shared/agent/trim.ts";
import {
  ANSWER,
  eventsOf,
  needing,
  observations,
  outline,
  play,
  type Subject,
  stage,
  TASK,
  toolOf,
} from "./harness.ts";
import { type MockRequest, type Responder, reply, status, unfinished } from "./mock-provider.ts";

/** A round of three reads comes to about 330 tokens, so the budget holds two and not three. */
const tools = [toolOf("read", () => "word ".repeat(80))];
const READ = reply({ calls: ["a", "b", "c"].map((id) => ({ id, name: "read" })) });
const trim = { maxTokens: 800, strategy: "trim" } as const;
const summarise = { maxTokens: 800, strategy: "summarise" } as const;
const prices = { input: 5_000, output: 50_000 };

const SUMMARY = reply({ text: "I read two rounds." });
const OVERFLOW = status(400, { error: { code: "context_length_exceeded", message: "Too long." } });

function roles(request: MockRequest | undefined): string | undefined {
  return request?.body.messages.map(({ role }) => role[0]).join("");
}

export function checkContext(subject: Subject): void {
  const it = needing(subject, "context", "retryPolicy");

  it("trims whole rounds at the budget, and keeps the task", async () => {
    const { result, requests, events } = await play(subject, [...Array(5).fill(READ), ANSWER], {
      tools,
      context: trim,
    });
    expect(requests.map(roles)).toEqual([
      "su",
      "suattt",
      "suatttattt",
      "suattt",
      "suatttattt",
      "suattt",
    ]);
    expect(result).toMatchObject({ stop: "answer", text: "The answer.", toolCalls: 15 });
    expect(result.added).toHaveLength(21);
    expect(result.history).toEqual([TASK, ...result.added.slice(-5)]);
    expect(eventsOf(events, "compaction")).toMatchObject(
      Array(2).fill({ cause: "budget", strategy: "trim", dropped: 8 }),
    );
  });

  it("goes on from a compacted history", async () => {
    const { run, requests } = await stage(subject, [READ, READ, READ, SUMMARY, ANSWER], { tools });
    const { history } = await run({ context: summarise });
    const next = await run({ messages: [...history, { ...TASK, text: "And then?" }] });
    expect(roles(requests.at(-1))).toBe("suuatttau");
    expect(next.added).toHaveLength(1);
  });

  it("shortens results that are over the budget by themselves", async () => {
    const { result, requests } = await play(subject, [READ, ANSWER], {
      tools: [toolOf("read", () => "字".repeat(2_000))],
      context: trim,
    });
    expect(requests[1]?.body.messages.at(-1)?.content).toMatch(/^字+…\n\[Shortened/);
    expect(estimateTokens(result.history.slice(0, -1))).toBeLessThanOrEqual(trim.maxTokens);
    expect(observations(result)[0]).toHaveLength(2_000);
  });

  it("sends a task that is over the budget as it is", async () => {
    const { requests, events } = await play(subject, [ANSWER], {
      context: { ...summarise, maxTokens: 1 },
    });
    expect(requests[0]?.body.messages[1]?.content).toBe(TASK.text);
    expect(outline(events)).toBe("step reply end");
  });

  it("summarises with a model call that is reported and counted", async () => {
    const { result, requests, events } = await play(subject, [READ, READ, READ, SUMMARY, ANSWER], {
      tools,
      context: summarise,
      prices,
    });
    expect(requests[3]?.body.messages).toEqual([
      ...(requests[2]?.body.messages ?? []),
      { role: "user", content: expect.stringContaining(SUMMARY_REQUEST) },
    ]);
    expect(roles(requests[4])).toBe("suuattt");
    expect(requests[4]?.body.messages[2]?.content).toContain("I read two rounds.");
    expect(result).toMatchObject({
      text: "The answer.",
      modelCalls: 5,
      cost: 5,
      usage: { input: 500 },
    });
    expect(result.added).toHaveLength(13);
    expect(outline(events)).toMatch(/tool_result step reply compaction step reply end$/);
    expect(eventsOf(events, "step")[3]).toMatchObject({ step: 4, purpose: "summary" });
    expect(eventsOf(events, "compaction")[0]?.strategy).toBe("summarise");
    const shown = eventsOf(events, "delta").filter(({ kind }) => kind === "text");
    expect(shown.map(({ text }) => text).join("")).toBe(subject.stream ? "The answer." : "");
  });

  it.each<[string, Responder, number]>([
    ["a tool call", reply({ text: "Let me read on.", calls: [{ name: "read" }] }), 5],
    ["nothing", reply({ text: " " }), 5],
    ["an overflow", OVERFLOW, 4],
  ])("trims when the request for a summary gets %s", async (_, instead, replies) => {
    const { result, requests, events } = await play(subject, [READ, READ, READ, instead, ANSWER], {
      tools,
      context: summarise,
    });
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 5, toolCalls: 9, retries: 0 });
    expect(roles(requests[4])).toBe("suattt");
    expect(eventsOf(events, "reply")).toHaveLength(replies);
    expect(eventsOf(events, "compaction")).toMatchObject([{ strategy: "trim" }]);
  });

  it("retries the request for a summary", async () => {
    const { result } = await play(subject, [READ, READ, READ, status(500, ""), SUMMARY, ANSWER], {
      tools,
      context: summarise,
    });
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 5, retries: 1 });
    expect(result.history[1]?.text).toContain("I read two rounds.");
  });

  it("does not spend its last step on a summary", async () => {
    const { result } = await play(subject, [READ, READ, READ, ANSWER], {
      tools,
      context: summarise,
      limits: { maxSteps: 4 },
    });
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 4 });
  });

  needing(
    subject,
    "context",
    "costCap",
  )("stops when a summary uses up the cost cap", async () => {
    const { result, requests } = await play(subject, [READ, READ, READ, SUMMARY], {
      tools,
      context: summarise,
      prices,
      limits: { maxCost: 4 },
    });
    expect(result).toMatchObject({ stop: "max_cost", cost: 4 });
    expect(requests).toHaveLength(4);
  });

  it("can be aborted during a summary", async () => {
    const controller = new AbortController();
    const { result, requests } = await play(
      subject,
      [READ, READ, READ, unfinished(() => controller.abort())],
      { tools, context: summarise, signal: controller.signal },
    );
    expect(result.stop).toBe("aborted");
    expect(result.history).toHaveLength(13);
    expect(await requests[3]?.hungUp).toBe(true);
  });

  it.each([
    ["OpenAI", OVERFLOW],
    ["llama.cpp", status(500, { error: { message: "it exceeds the available context size" } })],
    ["a 200 body", status(200, { error: { message: "prompt is too long" } })],
  ])("recovers from an overflow with no budget set: %s", async (_, overflow) => {
    const { result, requests, events } = await play(subject, [READ, READ, READ, overflow, ANSWER], {
      tools,
    });
    expect(result).toMatchObject({ text: "The answer.", modelCalls: 4, retries: 1, waitMs: 0 });
    expect(roles(requests[4])).toBe("suattt");
    expect(result.history).toEqual([TASK, ...result.added.slice(-5)]);
    expect(outline(events)).toMatch(/step retry compaction reply end$/);
  });

  it("recovers from an overflow only once in a call", async () => {
    const { result, requests } = await play(subject, [READ, READ, READ, OVERFLOW], { tools });
    expect(result).toMatchObject({ stop: "error", error: expect.stringContaining("Too long.") });
    expect(requests).toHaveLength(5);
  });

  it("fails at once on an overflow when there is nothing to take out", async () => {
    const { result, requests } = await play(subject, [OVERFLOW]);
    expect(result).toMatchObject({ stop: "error", retries: 0 });
    expect(requests).toHaveLength(1);
  });
}
