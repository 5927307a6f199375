import { expect, type Mock, vi } from "vitest";
import { z } from "zod";
import type { Decision, RunOptions, RunResult } from "../../shared/agent/loop.ts";
import { defineTool } from "../../shared/agent/tools.ts";
import {
  ANSWER,
  CALL_ECHO,
  echo,
  manualTimeout,
  needing,
  never,
  observations,
  outline,
  play,
  type Stage,
  type Subject,
  toolOf,
} from "./harness.ts";
import { type MockCall, type Responder, reply } from "./mock-provider.ts";

const calling = (...calls: MockCall[]): Responder[] => [reply({ calls }), ANSWER];

export function checkTools(subject: Subject): void {
  const it = needing(subject, "toolPolicy");

  it.each(["", "  "])("takes the arguments %j for an empty object", async (args) => {
    const run = vi.fn(() => "ran");
    const warn = vi.spyOn(console, "warn");
    await play(subject, calling({ name: "t", args }), { tools: [toolOf("t", run)] });
    expect(warn).not.toHaveBeenCalled();
    warn.mockRestore();
    expect(run.mock.calls).toEqual([[{}, expect.any(AbortSignal)]]);
  });

  it.each([
    ['{"path": "/tm', "length"],
    ['{"path": "/tm', "tool_calls"],
    ['{"path": "/tmp"', "stop"],
    ["", "length"],
    ["{'path': 1}", "tool_calls"],
    ["[1]", "tool_calls"],
    ["null", "tool_calls"],
    ["{}{}", "tool_calls"],
  ])("never runs the arguments %j, with finish reason %s", async (args, finish) => {
    const run = vi.fn(() => "ran");
    const calls = [
      { name: "echo", args: { text: "fine" } },
      { name: "t", args },
    ];
    const { result, requests } = await play(subject, [reply({ calls, finish }), ANSWER], {
      tools: [echo, toolOf("t", run)],
    });
    expect(run).not.toHaveBeenCalled();
    expect(observations(result)).toEqual(["fine", expect.stringMatching(/^Error: t did not run/)]);
    expect(requests[1]?.body.messages[2]?.tool_calls?.[1]?.function.arguments).toBe("{}");
    expect(result.stop).toBe("answer");
  });

  it("tells the model of an unknown tool and of invalid arguments", async () => {
    const { result } = await play(
      subject,
      calling({ name: "nope" }, { name: "" }, { name: "echo", args: { text: 1 } }),
    );
    expect(observations(result)).toEqual([
      'Error: there is no tool named "nope". Available tools: echo.',
      expect.stringContaining("there is no tool"),
      "Error: invalid arguments for echo: text: Invalid input: expected string, received number",
    ]);
    expect(result.added[1]).toMatchObject({ isError: true });
    expect(result.stop).toBe("answer");
  });

  it("answers a call even when the agent has no tools", async () => {
    const { result } = await play(subject, [CALL_ECHO, ANSWER], { tools: [] });
    expect(observations(result)).toEqual([expect.stringContaining("Available tools: none")]);
  });

  needing(subject)("gives a tool its arguments as the schema made them", async () => {
    const schema = z.object({
      day: z.string().transform((day) => new Date(day)),
      n: z.number().default(2),
    });
    const tool = defineTool({
      name: "t",
      description: "Reads a day.",
      schema,
      run: ({ day, n }) => `${day.getUTCFullYear()} ${n}`,
    });
    const { result } = await play(subject, calling({ name: "t", args: { day: "2020-02-02" } }), {
      tools: [tool],
    });
    expect(observations(result)).toEqual(["2020 2"]);
  });

  it("runs a tool whose name LangGraph reserves", async () => {
    const { result } = await play(subject, calling({ name: "extract-text" }), {
      tools: [toolOf("extract-text", () => "")],
    });
    expect(observations(result)).toEqual([""]);
    expect(result.stop).toBe("answer");
  });

  it("runs calls whose ids are missing, repeated or reused from an earlier round", async () => {
    const calls = ["x", "x", ""].map((id, n) => ({ id, name: "echo", args: { text: `${n}` } }));
    const { result } = await play(subject, [reply({ calls }), reply({ calls }), ANSWER]);
    expect(observations(result).join("")).toBe("012012");
    expect(result.stop).toBe("answer");
  });

  it.each<[string, unknown, string]>([
    ["an error", new Error("disk full"), "disk full"],
    ["a string", "disk full", "disk full"],
    ["an object", { code: 28 }, "{ code: 28 }"],
    ["an object with no prototype", Object.create(null), "{}"],
    ["nothing", undefined, "undefined"],
    ["an abort of its own", new DOMException("Gave up", "AbortError"), "Gave up"],
    ["a stack", new Error("bad\n    at f (/srv/app/a.js:1:2)\n    at g (node:x:3:4)"), "bad"],
    [
      "a traceback",
      new Error('Traceback:\n  File "a.py", line 3, in f\nKeyError'),
      "Traceback: KeyError",
    ],
    ["a path", new Error("cannot open '/home/ann/notes.txt'"), "cannot open '[path]'"],
    ["a Windows path", new Error("no C:\\Users\\ann\\a.txt here"), "no [path] here"],
    ["a file URL", new Error("in file:///srv/app/a.js:3"), "in [path]"],
    ["a web address", new Error("404 at https://example.com/a/b"), "https://example.com/a/b"],
    ["a long message", new Error("x".repeat(100_000)), "x…"],
  ])("turns a tool that throws %s into a short observation", async (_, thrown, ending) => {
    const throws = toolOf("a", () => {
      throw thrown;
    });
    const rejects = toolOf("b", () => Promise.reject(thrown));
    const { result } = await play(subject, calling({ name: "a" }, { name: "b" }), {
      tools: [throws, rejects],
    });
    expect(observations(result)).toHaveLength(2);
    for (const text of observations(result)) {
      expect(text).toMatch(/^Error: [ab] failed: .{1,401}$/);
      expect(text.slice(-ending.length)).toBe(ending);
    }
    expect(result.stop).toBe("answer");
  });

  it("gives up on a tool that hangs, and tells it so", async () => {
    const run = vi.fn((_args: unknown, _signal: AbortSignal) => never());
    const { result } = await play(subject, calling({ name: "t" }), {
      tools: [toolOf("t", run)],
      limits: { toolTimeoutMs: 20 },
    });
    expect(observations(result)).toEqual(["Error: t failed: no result within 0.02 s."]);
    expect(run.mock.calls[0]?.[1].aborted).toBe(true);
    expect(result.stop).toBe("answer");
  });

  it("clips a long result between characters, and says so", async () => {
    const calls = ["abcd🌍🌍", "abcde"].map((text) => ({ name: "echo", args: { text } }));
    const { result } = await play(subject, calling(...calls), { limits: { maxResultChars: 5 } });
    expect(observations(result)).toEqual([
      "abcd…\n[Clipped: the result had 8 characters, and the limit is 5.]",
      "abcde",
    ]);
  });
}

