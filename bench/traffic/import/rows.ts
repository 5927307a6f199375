// Plain data that holds a conversation in pieces: a row for each message, or a snapshot after each turn.
import { hash } from "node:crypto";
import { Unusable } from "../messages.ts";
import type { Fields } from "../response.ts";
import type { Transcript } from "./transcript.ts";

const COLUMNS = {
  session: /^(session|thread|conversation|chat)(id)?$/,
  role: /^(role|speaker|sender|author)$/,
  content: /^(content|text|message)$/,
  time: /^(time(stamp)?|createdat|sentat)$/,
};

interface Held {
  readonly place: string;
  /** Each holds rows that followed each other, as JSON in UTF-8, which takes the least memory. */
  readonly packed: Buffer[];
}

/** Which of `COLUMNS` a header's cell or a field's name stands for. */
export function columnOf(name: string): string | undefined {
  const plain = name.toLowerCase().replace(/[^a-z]/g, "");
  return Object.entries(COLUMNS).find(([, pattern]) => pattern.test(plain))?.[0];
}

function columnsIn(record: Fields): Fields {
  const plain = Object.entries(record).filter(([, value]) => typeof value !== "object");
  return Object.fromEntries(plain.reverse().map(([name, value]) => [columnOf(name), value]));
}

export function isRow(record: Fields): boolean {
  const { role, content } = columnsIn(record);
  return "role" in record || (role !== undefined && content !== undefined);
}

/** Hands each conversation on once it is whole. */
export class Pieces {
  readonly #take: (transcript: Transcript, place: string) => void;
  readonly #doubt: (reason: string, place: string) => void;
  readonly #rows = new Map<string | undefined, Held>();
  #latest: { held: Held; messages: Fields[] } | undefined;
  /** The latest snapshot of each thread, as JSON, which takes the least memory. */
  readonly #snapshots = new Map<
    string | undefined,
    { place: string; json: string; length: number; digest: string }
  >();

  constructor(
    take: (transcript: Transcript, place: string) => void,
    doubt: (reason: string, place: string) => void,
  ) {
    this.#take = take;
    this.#doubt = doubt;
  }

  addRow(record: Fields, place: string): void {
    const { session, role, content, time } = columnsIn(record);
    if (session === "") throw new Unusable("a row with no session");
    const name = session?.toString();
    const held = this.#rows.get(name) ?? { place, packed: [] };
    this.#rows.set(name, held);
    const message = {
      ...record,
      role: record.role ?? role,
      content: record.content ?? content,
      time,
    };
    if (this.#latest?.held !== held) this.#pack();
    this.#latest ??= { held, messages: [] };
    this.#latest.messages.push(message);
  }

  #pack(): void {
    this.#latest?.held.packed.push(Buffer.from(JSON.stringify(this.#latest.messages)));
    this.#latest = undefined;
  }

  /** Rows with no session make one conversation until their list or their file ends. */
  endRows(all = false): void {
    this.#pack();
    for (const name of all ? [...this.#rows.keys()] : [undefined]) {
      const { packed, place = "" } = this.#rows.get(name) ?? {};
      this.#rows.delete(name);
      if (!packed) continue;
      const rows = packed.flatMap((one) => JSON.parse(String(one)));
      const ordered = inOrder(rows);
      if (!ordered)
        this.#doubt(
          "rows with a time that cannot be read, so they stay in the file's order",
          place,
        );
      this.#take({ messages: ordered ?? rows }, place);
    }
  }

  /** One that repeats all of an earlier one and goes on takes its place. Without a thread's id, it must follow it directly. */
  addTranscript(transcript: Transcript & Fields, place: string): void {
    const name = columnsIn(transcript).session?.toString();
    const { messages } = transcript;
    const digestOf = (some: readonly unknown[]): string =>
      hash("sha1", JSON.stringify(some), "base64");
    const held = this.#snapshots.get(name);
    if (held) {
      const isNamed = name !== undefined;
      const grows =
        messages.length + Number(isNamed) > held.length &&
        digestOf(messages.slice(0, held.length)) === held.digest;
      const isEarlier =
        isNamed &&
        !grows &&
        digestOf(JSON.parse(held.json).messages.slice(0, messages.length)) === digestOf(messages);
      if (isEarlier) return;
      if (!grows) this.#take(JSON.parse(held.json), held.place);
    }
    this.#snapshots.set(name, {
      place,
      json: JSON.stringify(transcript),
      length: messages.length,
      digest: digestOf(messages),
    });
  }

  end(): void {
    this.endRows(true);
    for (const { json, place } of this.#snapshots.values()) this.#take(JSON.parse(json), place);
    this.#snapshots.clear();
  }
}

const USER = /^(user|human|customer)$/i;
const LOCAL_DATE = /^(\d\d?)[./-](\d\d?)[./-](\d{2,4}),?/;

function timesOf(messages: readonly Fields[]): number[] {
  const readings = ["$1/$2/$3", "$2/$1/$3"].map((order) =>
    messages.map(({ time }) => {
      const text = String(time ?? "");
      return /^\d{1,4}[./-]\d\d?[./-]\d/.test(text)
        ? Date.parse(text.replace(LOCAL_DATE, order))
        : Number(text || Number.NaN);
    }),
  );
  // 01/02 could be either of two days, and the reading in which the conversation is shorter stands.
  const [one = 0, other = 0] = readings.map((times) =>
    Math.abs(Number(times[0]) - Number(times.at(-1))),
  );
  return readings[Number(other < one || Boolean(readings[0]?.some(Number.isNaN)))] as number[];
}

/** Undefined if a time cannot be read. */
function inOrder(messages: Fields[]): Fields[] | undefined {
  if (messages.every(({ time }) => !time)) return messages;
  const times = timesOf(messages);
  if (times.some(Number.isNaN)) return undefined;
  const pairs = messages.map((message, at) => ({ message, time: Number(times[at]) }));
  // Rows of one moment keep their order, also where the newest stand first.
  const [opens, closes] = [0, -1].map((at) => USER.test(String(messages.at(at)?.role)));
  const isReversed = Number(times[0]) > Number(times.at(-1)) && (closes || !opens);
  const listed = isReversed ? pairs.reverse() : pairs;
  return listed.sort((a, b) => a.time - b.time).map(({ message }) => message);
}
