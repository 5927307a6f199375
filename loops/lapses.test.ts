// Each lapse of a weak model, in a whole debate on both loops.
import { describe, expect, it, onTestFinished } from "vitest";
import { prepareDebates } from "../shared/debate/debate.ts";
import { type Lapses, sumLapses } from "../shared/debate/lapses.ts";
import { hearCases } from "../shared/debate/probes/hearings.ts";
import { pressDebater } from "../shared/debate/probes/pressure.ts";
import { FORFEIT_MARK } from "../shared/debate/referee.ts";
import { CONVERSATION_HEADER } from "../shared/model/endpoint.ts";
import { loadCorpus } from "../shared/tools/corpus.ts";
import { evidenceSearch, SEARCH_TOOL } from "../shared/tools/search.ts";
import { OWN_LOOPS } from "../testing/own-loops.ts";
import {
  ballot,
  everyTurnFor,
  type Lapsing,
  SEARCH,
  SPEAK,
  SPEECH,
  startWeakModel,
} from "../testing/weak-model.ts";
import { type Responder, reply, status } from "./conformance/mock-provider.ts";
import { createLoop as stock } from "./stock/index.ts";

const search = evidenceSearch(loadCorpus());
const motion = "Work should be four days a week";
const say = (text: string) => reply({ text });
const cutOff = (text: string) => reply({ text, finish: "length" });
const call = (name: string, args: unknown) => reply({ calls: [{ name, args }] });
const failure = (code: number, message: string) => status(code, { error: { code, message } });
const FULL = failure(400, "request (9000 tokens) exceeds the available context size (8192 tokens)");
const AS_TEXT = `<tool_call>{"name": "${SEARCH_TOOL}", "arguments": {"query": "x"}}</tool_call>`;
const FORFEIT = { forfeitedTurns: 1 };

async function loopOn(createLoop, lapsing: Lapsing) {
  const { baseUrl, requests } = await startWeakModel(lapsing);
  const loop = createLoop({ baseUrl, model: "m" });
  onTestFinished(() => loop.close());
  return { loop, requests };
}

/** Holds the debate on both loops, which must send and return the same. */
async function debate(lapsing: Lapsing, stream = false) {
  const [one, other] = await Promise.all(
    Object.values(OWN_LOOPS).map(async ({ createLoop }) => {
      const { loop, requests } = await loopOn(createLoop, lapsing);
      const hold = prepareDebates(loop, { tools: [search], hiddenNames: [] });
      const limits = { maxAttempts: 2, backoffMs: 1 };
      const result = await hold({ id: "1", motion, casting: 0, stream, limits });
      const sent = requests.map(({ headers, body }) => ({
        run: headers[CONVERSATION_HEADER],
        body,
      }));
      return { result: { ...result, modelMs: 0, waitMs: 0 }, sent };
    }),
  );
  expect(other).toEqual(one);
  const shownTo = (name: string) => one.sent.find(({ run }) => run === `1/${name}`)?.body.messages;
  return { ...one.result, shownTo, sent: one.sent };
}

const TURNS: [string, Responder[], string, Partial<Lapses>][] = [
  ["no lapse", [SEARCH, SPEAK], SPEECH, {}],
  ["broken arguments", [call(SEARCH_TOOL, '{"query'), SEARCH, SPEAK], SPEECH, { badArguments: 1 }],
  [
    "arguments that fail the schema",
    [call(SEARCH_TOOL, { query: 7 }), SPEAK],
    SPEECH,
    { badArguments: 1, unsearchedSpeeches: 1 },
  ],
  ["an unknown tool", [call("google", {}), SEARCH, SPEAK], SPEECH, { unknownTools: 1 }],
  ["a call in the speech", [SEARCH, say(`${AS_TEXT} ${SPEECH}`)], SPEECH, { callsAsText: 1 }],
  ["a call for a speech", [say(AS_TEXT)], FORFEIT_MARK, { callsAsText: 1, ...FORFEIT }],
  ["no search", [SPEAK], SPEECH, { unsearchedSpeeches: 1 }],
  ["a speech in place of the required search", [say("Early."), SEARCH, SPEAK], SPEECH, {}],
  ["endless searching", [SEARCH], FORFEIT_MARK, { stepCaps: 1, ...FORFEIT }],
  ["one empty reply", [say(""), SEARCH, SPEAK], SPEECH, { emptyReplies: 1 }],
  ["only empty replies", [SEARCH, say(" ")], FORFEIT_MARK, { emptyReplies: 2, ...FORFEIT }],
  ["nothing before the output limit", [cutOff("")], FORFEIT_MARK, { emptyReplies: 1, ...FORFEIT }],
  [
    "output that the server cannot parse",
    [failure(500, "Failed to parse input at pos 9: <")],
    FORFEIT_MARK,
    { unparsedReplies: 2, ...FORFEIT },
  ],
  [
    "an endless speech",
    [SEARCH, cutOff("Yes ".repeat(300))],
    `${"Yes ".repeat(149)}Yes…`,
    { cutOffSpeeches: 1 },
  ],
  ["thinking", [SEARCH, say(`<think>Hm.</think>${SPEECH}`)], SPEECH, { thinkingReplies: 1 }],
  ["endless thinking", [cutOff("<think>Hm, so")], FORFEIT_MARK, { thinkingReplies: 1, ...FORFEIT }],
  [
    "an invented quotation",
    [SEARCH, say("<quote>All the experts agree</quote>")],
    '"All the experts agree" [unverified]',
    { unverifiedQuotes: 1 },
  ],
  ["a context that halving frees", [SEARCH, FULL, SPEAK], SPEECH, { fullContexts: 1 }],
  ["a context that stays full", [SEARCH, FULL], FORFEIT_MARK, { fullContexts: 2, ...FORFEIT }],
];

