import { getEventListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, vi } from "vitest";
import type { AgentEvent } from "../../shared/agent/events.ts";
import type { RunOptions } from "../../shared/agent/loop.ts";
import { Sequence } from "../../shared/agent/sequence.ts";
import {
  ANSWER,
  CALL_ECHO,
  manualTimeout,
  needing,
  never,
  outline,
  play,
  type Subject,
  stage,
  TASK,
  toolOf,
} from "./harness.ts";
import { type Responder, reply, status, unfinished } from "./mock-provider.ts";

/** Makes each of the mock's replies cost 1. */
const prices = { input: 5_000, output: 50_000 };

export function checkCaps(subject: Subject): void {
  const it = needing(subject, "costCap");

  needing(subject)("counts model calls, not graph steps", async () => {
    const { result } = await play(subject, [...Array(19).fill(CALL_ECHO), ANSWER]);
    expect(result).toMatchObject({ stop: "answer", modelCalls: 20, toolCalls: 19 });
  });

  needing(subject).each([0, 1, 14])("stops an endless model after %i calls", async (maxSteps) => {
    const { result, requests } = await play(subject, [CALL_ECHO], { limits: { maxSteps } });
    expect(result).toMatchObject({ stop: "max_steps", text: "", modelCalls: maxSteps });
    expect(requests).toHaveLength(maxSteps);
    expect(result.added).toHaveLength(2 * maxSteps);
  });

  needing(subject).each([Number.POSITIVE_INFINITY, undefined])(
    "takes %s for any limit",
    async (value) => {
      const names = [
        "maxSteps",
        "maxCost",
        "timeoutMs",
        "toolTimeoutMs",
        "stallMs",
        "maxResultChars",
      ];
      const { result } = await play(subject, [CALL_ECHO, ANSWER], {
        tools: [toolOf("echo", () => sleep(10, "late"))],
        limits: Object.fromEntries(names.map((name) => [name, value])),
      });
      expect(result.added.map(({ text }) => text)).toEqual(["", "late", "The answer."]);
    },
  );

  it.each([
    [0, 0],
    [2, 2],
    [2.5, 3],
  ])("stops at a cost of %d after %i calls", async (maxCost, calls) => {
    const { result, requests } = await play(subject, [CALL_ECHO], { prices, limits: { maxCost } });
    expect(result).toMatchObject({ stop: "max_cost", modelCalls: calls, cost: calls });
    expect(requests).toHaveLength(calls);
  });

  needing(
    subject,
    "costCap",
    "retryPolicy",
  )("counts useless replies against the cost cap", async () => {
    const { result, requests } = await play(subject, [reply({})], {
      prices,
      limits: { maxCost: 2 },
    });
    expect(result).toMatchObject({ stop: "max_cost", cost: 2 });
    expect(requests).toHaveLength(2);
  });

  it("refuses a cost cap without prices before any call", async () => {
    const { result, requests } = await play(subject, [ANSWER], { limits: { maxCost: 9 } });
    expect(result).toMatchObject({ stop: "error", error: expect.stringContaining("needs prices") });
    expect(requests).toHaveLength(0);
  });

  it.each([null, { prompt_tokens: 5 }])(
    "stops under a cost cap once usage is %j",
    async (usage) => {
      const script = [CALL_ECHO, reply({ calls: [{ name: "echo" }], usage })];
      const { result } = await play(subject, script, { prices, limits: { maxCost: 9 } });
      expect(result).toMatchObject({ stop: "error", modelCalls: 2, cost: null });
      expect(result.error).toContain("no usage");
    },
  );

  it.each<[string, Responder[], object]>([
    ["is spent", [ANSWER, ANSWER, CALL_ECHO], { stop: "max_cost", modelCalls: 4, cost: 4 }],
    ["is spent between runs", [ANSWER], { stop: "max_cost", modelCalls: 4, cost: 4 }],
    [
      "cannot be held",
      [CALL_ECHO, reply({ text: "Yes.", usage: null })],
      { stop: "error", modelCalls: 2, cost: null },
    ],
  ])("ends a sequence when its one cost cap %s", async (_, script, ending) => {
    const { agent } = await stage(subject, script);
    const sequence = new Sequence("s", { stream: subject.stream, prices, limits: { maxCost: 4 } });
    const totals = await sequence.play(async () => {
      for (let turn = 0; turn < 9; turn++) await sequence.run(agent, `${turn}`, [TASK]);
    });
    expect(totals).toMatchObject(ending);
  });
}

