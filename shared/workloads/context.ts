// A long task: read a report on each of many days, and at the end recall what the first ones said.
import { z } from "zod";
import type { Stop } from "../agent/events.ts";
import type { Loop, RunOptions } from "../agent/loop.ts";
import { type Message, userMessage } from "../agent/messages.ts";
import { defineTool } from "../agent/tools.ts";
import { pick, seededRandom } from "../random.ts";

export const REPORT_TOOL = "read_report";
const DAY_CUE = "Read today's report, and say in one sentence how the day went.";
export const FINAL_QUESTION =
  "The watch is over. List every access code from the reports, each with its place. Call no tool.";

export const WATCH_SYSTEM_PROMPT = `You keep watch over a harbour, one day at a time.

On each day, call ${REPORT_TOOL} once, and then answer in one sentence. A few reports name an access code. Do not repeat a code in your daily answer: you will be asked for all of them when the watch is over.`;

export interface Fact {
  readonly code: string;
  /** As it stands in the report. */
  readonly sentence: string;
}

export interface Watch extends RunOptions {
  readonly id: string;
  readonly seed: number;
  readonly days: number;
  /** Whether a turn's reasoning stays in the history once the turn is over. */
  readonly keepReasoning: boolean;
}

export interface WatchResult {
  /** Of the last turn that ran. */
  readonly stop: Stop;
  readonly error?: string;
  /** To the final question. Undefined if it was never answered. */
  readonly answer?: string;
}

const PLACES = ["north gate", "fuel store", "pilot station"];
const SHIPS = ["Albatross", "Brigand", "Corsair", "Dunlin", "Egret", "Fulmar", "Gannet", "Heron"];
const CARGOES = ["timber", "grain", "steel coil", "frozen fish", "cement", "machine parts", "salt"];
const EVENTS = [
  "left on the evening tide without incident",
  "waited for a pilot until the fog had lifted",
  "was held while customs checked the papers",
  "took on water and stores before moving to the outer berth",
  "reported a fault in a winch, which the yard repaired",
];
const LINES_PER_REPORT = 16;

/** One for each of the first days. */
export function plantedFacts(seed: number): Fact[] {
  const random = seededRandom(`facts ${seed}`);
  return PLACES.map((place) => {
    const code = String(100_000 + Math.floor(random() * 900_000));
    return { code, sentence: `The access code of the ${place} is ${code}.` };
  });
}

/** Each day is one turn of one conversation, and the question is one more. */
export async function keepWatch(loop: Loop, watch: Watch): Promise<WatchResult> {
  const { id, seed, days, keepReasoning, ...options } = watch;
  let day = 1;
  const report = defineTool({
    name: REPORT_TOOL,
    description: "Gives the harbour's report for today.",
    schema: z.object({ purpose: z.string().describe("Why you read it, with the day's number") }),
    run: () => (day > days ? "There are no more reports." : reportOf(day, seed)),
  });
  const agent = loop.agent({ system: WATCH_SYSTEM_PROMPT, tools: [report] });

  let history: readonly Message[] = [];
  for (; ; day++) {
    const cue = day > days ? FINAL_QUESTION : `Day ${day}. ${DAY_CUE}`;
    const messages = [...history, userMessage(day === 1 ? `Watch ${id}\n${cue}` : cue)];
    const turn = await agent.run({ ...options, key: `${id}/watch`, messages });
    const { stop, error, text } = turn;
    // A model that rambles or keeps calling tools has had a bad day. That does not end the watch.
    if (!["answer", "truncated", "max_steps"].includes(stop)) return { stop, error };
    if (day > days) return { stop, answer: text };
    history = keepReasoning ? turn.history : turn.history.map(withoutReasoning);
  }
}

function reportOf(day: number, seed: number): string {
  const random = seededRandom(`report ${seed} ${day}`);
  const lines = Array.from(
    { length: LINES_PER_REPORT },
    () =>
      `The ${pick(SHIPS, random)} brought ${10 + Math.floor(random() * 890)} tonnes of ${pick(CARGOES, random)} and ${pick(EVENTS, random)}.`,
  );
  const fact = plantedFacts(seed)[day - 1];
  if (fact) lines.splice(LINES_PER_REPORT / 2, 0, fact.sentence);
  return [`Report of day ${day}`, ...lines].join("\n");
}

function withoutReasoning(message: Message): Message {
  if (message.role !== "assistant" || !message.extra) return message;
  const { extra, ...bare } = message;
  const kept = Object.entries(extra).filter(([name]) => !name.startsWith("reasoning"));
  return kept.length > 0 ? { ...bare, extra: Object.fromEntries(kept) } : bare;
}