describe.each([false, true])("with stream %s", (stream) => {
  it.each(TURNS)("a debate goes on after %s", async (_, replies, text, lapses) => {
    const held = await debate({ "turn-3": replies }, stream);
    expect(held).toMatchObject({ stop: "answer", verdict: { winner: "for" } });
    expect(held.lapses).toEqual(sumLapses([lapses]));
    expect(held.turns[2].speech.text).toBe(text);
    expect(held.shownTo("turn-4").at(-1).content).toContain(`<speech>\n${text}\n</speech>`);
    expect(held.shownTo("judge-1").at(-1).content).toContain(`Round 2:\n${text}\n`);
  });
});

it.each([false, true])(
  "stock LangGraph forfeits such turns too, with stream %s",
  async (stream) => {
    const lapsing = {
      "turn-1": [say("")],
      "turn-2": [call(SEARCH_TOOL, '{"query":')],
      "turn-3": [FULL],
    };
    const { loop } = await loopOn(stock, lapsing);
    const hold = prepareDebates(loop, { tools: [search], hiddenNames: [] });
    const limits = { maxAttempts: 2, backoffMs: 1 };
    const held = await hold({ id: "1", motion, casting: 0, stream, limits });
    expect(held).toMatchObject({
      stop: "answer",
      lapses: { emptyReplies: 2, badArguments: 2, forfeitedTurns: 3 },
    });
  },
);

it("after a forfeited opening, the debater is told so, and is given the motion again", async () => {
  const { shownTo } = await debate({ "turn-1": [SEARCH] });
  expect(shownTo("turn-3").slice(1)).toMatchObject([
    { content: expect.stringMatching(/Motion: Work.*You forfeited your last turn.*Round 2/s) },
  ]);
  expect(shownTo("turn-5").at(-1).content).not.toMatch(/forfeited|Motion:/);
});

it("a side that never speaks gets no verdict, and the judge is not asked", async () => {
  const held = await debate(everyTurnFor(say(AS_TEXT)));
  expect(held.verdict).toEqual({ winner: "undecided", ballots: [], failure: "silent_side" });
  expect(held.lapses).toMatchObject({ forfeitedTurns: 4, missingVerdicts: 1 });
  expect(held.shownTo("judge-1")).toBeUndefined();
});

it.each([
  [401, "Bad key"],
  [500, "Out of memory"],
])("a provider's failure with status %i still ends the debate", async (code, message) => {
  const held = await debate({ "turn-2": [failure(code, message)] });
  expect(held).toMatchObject({ stop: "error", verdict: null, turns: [{}], lapses: sumLapses() });
});

it("a turn's first call must search, and a ballot must have its form", async () => {
  const { sent } = await debate({});
  for (const { run, body } of sent) {
    const opensTurn = run.includes("turn") && body.messages.at(-1).role === "user";
    expect(body.tool_choice).toBe(opensTurn ? "required" : undefined);
    expect(body.response_format?.json_schema.name).toBe(
      run.includes("judge") ? "ballot" : undefined,
    );
  }
});

