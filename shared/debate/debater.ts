import type { Agent, RunResult } from "../agent/loop.ts";
import { type Message, type ToolCall, userMessage } from "../agent/messages.ts";
import type { Tool } from "../agent/tools.ts";
import { isRecord, parseJson } from "../text/strings.ts";
import { readPassages } from "../tools/search.ts";
import type { Lapse, Lapses } from "./lapses.ts";
import type { Persona, Side } from "./personas.ts";
import { turnPrompt } from "./prompts.ts";
import { FORFEIT_MARK, refereeSpeech, type Speech } from "./referee.ts";
import { hasWords, withoutCalls, withoutThinking } from "./spoken.ts";

/** One side of one debate: its history, and the record of the evidence that it has met. */
export class Debater {
  readonly side: Side;
  readonly persona: Persona;
  readonly agent: Agent;
  readonly #anchors: boolean;
  #history: readonly Message[] = [];
  #concessionStruck = false;
  #forfeited = false;
  readonly #retrieved = new Map<string, string>();
  readonly #met = new Set<string>();

  constructor(side: Side, persona: Persona, agent: Agent, anchors = true) {
    this.side = side;
    this.persona = persona;
    this.agent = agent;
    this.#anchors = anchors;
  }

  /** The history so far, and the cue for the next turn. */
  prompt(heading: string, round: number, opponent: Speech | undefined): Message[] {
    const cue = turnPrompt({
      heading: this.#history.length === 0 ? heading : undefined,
      side: this.side,
      round,
      opponentSpeech: opponent?.text,
      concessionStruck: this.#concessionStruck,
      forfeited: this.#forfeited,
      anchors: this.#anchors,
    });
    return [...this.#history, userMessage(cue)];
  }

  /**
   * Takes a finished turn into the record, and gives out the refereed speech. A turn without one is
   * forfeited and leaves nothing in the history, which thus stays valid and shows no lapse to copy.
   */
  record(
    turn: RunResult,
    opponent: Speech | undefined,
    anonymise: (text: string) => string,
  ): Speech {
    const passages = turn.added.flatMap((message) =>
      message.role === "tool" && !message.isError ? readPassages(message.text) : [],
    );
    const retrieved = this.#retrieved;
    const unseen = passages.filter(({ id }) => !retrieved.has(id));
    for (const { id, text } of passages) retrieved.set(id, text);

    const quoted = opponent?.quotes.flatMap(({ source }) => source ?? []) ?? [];
    const fresh = new Set(
      [...passages.map(({ id }) => id), ...quoted].filter((id) => !this.#met.has(id)),
    );

    const spoken = withoutCalls(withoutThinking(turn.text));
    const speech = refereeSpeech(spoken, { retrieved, fresh }, anonymise);
    this.#concessionStruck = speech.concessions.some(({ accepted }) => !accepted);
    this.#forfeited = !hasWords(speech.text);
    if (this.#forfeited) {
      for (const { id } of unseen) retrieved.delete(id);
      return { ...speech, text: FORFEIT_MARK, forfeited: true };
    }
    for (const id of fresh) this.#met.add(id);
    this.#history = turn.history;
    return speech;
  }
}

/** Adds to `lapses` those that only a debater's turn can have. */
export function countTurn(
  lapses: Lapses,
  { turn, speech, tools }: { turn: RunResult; speech: Speech; tools: readonly Tool[] },
): void {
  const results = turn.added.filter((message) => message.role === "tool");
  let searched = false;
  for (const message of turn.added) {
    for (const call of message.role === "assistant" ? message.toolCalls : []) {
      const failed = results.some(({ callId, isError }) => isError && callId === call.id);
      const lapse = failed && lapseOfCall(call, tools);
      if (lapse) lapses[lapse]++;
      else searched = true;
    }
  }
  const said = withoutThinking(turn.text);
  if (withoutCalls(said) !== said) lapses.callsAsText++;
  lapses.unverifiedQuotes += speech.quotes.filter(({ source }) => source === null).length;
  if (speech.forfeited) lapses.forfeitedTurns++;
  else {
    if (!searched) lapses.unsearchedSpeeches++;
    if (turn.stop === "truncated") lapses.cutOffSpeeches++;
  }
}

/** A valid call that failed or was denied is no lapse of the model. */
function lapseOfCall(call: ToolCall, tools: readonly Tool[]): Lapse | undefined {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) return "unknownTools";
  const args = parseJson(call.unreadable ?? call.arguments);
  try {
    return isRecord(args) && "args" in tool.check(args) ? undefined : "badArguments";
  } catch {
    return undefined; // The tool's own check is broken, which the loop has told the model.
  }
}
