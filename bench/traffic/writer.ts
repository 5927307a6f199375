import { hash } from "node:crypto";
import { LineAppender, startLines } from "../core/json-lines.ts";
import type {
  Addition,
  RecordedMessage,
  RecordedOutside,
  RecordedReply,
  Setup,
  UsersTurn,
} from "./conversation.ts";
import {
  type Header,
  type Line,
  RECORDING_FORMAT,
  type StoredMessage,
  type StoredReply,
} from "./format.ts";
import { withoutTokens } from "./secrets.ts";

/** What a recording of conversations holds. */
export interface RecordingSize {
  conversations: number;
  /** Only the turns with a reply are counted. */
  turns: number;
  calls: number;
  toolCalls: number;
  /** The providers' own sum. Null where none reported any. */
  inputTokens: number | null;
}

/** Where in a recording some messages belong. */
export interface Address {
  readonly conversation: number;
  readonly thread?: number;
}

/** Writes the header. A `RecordingWriter`, perhaps in another process, adds the rest. */
export function startRecording(
  path: string,
  about: Omit<Header, "format" | "kind" | "date">,
): void {
  const date = new Date().toISOString();
  startLines(path, "recording", { format: RECORDING_FORMAT, kind: "recording", date, ...about });
}

/** Writes each text, tool and setup the first time that it is used, and its id from then on. */
export class RecordingWriter {
  readonly totals: RecordingSize = {
    conversations: 0,
    turns: 0,
    calls: 0,
    toolCalls: 0,
    inputTokens: null,
  };
  readonly #file: LineAppender;
  /** The ids are keyed by a digest of their content, so that no text stays in memory. */
  readonly #ids = new Map<string, number>();
  readonly #toolIds = new WeakMap<Setup["tools"], number[]>();
  /** How many turns each conversation has so far. */
  readonly #turns: number[] = [];
  #latest: { system: string; id: number } | undefined;
  #lines: object[] = [];

  readonly #clean: (text: string) => string;

  /** Each text passes through `clean` before it is stored. */
  constructor(path: string, clean = withoutTokens) {
    this.#clean = clean;
    this.#file = new LineAppender(path);
  }

  /** Gives the number of a new conversation. */
  begin(): number {
    this.totals.conversations++;
    return this.#turns.push(0) - 1;
  }

  add(additions: readonly Addition[], { conversation, thread }: Address): void {
    const { totals } = this;
    for (const { messages, call, setup } of additions) {
      this.#push({
        type: "messages",
        conversation,
        thread,
        messages: messages.map((message) => this.#message(message)),
        setup: setup && this.#setup(setup),
        call: call && {
          ...call,
          setup: this.#setup(call.setup),
          sent: call.sent?.map((one) => ("role" in one ? this.#message(one) : [one[0], one[1]])),
          reply: this.#reply(call.reply),
        },
      });
      if (!call) continue;
      const { message, usage } = call.reply;
      this.#reach(conversation, call.turn);
      totals.calls++;
      totals.toolCalls += message.toolCalls.length;
      if (usage?.input != null) totals.inputTokens = (totals.inputTokens ?? 0) + usage.input;
    }
    this.#flush();
  }

  /** Makes a conversation of one turn a part of a turn of another. */
  move(conversation: number, into: number, turn: number): void {
    this.totals.conversations--;
    this.totals.turns--;
    this.#reach(into, turn);
    this.addLine({ type: "moved", conversation, into, turn });
  }

  /** Adds all turns of a conversation. */
  addTurns(turns: readonly UsersTurn[], conversation: number): void {
    for (const [number, { messages, answer, shown }] of turns.entries()) {
      this.#push({
        type: "turn",
        conversation,
        messages: messages.map((message) => this.#message(message)),
        answer: answer === undefined ? undefined : this.#text(answer),
        shown,
      });
      if (answer !== undefined) this.#reach(conversation, number);
    }
    this.#flush();
  }

  addOutside(request: RecordedOutside, conversation?: number): void {
    const writes = request.writes.map(({ atMs, text }) => ({ atMs, text: this.#text(text) }));
    this.addLine({ type: "outside", conversation, ...request, writes });
  }

  addLine(line: Line): void {
    this.#push(line);
    this.#flush();
  }

  /** Adds a streamed reply of a run, without the framing of its chunks. */
  addStreamed(conversation: string, call: number, reply: RecordedReply): void {
    this.#push({ type: "streamed", conversation, call, reply: this.#reply(reply) });
    this.#flush();
  }

  /** Gives undefined if no write has failed. Lines that still wait are tried once more first. */
  failure(): LineAppender["failure"] {
    this.#flush();
    return this.#file.failure;
  }

  #reach(conversation: number, turn: number): void {
    const known = this.#turns[conversation] ?? 0;
    this.#turns[conversation] = Math.max(known, turn + 1);
    this.totals.turns += Math.max(0, turn + 1 - known);
  }

  #push(line: Line): void {
    this.#lines.push(line);
  }

  #flush(): void {
    this.#file.append(this.#lines);
    this.#lines = [];
  }

  #reply({ message, reasoning, native, ...rest }: RecordedReply): StoredReply {
    return {
      message: this.#message(message) as StoredReply["message"],
      reasoning: reasoning ? this.#text(reasoning) : undefined,
      native: native && this.#text(JSON.stringify(native)),
      ...rest,
    };
  }

  #message(message: RecordedMessage): StoredMessage {
    const text = this.#text(message.text);
    if (message.role !== "assistant") return { role: message.role, text };
    const toolCalls = message.toolCalls.map(({ id, name, arguments: args }) => {
      return { id, name, arguments: this.#text(args) };
    });
    return { role: message.role, text, toolCalls };
  }

  #setup({ system, tools, format }: Setup): number {
    if (this.#latest?.system !== system) this.#latest = { system, id: this.#text(system) };
    const ids =
      this.#toolIds.get(tools) ??
      tools.map((tool) => this.#once("tool", JSON.parse(JSON.stringify(tool), this.#cleanStrings)));
    this.#toolIds.set(tools, ids);
    return this.#once("setup", { system: this.#latest.id, tools: ids, format });
  }

  readonly #cleanStrings = (_name: string, value: unknown): unknown =>
    typeof value === "string" ? this.#clean(value) : value;

  #text(text: string): number {
    return this.#once("text", { text: this.#clean(text) });
  }

  #once(type: "text" | "tool" | "setup", fields: object): number {
    const digest = hash("sha1", JSON.stringify(fields), "base64");
    const known = this.#ids.get(digest);
    if (known !== undefined) return known;
    const id = this.#ids.size;
    this.#ids.set(digest, id);
    this.#lines.push({ type, id, ...fields });
    return id;
  }
}
