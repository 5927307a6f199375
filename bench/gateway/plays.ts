// Follows the conversations that are played in one trial. A loop names its turn in a header. An agent
// sends nothing of ours, so its calls are compared with those of the turns that are under way.

import { setTimeout as sleep } from "node:timers/promises";
import { CLOCK_OFFSET_MS } from "../core/load.ts";
import type { RecordedOutside } from "../traffic/conversation.ts";
import type { OtherPrompts } from "../traffic/fit.ts";
import { lettersOf } from "../traffic/templates.ts";
import {
  isMain,
  keyOfPart,
  type Place,
  partInKey,
  type Turn,
  usersWords,
} from "../traffic/turns.ts";
import type { Replay } from "./backends/replay.ts";
import type { Call, Served } from "./call.ts";
import { type Ledger, runOf } from "./ledger.ts";
import { addTimeParts, modelPart, roleOf, type TimeParts, type WireSpan } from "./turn-time.ts";

export interface TurnStart {
  readonly play: string;
  readonly conversation: number;
  readonly number: number;
  readonly otherPrompts: OtherPrompts;
}

/** What the gateway saw of one turn. */
export interface TurnAccount {
  /** Whether the reply that ends the turn went out whole. */
  readonly answered: boolean;
  readonly calls: number;
  readonly unmatchedCalls: number;
}

/** The turns of a play that went well. Times are by `machineMs`. */
export interface PlayedTurns {
  readonly play: string;
  readonly turnsAt: readonly number[];
  readonly turnsMs: readonly number[];
}

/**
 * One play of one turn. Plays of the same turn send the same requests and meet the same delays, so
 * it does no harm if they swap seats: the first to end takes the first seat that has its answer.
 */
interface Seat {
  readonly play: string;
  readonly turn: Turn;
  readonly taken: Set<Place | RecordedOutside>;
  readonly spans: WireSpan[];
  calls: number;
  unmatchedCalls: number;
  answered: boolean;
  /** The play that will end it, and when that did. */
  holder?: string;
  end?: number;
  /** Resolves once its main thread has asked, after which no other conversation's call can look the same. */
  asked?: PromiseWithResolvers<void>;
}

/** A call that was recorded after the answer is expected for so long, and a trial's totals wait so long for it. */
const LATE_MS = { expected: 5_000, awaited: 500 };

export class Plays {
  readonly #replay: Replay;
  readonly #ledger: Ledger;
  readonly #seats = new Map<string, Seat[]>();
  readonly #held = new Map<string, Seat>();
  /** The seats that can take an agent's requests, with the oldest first. */
  readonly #expecting = new Map<Turn, Seat[]>();
  readonly #unasked = new Set<Seat>();
  #otherPrompts: OtherPrompts = "none";
  #sendsHistory = false;

  constructor(replay: Replay, ledger: Ledger) {
    this.#replay = replay;
    this.#ledger = ledger;
  }

