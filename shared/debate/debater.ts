import type { Agent, RunResult } from "../agent/loop.ts";
import { type Message, userMessage } from "../agent/messages.ts";
import { readPassages } from "../tools/search.ts";
import type { Persona, Side } from "./personas.ts";
import { turnPrompt } from "./prompts.ts";
import { refereeSpeech, type Speech } from "./referee.ts";

/** One side of one debate: its history, and the record of the evidence that it has met. */
export class Debater {
  readonly side: Side;
  readonly persona: Persona;
  readonly agent: Agent;
  readonly #anchors: boolean;
  #history: readonly Message[] = [];
  #concessionStruck = false;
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
      heading: round === 1 ? heading : undefined,
      side: this.side,
      round,
      opponentSpeech: opponent?.text,
      concessionStruck: this.#concessionStruck,
      anchors: this.#anchors,
    });
    return [...this.#history, userMessage(cue)];
  }

  /** Takes a finished turn into the record, and gives out the refereed speech. */
  record(
    turn: RunResult,
    opponent: Speech | undefined,
    anonymise: (text: string) => string,
  ): Speech {
    const passages = turn.added.flatMap((message) =>
      message.role === "tool" && !message.isError ? readPassages(message.text) : [],
    );
    for (const { id, text } of passages) this.#retrieved.set(id, text);

    const quoted = opponent?.quotes.flatMap(({ source }) => source ?? []) ?? [];
    const fresh = new Set(
      [...passages.map(({ id }) => id), ...quoted].filter((id) => !this.#met.has(id)),
    );
    for (const id of fresh) this.#met.add(id);

    const speech = refereeSpeech(turn.text, { retrieved: this.#retrieved, fresh }, anonymise);
    this.#history = turn.history;
    this.#concessionStruck = speech.concessions.some(({ accepted }) => !accepted);
    return speech;
  }
}
