import { setImmediate as nextTurn } from "node:timers/promises";
import { assert, asyncProperty, integer, uniqueArray } from "fast-check";
import { describe, expect, it } from "vitest";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { stage } from "./harness.ts";
import { chunk, DONE, event, type Responder } from "./mock-provider.ts";
import { fragment, usage } from "./streams.ts";

describe.each(SUBJECTS.filter(({ stream }) => stream))("$name", (subject) => {
  it("gives the same result for any split of a stream's bytes", async () => {
    const bytes = Buffer.from(
      [
        ": 注释\r\n\r\n",
        chunk({ reasoning_content: "想一想 🤔" }).replaceAll("\n", "\r\n"),
        chunk({ content: "é世界🌍" }),
        fragment({ index: 0, id: "a" }, '{"text":"汉', "echo"),
        fragment({ index: 0 }, '字🌍"}'),
        chunk({}, "tool_calls"),
        event({ choices: [], usage: usage(3) }),
        DONE,
      ].join(""),
    );
    let cuts: number[] = [];
    const inPieces: Responder = async (response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      // Each write is an HTTP chunk of its own, which the client receives apart from the others.
      const ends = [...cuts, bytes.length];
      for (const [index, end] of ends.entries()) {
        response.write(bytes.subarray(ends[index - 1] ?? 0, end));
        await nextTurn();
      }
      response.end();
    };
    const { run } = await stage(subject, [inPieces]);
    const outcome = async (at: number[]) => {
      cuts = at.toSorted((a, b) => a - b);
      const seen: unknown[] = [];
      const result = await run({ limits: { maxSteps: 1 }, onEvent: (event) => seen.push(event) });
      return { seen, result: { ...result, modelMs: 0 } };
    };
    const whole = await outcome([]);
    expect(whole.result.added.map(({ text }) => text)).toEqual(["é世界🌍", "汉字🌍"]);
    const everyByte = Array.from({ length: bytes.length - 1 }, (_, index) => index + 1);
    const splits = uniqueArray(integer({ min: 1, max: bytes.length - 1 }), {
      maxLength: 60,
      size: "max",
    });
    await assert(
      asyncProperty(splits, async (at) => {
        expect(await outcome(at)).toEqual(whole);
      }),
      { numRuns: 40, examples: [[everyByte]] },
    );
  });
});