export function checkBeforeTool(subject: Subject): void {
  const it = needing(subject, "beforeTool", "toolPolicy");

  async function guarded(options: RunOptions): Promise<Stage & { result: RunResult; ran: Mock }> {
    const ran = vi.fn(() => "ran");
    const played = await play(subject, calling({ name: "t" }), {
      tools: [toolOf("t", ran)],
      ...options,
    });
    return { ...played, ran };
  }

  it("decides each valid call on its own", async () => {
    const beforeTool = vi.fn(
      async (_call, { text }): Promise<Decision> =>
        text === "yes" ? { allow: true } : { allow: false, reason: "Stay in /srv/data." },
    );
    const calls = ["no", "yes", 3].map((text) => ({ name: "echo", args: { text, more: 1 } }));
    const { result } = await play(subject, calling(...calls), { beforeTool });
    expect(observations(result)).toEqual([
      "Error: echo was denied, and did not run: Stay in /srv/data.",
      "yes",
      expect.stringContaining("invalid arguments"),
    ]);
    expect(beforeTool.mock.calls).toEqual([
      [expect.objectContaining({ id: "c2-0", name: "echo" }), { text: "no" }],
      [expect.objectContaining({ id: "c2-1", name: "echo" }), { text: "yes" }],
    ]);
  });

  it.each<[string, () => unknown]>([
    ["throws", () => JSON.parse("{")],
    ["rejects", () => Promise.reject(new Error("no policy in /etc/app/policy"))],
    ["returns nothing", () => undefined],
    ["returns something other than true", () => ({ allow: "no" })],
  ])("keeps the tool from running when it %s", async (_, hook) => {
    const { result, ran, events } = await guarded({ beforeTool: hook as () => Decision });
    expect(ran).not.toHaveBeenCalled();
    expect(observations(result)).toEqual([expect.stringMatching(/did not run: [^/]+$/)]);
    expect(outline(events)).toBe("step reply tool_call tool_result step reply end");
  });

  it("does not hold off the timeout when it hangs", async () => {
    const { timeoutMs, expire } = manualTimeout();
    const beforeTool = vi.fn(() => {
      setImmediate(expire);
      return never();
    });
    const { result, ran } = await guarded({ beforeTool, limits: { timeoutMs } });
    expect(beforeTool).toHaveBeenCalledOnce();
    expect(result).toMatchObject({ stop: "timeout", added: [] });
    expect(ran).not.toHaveBeenCalled();
  });

  it("cannot allow a tool once the run is aborted", async () => {
    const controller = new AbortController();
    const decision = Promise.withResolvers<Decision>();
    const beforeTool = (): Promise<Decision> => {
      setImmediate(() => controller.abort());
      return decision.promise;
    };
    const { result, ran } = await guarded({ beforeTool, signal: controller.signal });
    decision.resolve({ allow: true });
    await new Promise(setImmediate);
    expect(result.stop).toBe("aborted");
    expect(ran).not.toHaveBeenCalled();
  });
}