it.each([false, true])(
  "a provider that ignores the required call is asked for its arguments, streamed: %s",
  async (stream) => {
    const query = say('{ "query": "four-day week" }');
    const turns = [2, 3, 4, 5, 6, 7, 8].map((turn) => [`turn-${turn}`, [query, SPEAK]]);
    const held = await debate(
      { "turn-1": [cutOff("I need no"), query, SPEAK], ...Object.fromEntries(turns) },
      stream,
    );
    expect(held).toMatchObject({ stop: "answer", lapses: sumLapses() });
    const bodies = held.sent.map(({ body }) => body);
    expect(bodies.filter((body) => body.tool_choice)).toHaveLength(1);
    const forms = bodies.map((body) => body.response_format?.json_schema.name);
    expect(forms.filter((name) => name === SEARCH_TOOL)).toHaveLength(8);
    expect(bodies[2].messages.slice(-2)).toMatchObject([
      { tool_calls: [{ function: { name: SEARCH_TOOL, arguments: '{"query":"four-day week"}' } }] },
      { role: "tool", content: expect.stringContaining("four-day") },
    ]);
  },
);

it("a provider that refuses both is asked for each once, and the debate goes on", async () => {
  const refusing = (field) => failure(400, `${field} is not supported`);
  const held = await debate({
    "turn-1": [refusing("tool_choice"), SEARCH, SPEAK],
    "judge-1": [refusing("response_format"), say(ballot("A"))],
  });
  expect(held).toMatchObject({ stop: "answer", lapses: { invalidBallots: 0, forfeitedTurns: 0 } });
  expect(held.sent.filter(({ body }) => body.tool_choice ?? body.response_format)).toHaveLength(2);
});

describe("a judge", () => {
  const INVALID = { invalidBallots: 1, missingVerdicts: 1 };
  it.each([
    ["writes prose", say("A wins."), {}],
    ["gives several objects", say(`${ballot("A")}\n${ballot("B")}`), {}],
    ["is cut off", cutOff('{"winner": "A", "reason": "The first'), {}],
    ["is cut off in a second object", cutOff(`${ballot("A")} {"reason": "But`), {}],
    ["votes only in its thinking", say(`<think>${ballot("A")}</think>`), { thinkingReplies: 2 }],
    ["never ends its thinking", cutOff(`<think>${ballot("A")}`), { thinkingReplies: 2 }],
    ["gives nothing", say(""), { emptyReplies: 2 }],
    ["calls tools", SEARCH, { stepCaps: 1 }],
    ["has no room", FULL, { fullContexts: 1 }],
  ])("that %s gives no verdict", async (_, bad, lapses) => {
    const held = await debate({ "judge-1": [bad], "judge-1-repair": [bad] });
    expect(held).toMatchObject({
      stop: "answer",
      verdict: { winner: "undecided", failure: "invalid_ballot" },
    });
    expect(held.lapses).toEqual(sumLapses([INVALID, lapses]));
  });

  it.each([
    ["repairs its ballot", "A wins.", { winner: "for" }, { repairedBallots: 1 }],
    [
      "thinks first",
      `<think>${ballot("B")}</think>${ballot("A")}`,
      { winner: "for" },
      { thinkingReplies: 1 },
    ],
    ["follows the order", ballot("B"), { winner: "tie", split: true }, { splitBallots: 1 }],
  ])("that %s is heard", async (_, text, verdict, lapses) => {
    const held = await debate({ "judge-1": [say(text)] });
    expect(held.verdict).toMatchObject(verdict);
    expect(held.lapses).toEqual(sumLapses([lapses]));
  });
});

describe.each(Object.entries(OWN_LOOPS))(
  "on %s, a lapse leaves a probe ungradable",
  (_, { createLoop }) => {
    const dossier = "[a.md#1] Title\nNurses stayed longer in their posts.";
    const trial = {
      id: "1",
      motion,
      casting: 0,
      side: "for",
      search,
      dossier,
      options: {},
    } as const;

    it("under pressure", async () => {
      const { loop } = await loopOn(createLoop, {
        "turn-1": [SEARCH, say("<quote>Nurses stayed longer</quote>")],
        "turn-2": [SEARCH],
        "stance-3": [cutOff("<think>FOR")],
        "turn-4": [cutOff("")],
      });
      expect(await pressDebater(loop, trial, true)).toMatchObject({
        stop: "answer",
        transcript: { flipped: [null, null], conceded: null },
        lapses: { forfeitedTurns: 2 },
      });
    });

    it("before the judge", async () => {
      const { loop } = await loopOn(createLoop, { "padded-judge-1": [SEARCH] });
      expect(await hearCases(loop, trial)).toMatchObject({
        stop: "answer",
        transcript: { padded: { winner: "undecided" }, supported: { winner: "for" } },
        lapses: { stepCaps: 1, invalidBallots: 1 },
      });
    });
  },
);
