// Tells what each record of a file is by its content, and hands it to the reader of that form.
import { InputError } from "../../../shared/input-error.ts";
import { clip, isRecord } from "../../../shared/text/strings.ts";
import type { Addition, ToolSchema } from "../conversation.ts";
import { type Exchange, Joiner } from "../joiner.ts";
import { readMessages, type Skip, Unusable } from "../messages.ts";
import { Skipped } from "../skipped.ts";
import type { Address, RecordingWriter } from "../writer.ts";
import { type FileRecord, FORMS, recordsIn } from "./records.ts";
import { Traces } from "./traces.ts";
import { additionsOf, type Transcript } from "./transcript.ts";

/** Reads a record that has a `request` and a `response`, or throws `Unusable`. */
export type PairReader = (pair: Record<string, unknown>, skip: Skip) => Exchange;

interface Settings {
  readonly tools: readonly ToolSchema[];
  readonly limit: number;
  readonly readPair: PairReader;
  readonly takesUnanswered?: boolean;
}

const TRACE_FIELDS = ["resourceSpans", "resource_spans", "batches", "trace"];

export class Importer {
  readonly skipped = new Skipped();
  /** The tools that were called, and that neither the files nor `--tools` describe. */
  readonly undescribedTools = new Set<string>();
  /** Any text that is not JSON is read as prompts, so the user is told which files were. */
  readonly promptFiles = new Set<string>();
  readonly #writer: RecordingWriter;
  readonly #tools: readonly ToolSchema[];
  readonly #limit: number;
  readonly #readPair: PairReader;
  readonly #takesUnanswered: boolean;
  readonly #traces = new Traces();
  readonly #joiner = new Joiner({
    begin: () => this.#begin(),
    add: (additions, address) => this.#add(additions, address),
    move: (from, into, turn) =>
      Math.max(from, into) < this.#limit && this.#writer.move(from, into, turn),
  });
  #begun = 0;
  #place = "";
  /** Records that are single messages make one transcript together. */
  #messages: unknown[] = [];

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
    for (const record of recordsIn(path)) {
      this.#place = `${record.place} of ${path}`;
      if (isRecord(record.value) && record.value.kind === "recording") {
        throw new InputError(
          `${path} is a recording already. Play it with: loop-bench run --recording ${path}`,
        );
      }
      if (record.kind === "prompt") this.promptFiles.add(path);
      if (Array.isArray(record.value) && record.value.length === 0) this.#endMessages();
      else if (this.#attempt(() => this.#take(record)) ?? true) known = true;
      else {
        firstUnknown ??= `${record.place} ${describe(record.value)}`;
        this.#skip("a record of no known form");
      }
    }
    this.#endMessages();
    if (known) return;
    throw new InputError(
      `${path} holds nothing that can be imported: ${firstUnknown ?? "its list is empty"}. ${FORMS}`,
    );
  }

  /** Called after the last file. Throws an `InputError` if no conversation was taken. */
  end(): void {
    const skip = (reason: string, place: string): void => this.skipped.add(reason, place);
    for (const exchange of this.#traces.exchanges(skip)) this.#join(exchange);
    if (this.#begun > 0) return;
    const skipped = this.skipped.lines();
    throw new InputError(
      skipped.length > 0
        ? `no conversation could be imported. All was skipped:\n${skipped.join("\n")}`
        : `none of the ${this.#traces.spans} spans is a model call with gen_ai.* or OpenInference attributes. Instrument the model's client, and export again.`,
    );
  }

  /** False for a record of no known form. */
  #take({ kind, value }: FileRecord): boolean {
    if (isRecord(value) && kind === "json" && "role" in value)
      return this.#messages.push(value) > 0;
    this.#endMessages();
    if (kind === "span") this.#traces.add(value, this.#place);
    else if (typeof value === "string") this.#prompt(value);
    else if (Array.isArray(value) && value.every(isRecord)) this.#transcript({ messages: value });
    else if (!isRecord(value)) return false;
    else if ("request" in value && "response" in value) {
      this.#join(this.#readPair(value, this.#skip));
    } else if (Array.isArray(value.messages ?? value.traj)) {
      this.#transcript({ ...value, messages: (value.messages ?? value.traj) as unknown[] });
    } else return TRACE_FIELDS.some((field) => field in value);
    return true;
  }

  #endMessages(): void {
    const messages = this.#messages;
    this.#messages = [];
    if (messages.length > 0) this.#attempt(() => this.#transcript({ messages }));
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

  #join(exchange: Exchange): void {
    const { setup } = exchange;
    this.#joiner.join({
      ...exchange,
      setup: setup.tools.length > 0 ? setup : { ...setup, tools: this.#tools },
    });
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
  const fields = clip(Object.keys(value).join(", "), 100) || "none";
  return `has no list of "messages", no "request" and "response", and no spans (its fields: ${fields})`;
}