  /** Waits while another conversation, whose request would look the same, has yet to send it. */
  async beginTurn({ play, otherPrompts, ...named }: TurnStart): Promise<void> {
    const turn = this.#replay.turnsOf(named.conversation)[named.number] as Turn;
    const isTwin = ({ turn: other }: Seat): boolean =>
      other.conversation !== turn.conversation &&
      usersWords(other) === usersWords(turn) &&
      (!this.#sendsHistory || this.#answerBefore(other) === this.#answerBefore(turn));
    for (let twin = [...this.#unasked].find(isTwin); twin; twin = [...this.#unasked].find(isTwin)) {
      await twin.asked?.promise;
    }
    const seat = Object.assign(this.#seatOf(play, turn), {
      holder: play,
      asked: Promise.withResolvers<void>(),
    });
    if (turn.answeredAt) this.#unasked.add(seat);
    this.#otherPrompts = otherPrompts;
    this.#held.set(play, seat);
    this.#expecting.set(turn, [...(this.#expecting.get(turn) ?? []), seat]);
  }

  endTurn(play: string, endMs: number): TurnAccount {
    const own = this.#held.get(play) as Seat;
    const { turn } = own;
    const isAnswered = ({ answered, calls }: Seat): boolean =>
      turn.answeredAt ? answered : turn.answer !== undefined || calls > 0;
    const seat = isAnswered(own)
      ? own
      : (this.#expecting.get(turn)?.find((one) => one.holder && isAnswered(one)) ?? own);
    own.holder = seat.holder;
    this.#held.set(seat.holder as string, own);
    this.#held.delete(play);
    Object.assign(seat, { holder: undefined, end: endMs - CLOCK_OFFSET_MS });
    this.#hasAsked(seat);
    if (this.#awaitsLateCall(seat)) setTimeout(() => this.#dismiss(seat), LATE_MS.expected).unref();
    else this.#dismiss(seat);
    return { answered: isAnswered(seat), calls: seat.calls, unmatchedCalls: seat.unmatchedCalls };
  }

  /** Whether a request that was rehearsed at this place can stand there now. */
  expects(place: Place, key: string | undefined): boolean {
    if (key === undefined)
      return this.#expecting.get(place.turn)?.some(({ taken }) => !taken.has(place)) ?? false;
    const { conversation, part } = partInKey(key) ?? {};
    return conversation === place.turn.conversation && part === place.part;
  }

  /** Finds a call's place and play. Gives the function that is to be told how it was served. */
  seat(call: Call, key: string | undefined): ((served: Served) => void) | undefined {
    const named = key === undefined ? undefined : partInKey(key);
    const turns = named ? this.#replay.turnsOf(named.conversation).slice(named.number) : [];
    let seat: Seat | undefined;
    if (named && turns[0]) {
      call.isLoops = true;
      call.place ??= this.#replay.findOwn(
        call,
        turns.flatMap(({ places }) => places).filter(({ part }) => part === named.part),
      );
      seat = this.#seatOf(runOf(call.conversation), turns[0]);
    } else {
      call.place ??= this.#replay.findExpected(
        call,
        this.#expected(({ places }) => places),
        this.#otherPrompts,
      );
      seat = call.place ? this.#seatFor(call.place) : this.#seatByWords(call);
      if (seat) call.conversation = keyOfPart(seat.play, seat.turn, call.place?.part);
    }
    return seat && this.#enter(seat, call);
  }

  expectedOutside(): RecordedOutside[] {
    return this.#expected(({ outside }) => outside);
  }

  /** Gives the function that is to be told when its response has ended. */
  takeOutside(request: RecordedOutside, start: number): (() => void) | undefined {
    const open = [...this.#expecting.values()].flat();
    const own = open.filter(({ turn }) => turn.outside.includes(request));
    const seat = own.find(({ taken }) => !taken.has(request)) ?? own[0] ?? open[0];
    if (!seat) return undefined;
    const span: WireSpan = { part: `host:${request.host}`, start };
    seat.taken.add(request);
    seat.spans.push(span);
    return () => {
      span.end = performance.now();
      this.#ledger.waited(seat.play, { start, end: span.end });
    };
  }

  /** Waits for the calls that an agent makes after its answer, so that they are counted. */
  async lateCalls(): Promise<void> {
    const seats = (): Seat[] =>
      [...this.#expecting.values()].flat().filter(({ holder }) => !holder);
    const deadline = performance.now() + LATE_MS.awaited;
    const isDue = (seat: Seat): boolean =>
      seat.spans.some(({ end }) => end === undefined) ||
      (performance.now() < deadline && this.#awaitsLateCall(seat));
    while (seats().some(isDue)) await sleep(5);
  }

  /** Gives the sums over all those turns. */
  timeParts(played: readonly PlayedTurns[]): TimeParts {
    const parts: TimeParts = {};
    for (const { play, turnsAt, turnsMs } of played) {
      for (const [number, at] of turnsAt.entries()) {
        const start = at - CLOCK_OFFSET_MS;
        const { spans = [], end = start + Number(turnsMs[number]) } =
          this.#seats.get(play)?.[number] ?? {};
        addTimeParts(parts, spans, start, end);
      }
    }
    return parts;
  }

  #enter(seat: Seat, call: Call): (served: Served) => void {
    const { place, receivedAt: start } = call;
    const { request } = call.cue?.read ?? call;
    const { turn } = seat;
    call.role = roleOf(request, place, turn.answer === undefined);
    const span: WireSpan = {
      part: modelPart(request, call.role),
      start,
      thread: place?.part ?? -1,
    };
    seat.spans.push(span);
    seat.calls++;
    if (place) seat.taken.add(place);
    else seat.unmatchedCalls++;
    if (place && isMain(place)) {
      this.#hasAsked(seat);
      this.#sendsHistory ||=
        turn.number > 0 && request.messages.filter(({ role }) => role === "user").length > 1;
    }
    call.delayKey = `${turn.conversation} ${turn.number} ${place?.part} ${place?.at ?? request.messages.length}`;
    return ({ usage, tools }) => {
      Object.assign(span, { end: performance.now(), tools });
      seat.answered ||= place === turn.answeredAt && usage.input !== null;
    };
  }

  #seatOf(play: string, turn: Turn): Seat {
    const seats = this.#seats.get(play) ?? [];
    this.#seats.set(play, seats);
    seats[turn.number] ??= {
      play,
      turn,
      taken: new Set(),
      spans: [],
      calls: 0,
      unmatchedCalls: 0,
      answered: false,
    };
    return seats[turn.number] as Seat;
  }

  /** What the turns under way have yet to ask for comes first. The rest may be asked again. */
  #expected<Item extends Place | RecordedOutside>(
    itemsOf: (turn: Turn) => readonly Item[],
  ): Item[] {
    const [wanted, others]: [Item[], Item[]] = [[], []];
    for (const [turn, seats] of this.#expecting) {
      for (const item of itemsOf(turn))
        (seats.some(({ taken }) => !taken.has(item)) ? wanted : others).push(item);
    }
    return [...wanted, ...others];
  }

  #seatFor(place: Place): Seat | undefined {
    const seats = this.#expecting.get(place.turn) ?? [];
    const wanting = seats.filter(({ taken }) => !taken.has(place));
    const isIdle = ({ spans }: Seat): boolean =>
      !spans.some(({ thread, end }) => thread === place.part && end === undefined);
    return wanting.find(isIdle) ?? wanting[0] ?? seats.at(-1);
  }

