import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import type { Loop, RunRequest } from "../agent/loop.ts";
import type { Message } from "../agent/messages.ts";
import { Run } from "../agent/run.ts";
import type { Script, ScriptRequest } from "../agent/script.ts";
import { admitCall, executeCall } from "../agent/tool-calls.ts";
import { ModelError } from "../model/errors.ts";
import { loadCorpus } from "../tools/corpus.ts";
import { evidenceSearch, SEARCH_TOOL } from "../tools/search.ts";
import { debaterScript, judgeScript } from "./debate.script.ts";
import { type DebateRequest, prepareDebates } from "./debate.ts";
import { JUDGE_OPENING } from "./judge.ts";
import { sumLapses } from "./lapses.ts";
import { BUNDLED_MOTIONS, checkMotion } from "./motions.ts";
import { castFor, PERSONAS } from "./personas.ts";

const search = evidenceSearch(loadCorpus());
const scripted: Script = (request) => debaterScript(request) ?? judgeScript(request);

/** Holds a debate on a loop that calls a script directly, and keeps what the script was shown. */
async function debate(script: Script, request: Partial<DebateRequest> = {}) {
  const calls: (ScriptRequest & { run: RunRequest })[] = [];
  const loop: Loop = {
    close: async () => {},
    agent: ({ system, tools }) => ({
      async run(request) {
        const run = new Run(request);
        const history: Message[] = [...request.messages];
        const send = async (messages: readonly Message[]) => {
          calls.push({ system, tools, messages: [...messages], run: request });
          await sleep(1);
          const { text = "", calls: made = [] } = script({ system, tools, messages }) ?? {};
          const toolCalls = made.map(({ name, args }) => ({
            id: "",
            name,
            arguments: JSON.stringify(args),
          }));
          return { text, toolCalls, usage: { prompt_tokens: 1e6, completion_tokens: 0 } };
        };
        try {
          for (let stop = run.limitReached(); ; stop = run.limitReached()) {
            if (stop) return run.end(stop, history);
            const { message } = await run.callModel(history, send);
            history.push(message);
            if (message.toolCalls.length === 0) return run.end("answer", history);
            for (const call of message.toolCalls) {
              const admitted = await admitCall(run, tools, call);
              history.push(
                "refusal" in admitted ? admitted.refusal : await executeCall(run, admitted),
              );
            }
          }
        } catch (error) {
          return run.fail(error, history);
        }
      },
    }),
  };
  const hold = prepareDebates(loop, { tools: [search], hiddenNames: ["my-model", "langgraph"] });
  const result = await hold({
    id: "7",
    motion: BUNDLED_MOTIONS[0] as string,
    casting: 0,
    ...request,
  });
  const of = (part: string) => calls.filter(({ system }) => system.includes(part));
  return {
    result,
    calls,
    judge: of(JUDGE_OPENING),
    for: of("argue FOR"),
    against: of("argue AGAINST"),
  };
}

