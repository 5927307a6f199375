// Tells what each record of a file is by its content, and hands it to the reader of that form.
import { InputError } from "../../../shared/input-error.ts";
import { clip, isRecord } from "../../../shared/text/strings.ts";
import type { Addition, ToolSchema } from "../conversation.ts";
import { type Exchange, Joiner } from "../joiner.ts";
import { readMessages, type Skip, Unusable } from "../messages.ts";
import type { Fields } from "../response.ts";
import { Skipped } from "../skipped.ts";
import type { Address, RecordingWriter } from "../writer.ts";
import { Calls, UNRECONCILED } from "./calls.ts";
import { type FileRecord, FORMS } from "./forms.ts";
import { isLogRecord, isSpan, OtelReader } from "./otel.ts";
import { platformOf } from "./platforms.ts";
import { recordsIn } from "./records.ts";
import { isRow, Pieces } from "./rows.ts";
import { additionsOf, type Transcript } from "./transcript.ts";

/** Reads a record that has a `request` and a `response`, or throws `Unusable`. */
export type PairReader = (pair: Fields, skip: Skip, onMismatch?: () => void) => Exchange;

interface Settings {
  readonly tools: readonly ToolSchema[];
  readonly limit: number;
  readonly readPair: PairReader;
  readonly takesUnanswered?: boolean;
}

/** What is left of a document once its spans have been taken out. */
const ENVELOPE = /^(resource_?(spans|logs)|batches|trace|data|spans|runs|observations)$/i;

/** Forms of JSON that are known by a field, and are not read. */
const REFUSED: Readonly<Record<string, string>> = {
  log: 'a HAR file. Write each call as a line of JSON with its "request" and "response"',
  interactions:
    'a VCR cassette. Write each call as a line of JSON with its "request" and "response"',
  localEndpoint: "a Zipkin export. Export the spans as OTLP JSON",
  mapping: "an export of ChatGPT. Write each conversation as a list of messages",
  cells: "a Jupyter notebook. Export the traces that it made",
};