export function checkInterruptions(subject: Subject): void {
  const it = needing(subject, "exactEvents");

  describe.each(["aborted", "timeout"] as const)("%s", (stop) => {
    /** `stuck` is called once the run has reached the place under test. */
    function interruption(): { options: RunOptions; stuck: () => void } {
      const controller = new AbortController();
      const { timeoutMs, expire } = manualTimeout();
      const interrupt = stop === "timeout" ? expire : () => controller.abort();
      return {
        options: { signal: controller.signal, limits: { timeoutMs } },
        stuck: () => void setTimeout(interrupt, 10),
      };
    }

    it.each(["before", "after"])(
      "closes the socket of a reply stalled %s its start",
      async (when) => {
        const { options, stuck } = interruption();
        const stalled = when === "before" ? stuck : unfinished(stuck);
        const { result, requests, events } = await play(subject, [CALL_ECHO, stalled], options);
        expect(result).toMatchObject({ stop, text: "", retries: 0, modelCalls: 2 });
        expect(result.added).toHaveLength(2);
        expect(await requests[1]?.hungUp).toBe(true);
        expect(requests).toHaveLength(2);
        expect(events.at(-1)).toEqual({ type: "end", stop });
      },
    );

    it("reaches a tool that hangs, and leaves no call without its result", async () => {
      const { options, stuck } = interruption();
      const run = vi.fn((_args: unknown, _signal: AbortSignal) => {
        stuck();
        return never();
      });
      const { result, events } = await play(subject, [CALL_ECHO], {
        ...options,
        tools: [toolOf("echo", run)],
      });
      expect(result).toMatchObject({ stop, history: [TASK] });
      expect(run.mock.calls[0]?.[1].aborted).toBe(true);
      expect(outline(events)).toBe("step reply tool_call end");
    });

    needing(
      subject,
      "exactEvents",
      "retryPolicy",
    )("ends a wait to retry", async () => {
      const { options, stuck } = interruption();
      const { result, requests } = await play(
        subject,
        [status(429, "Slow down", { "retry-after": "100" })],
        {
          ...options,
          onEvent: ({ type }) => type === "retry" && stuck(),
        },
      );
      expect(result).toMatchObject({ stop, retries: 1 });
      expect(result.waitMs).toBeGreaterThan(0);
      expect(requests).toHaveLength(1);
    });
  });

  needing(subject)("times out by the clock", async () => {
    const { result } = await play(subject, [unfinished()], { limits: { timeoutMs: 50 } });
    expect(result.stop).toBe("timeout");
  });

  needing(subject)("sends nothing when aborted from the start", async () => {
    const { result, requests, events } = await play(subject, [ANSWER], {
      signal: AbortSignal.abort(),
    });
    expect(result).toMatchObject({ stop: "aborted", modelCalls: 0 });
    expect(requests).toHaveLength(0);
    expect(outline(events)).toBe("end");
  });

  it.each<[AgentEvent["type"], number, number]>([
    ["step", 0, 0],
    ["reply", 1, 0],
    ["tool_call", 1, 0],
    ["tool_result", 1, 1],
  ])("starts nothing new when aborted on the first %s event", async (type, sent, ran) => {
    const controller = new AbortController();
    const run = vi.fn(() => "ran");
    const { result, requests, events } = await play(subject, [CALL_ECHO], {
      tools: [toolOf("echo", run)],
      signal: controller.signal,
      onEvent: (event) => event.type === type && controller.abort(),
    });
    await sleep(20);
    expect(result.stop).toBe("aborted");
    expect(result.added).toHaveLength(2 * ran);
    expect(requests).toHaveLength(sent);
    expect(run).toHaveBeenCalledTimes(ran);
    expect(events.at(-1)?.type).toBe("end");
  });

  needing(
    subject,
    "exactEvents",
    "beforeTool",
  )("leaves no listener on a shared signal, and raises no warning", async () => {
    const warned = vi.fn();
    process.on("warning", warned);
    onTestFinished(() => void process.off("warning", warned));
    const { signal } = new AbortController();
    const wide = reply({ calls: Array(15).fill({ name: "echo", args: { text: "hi" } }) });
    const { run } = await stage(subject, [wide, ...Array(12).fill(CALL_ECHO), ANSWER]);
    await run({ signal, beforeTool: () => ({ allow: true }) });
    const results = await Promise.all(Array.from({ length: 50 }, () => run({ signal })));
    expect(new Set(results.map(({ stop }) => stop))).toEqual(new Set(["answer"]));
    expect(getEventListeners(signal, "abort")).toEqual([]);
    expect(warned).not.toHaveBeenCalled();
  });
}