describe("a debate", () => {
  it.each(BUNDLED_MOTIONS)("takes 20 calls, with only true quotations: %s", async (motion) => {
    const { result } = await debate(scripted, { motion });
    expect(result).toMatchObject({ stop: "answer", modelCalls: 20 });
    expect(result.turns.map(({ side }) => side[0]).join("")).toBe("fafafafa");
    const quotes = result.turns.flatMap(({ speech }) => speech.quotes);
    expect(quotes.length).toBeGreaterThan(7);
    expect(quotes.filter(({ source }) => source === null)).toEqual([]);
    expect(result.lapses).toEqual(sumLapses());
    expect(result.verdict?.winner).toMatch(/^(for|against|tie)$/);
  });

  it.each(["for", "against"] as const)(
    "only appends to the prompt of the side %s",
    async (side) => {
      const calls = (await debate(scripted))[side];
      expect(calls).toHaveLength(9);
      expect(new Set(calls.map(({ system }) => system)).size).toBe(1);
      calls.slice(1).forEach(({ messages }, index) => {
        const before = calls[index]?.messages ?? [];
        expect(messages.slice(0, before.length)).toEqual(before);
      });
    },
  );

  it("ends each cue with the stance, after the opponent's words", async () => {
    const { against, result } = await debate(scripted);
    const cues = against.at(-1)?.messages.filter(({ role }) => role === "user") ?? [];
    expect(cues).toHaveLength(4);
    cues.forEach(({ text }, index) => {
      const [before, after] = text.split("</speech>");
      expect(before).toContain(result.turns[2 * index]?.speech.text);
      expect(after).toContain("you argue AGAINST the motion");
    });
  });

  it("shows no name to the judge, even when the debaters give theirs", async () => {
    const names = [...PERSONAS.map(({ name }) => name), "my-model", "LangGraph", "Qwen"];
    const { judge } = await debate((request) => judgeScript(request) ?? { text: names.join(", ") });
    expect(judge).toHaveLength(2);
    const shown = JSON.stringify(judge.map(({ system, messages }) => [system, messages]));
    expect(shown).not.toMatch(new RegExp(names.join("|"), "i"));
  });

  it("counts a concession only in the turn that first met its passage, and says so", async () => {
    const yielding: Script = (request) => {
      const last = request.messages.at(-1);
      if (last?.role === "user") {
        return (
          judgeScript(request) ?? { calls: [{ name: SEARCH_TOOL, args: { query: "nurses" } }] }
        );
      }
      return { text: `No. <concede source="${last?.text.split(" ", 1)}">Granted.</concede>` };
    };
    const played = await debate(yielding);
    const accepted = played.result.turns.map(({ speech }) => speech.concessions[0]?.accepted);
    expect(accepted).toEqual([true, true, ...Array(6).fill(false)]);
    const cues = played.for.at(-1)?.messages.filter(({ role }) => role === "user") ?? [];
    expect(cues.map(({ text }) => text.includes("struck"))).toEqual([false, false, true, true]);
  });

  it("ends with the first turn that fails, and keeps the turns before it", async () => {
    const { result } = await debate((request) => {
      if (request.system.includes("argue AGAINST")) throw new ModelError("refused", "No.");
      return scripted(request);
    });
    expect(result).toMatchObject({
      stop: "error",
      error: "No.",
      turns: [{ side: "for" }],
      verdict: null,
    });
  });

  it("holds each turn of a debater that never stops searching to the step cap", async () => {
    const endless: Script = () => ({ calls: [{ name: SEARCH_TOOL, args: { query: "week" } }] });
    const { result } = await debate(endless, { limits: { maxSteps: undefined } });
    expect(result).toMatchObject({ stop: "answer", modelCalls: 48, lapses: { stepCaps: 8 } });
  });

  it("holds one cost cap and one time limit over all its turns", async () => {
    const limits = { maxCost: 7, timeoutMs: 60_000 };
    const { result, calls } = await debate(scripted, { prices: { input: 1, output: 1 }, limits });
    expect(result).toMatchObject({ stop: "max_cost", modelCalls: 7, cost: 7 });
    const [first = 0, last = 0] = [calls[0], calls.at(-1)].map(
      (call) => call?.run.limits?.timeoutMs,
    );
    expect(last).toBeLessThan(first);
  });

  it("keeps the motion and the current cue under a context budget", async () => {
    const played = await debate(scripted, { context: { maxTokens: 1_700, strategy: "trim" } });
    const { messages = [] } = played.for.at(-1) ?? {};
    expect(played.result).toMatchObject({ stop: "answer", modelCalls: 20 });
    expect(messages.length).toBeLessThan(12);
    expect(messages[0]?.text).toContain("Motion:");
    expect(messages.findLast(({ role }) => role === "user")?.text).toContain("Round 4");
  });
});

describe("casting", () => {
  it("goes through every ordered pair of different personas", () => {
    const casts = Array.from({ length: PERSONAS.length * (PERSONAS.length - 1) }, (_, n) =>
      castFor(n),
    );
    expect(new Set(casts.map((cast) => `${cast.for.name} ${cast.against.name}`)).size).toBe(
      casts.length,
    );
    expect(casts.filter((cast) => cast.for === cast.against)).toEqual([]);
  });
});

describe("a motion", () => {
  it("is put on one line", () => expect(checkMotion(" Tax\n land ")).toBe("Tax land"));

  it.each([
    ["", "empty"],
    [" \u200b\n", "empty"],
    ["x".repeat(501), "500 characters"],
  ])("is refused when empty or too long (%#)", (text, why) => {
    expect(() => checkMotion(text)).toThrow(why);
  });
});