  /** A call with no place belongs to the turn whose words it holds last, and to the play of it that has had the fewest. */
  #seatByWords(call: Call): Seat | undefined {
    const { messages } = this.#replay.askedIn(call);
    const questions = messages.filter(({ role }) => role === "user").slice(-2);
    const letters = lettersOf(questions.map(({ text }) => text).join(" "));
    const ranked = [...this.#expecting].map(([turn, seats]) => {
      const words = lettersOf(usersWords(turn));
      const at = letters.lastIndexOf(words);
      return { seats, end: at < 0 ? 0 : at + words.length, length: words.length };
    });
    const [best] = ranked.sort((a, b) => b.end - a.end || b.length - a.length);
    const seats = best?.end ? best.seats : ranked.flatMap((one) => one.seats);
    // A tool's result continues a play that has begun.
    const begun = messages.at(-1)?.role === "tool" ? seats.filter(({ calls }) => calls > 0) : [];
    return (begun.length > 0 ? begun : seats).toSorted(
      (a, b) => a.unmatchedCalls - b.unmatchedCalls,
    )[0];
  }

  #answerBefore({ conversation, number }: Turn): string | undefined {
    return this.#replay.turnsOf(conversation)[number - 1]?.answer;
  }

  #hasAsked(seat: Seat): void {
    this.#unasked.delete(seat);
    seat.asked?.resolve();
  }

  #awaitsLateCall({ turn, taken, spans, answered }: Seat): boolean {
    const isLate = (place: Place): boolean =>
      Boolean(place.call?.late) || Number(place.call?.atMs) > Number(turn.answeredAt?.call?.atMs);
    return (
      answered &&
      (spans.some(({ end }) => end === undefined) ||
        turn.places.some((place) => !taken.has(place) && isLate(place)))
    );
  }

  #dismiss(seat: Seat): void {
    const others = this.#expecting.get(seat.turn)?.filter((one) => one !== seat) ?? [];
    if (others.length > 0) this.#expecting.set(seat.turn, others);
    else this.#expecting.delete(seat.turn);
  }
}