export class Importer {
  readonly skipped = new Skipped();
  /** What was taken, though it left a doubt. */
  readonly doubts = new Skipped();
  /** The tools that were called, and that neither the files nor `--tools` describe. */
  readonly undescribedTools = new Set<string>();
  readonly promptFiles = new Set<string>();
  readonly #writer: RecordingWriter;
  readonly #tools: readonly ToolSchema[];
  readonly #limit: number;
  readonly #readPair: PairReader;
  readonly #takesUnanswered: boolean;
  readonly #calls = new Calls(this.skipped, this.doubts);
  readonly #otel = new OtelReader();
  readonly #pieces = new Pieces(
    (transcript, place) => {
      const current = this.#place;
      this.#place = place;
      this.#attempt(() => this.#transcript(transcript));
      this.#place = current;
    },
    (reason, place) => this.doubts.add(reason, place),
  );
  readonly #joiner = new Joiner({
    begin: () => this.#begin(),
    add: (additions, address) => this.#add(additions, address),
    move: (from, into, turn) =>
      Math.max(from, into) < this.#limit && this.#writer.move(from, into, turn),
  });
  #begun = 0;
  #place = "";

  constructor(
    writer: RecordingWriter,
    { tools, limit, readPair, takesUnanswered = false }: Settings,
  ) {
    this.#takesUnanswered = takesUnanswered;
    this.#readPair = readPair;
    this.#writer = writer;
    this.#tools = tools;
    this.#limit = limit;
  }

  /** Throws an `InputError` for a file in which no record has a known form. */
  read(path: string): void {
    let known = false;
    let firstUnknown: string | undefined;
    for (const record of recordsIn(path, isItem)) {
      this.#place = `${record.place} of ${path}`;
      if (isRecord(record.value) && record.value.kind === "recording") {
        throw new InputError(
          `${path} is a recording already. Play it with: loop-bench run --recording ${path}`,
        );
      }
      if (record.kind === "prompt") this.promptFiles.add(path);
      if (Array.isArray(record.value) && record.value.length === 0) this.#pieces.endRows();
      else if (this.#attempt(() => this.#take(record)) ?? true) known = true;
      else {
        firstUnknown ??= `${record.place} ${describe(record.value)}`;
        this.#skip("a record of no known form");
      }
    }
    this.#pieces.end();
    if (known) return;
    throw new InputError(
      `${path} holds nothing that can be imported: ${firstUnknown ?? "its list is empty"}. ${FORMS}`,
    );
  }

  /** Called after the last file. Throws an `InputError` if no conversation was taken. */
  end(): void {
    for (const [logged, place] of this.#otel.waiting()) this.#calls.add(logged, place);
    this.#joinTurns();
    if (this.#begun > 0) return;
    const skipped = this.skipped.lines();
    throw new InputError(
      skipped.length > 0
        ? `no conversation could be imported. All was skipped:\n${skipped.join("\n")}`
        : `none of the ${this.#calls.spans} spans is a model call. Export whole traces, with the spans of the model's client.`,
    );
  }

  /** False for a record of no known form. */
  #take({ value }: FileRecord): boolean {
    const place = this.#place;
    if (typeof value === "string") this.#prompt(value);
    else if (Array.isArray(value) && value.every(isRecord))
      this.#pieces.addTranscript({ messages: value }, place);
    else if (!isRecord(value)) return false;
    else return this.#takeRecord(value, place);
    return true;
  }

  #takeRecord(value: Fields, place: string): boolean {
    const messages = value.messages ?? value.traj;
    const platform = platformOf(value);
    if (platform) this.#calls.add(platform(value), place);
    else if ("request" in value && "response" in value) {
      const flag = (): void => this.doubts.add(UNRECONCILED, place);
      this.#joiner.join(this.#withTools(this.#readPair(value, this.#skip, flag)));
    } else if (Array.isArray(messages)) {
      const { traj: _same, ...rest } = value;
      this.#pieces.addTranscript({ ...rest, messages }, place);
    } else if (isRow(value)) this.#pieces.addRow(value, place);
    else if (isLogRecord(value)) this.#otel.logRecord(value);
    else if (isSpan(value)) {
      const logged = this.#otel.span(value, place);
      if (logged) this.#calls.add(logged, place);
    } else
      return Object.entries(value).some(
        ([name, inner]) => ENVELOPE.test(name) && isEmptied(name, inner),
      );
    return true;
  }

  /** A conversation keeps the user's own words only if each of its turns has them. */
  #joinTurns(): void {
    const said = new Map<number, (string | undefined)[]>();
    for (const { exchanges, session, words } of this.#calls.turns()) {
      const { conversation, number } = this.#joiner.joinTurn(
        exchanges.map((one) => this.#withTools(one)),
        session,
      );
      const turns = said.get(conversation) ?? [];
      turns[number] ??= words;
      said.set(conversation, turns);
    }
    for (const [conversation, turns] of said) {
      if (conversation >= this.#limit || turns.includes(undefined)) continue;
      this.#writer.addTurns(
        turns.map((text = "") => ({ messages: [{ role: "user", text }] })),
        conversation,
      );
    }
  }

  #prompt(text: string): void {
    if (!text.trim()) throw new Unusable("an empty prompt");
    this.#add([{ messages: [{ role: "user", text }], setup: { system: "", tools: this.#tools } }]);
  }

  #transcript(transcript: Transcript): void {
    // What a conversation past the limit lacks is of no interest.
    const skip = this.#begun < this.#limit ? this.#skip : () => {};
    const { messages } = readMessages(this.#takesUnanswered ? transcript.messages : []);
    if (messages.length > 0 && messages.every(({ role }) => role === "user")) {
      const conversation = this.#begin();
      if (conversation < this.#limit)
        this.#writer.addTurns(
          messages.map((one) => ({ messages: [one] })),
          conversation,
        );
    } else this.#add(additionsOf(transcript, this.#tools, skip));
  }

  #withTools(exchange: Exchange): Exchange {
    const { setup } = exchange;
    return setup.tools.length > 0
      ? exchange
      : { ...exchange, setup: { ...setup, tools: this.#tools } };
  }

  #begin(): number {
    if (this.#begun++ < this.#limit) return this.#writer.begin();
    this.skipped.add("a conversation past --limit");
    return this.#begun - 1;
  }

  #add(additions: readonly Addition[], address: Address = { conversation: this.#begin() }): void {
    if (address.conversation >= this.#limit) return;
    for (const { setup, reply } of additions.flatMap(({ call }) => call ?? [])) {
      for (const { name } of reply.message.toolCalls) {
        if (!setup.tools.some((tool) => tool.name === name)) this.undescribedTools.add(name);
      }
    }
    this.#writer.add(additions, address);
  }

  readonly #skip = (reason: string): void => this.skipped.add(reason, this.#place);

  /** Gives undefined where the record was skipped. */
  #attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      this.#skip(error.message);
      return undefined;
    }
  }
}

function describe(value: unknown): string {
  if (!isRecord(value)) return `is ${clip(JSON.stringify(value), 40)}`;
  const known = Object.keys(REFUSED).find((name) => typeof value[name] === "object");
  if (known) return `is ${REFUSED[known]}`;
  const fields = clip(Object.keys(value).join(", "), 100) || "none";
  return `has no list of "messages", no "request" and "response", and no spans (its fields: ${fields})`;
}

function isItem(value: unknown): boolean {
  return isRecord(value) && (Boolean(platformOf(value)) || isSpan(value));
}

/** A list of this name that still has items holds something else than spans. */
function isEmptied(name: string, inner: unknown): boolean {
  return (
    /^(resource|batches|trace)/.test(name) ||
    (Array.isArray(inner) && inner.every((one) => isRecord(one) && "spans" in one))
  );
}
