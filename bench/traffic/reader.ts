// Puts the lines of a recording together again.
import { InputError } from "../../shared/input-error.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type {
  Addition,
  Conversation,
  RecordedCall,
  RecordedMessage,
  RecordedOutside,
  RecordedReply,
  ReplyMessage,
  Setup,
  ToolSchema,
  UsersTurn,
} from "./conversation.ts";
import {
  type Line,
  NativeSchema,
  type RawResponse,
  type StoredMessage,
  type StoredReply,
} from "./format.ts";
import { additionsOfTask } from "./format-1.ts";
import { type PackedText, PackedWrite, packedMessage, TextPacker, unpack } from "./packed.ts";

export interface RecordedRun {
  readonly id: string;
  /** The job number, which chose the motion and the cast. */
  readonly number: number;
  /** The name of the workload file that it ran. Without one, it is a debate. */
  readonly workload?: string;
}

interface GrowingThread {
  readonly setup: Setup;
  readonly messages: RecordedMessage[];
  readonly calls: Map<number, RecordedCall>;
  readonly callIds: Set<string>;
  /** That of its latest call. */
  turn: number;
}

interface Growing {
  readonly threads: GrowingThread[];
  readonly turns: UsersTurn[];
  readonly outside: RecordedOutside[];
}

const UNNUMBERED = -1;

export class Reader {
  readonly outside: RecordedOutside[] = [];
  readonly variables: string[] = [];
  readonly runs: RecordedRun[] = [];
  readonly replies = new Map<string, (RawResponse | RecordedReply)[]>();
  readonly #conversations = new Map<number | string, Growing>();
  readonly #threads = new Map<number, GrowingThread>();
  readonly #packer = new TextPacker();
  readonly #texts: PackedText[] = [];
  readonly #tools: ToolSchema[] = [];
  readonly #setups: Setup[] = [];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** One that a crash cut off before its first turn or call is left out. */
  get conversations(): Conversation[] {
    return [...this.#conversations.values()]
      .filter(({ threads, turns }) => threads.length + turns.length > 0)
      .map(({ threads, ...rest }, number) => ({
        ...rest,
        number,
        threads: threads.map(({ setup, messages, calls }) => ({ setup, messages, calls })),
      }));
  }

  read(line: Line): void {
    switch (line.type) {
      case "text":
        this.#texts[line.id] = this.#packer.pack(line.text);
        return;
      case "tool": {
        const { id, name, description, parameters } = line;
        this.#tools[id] = { name, description, parameters };
        return;
      }
      case "setup": {
        const tools = line.tools.map((id) => this.#lookUp(this.#tools, id));
        this.#setups[line.id] = { system: this.#text(line.system), tools, format: line.format };
        return;
      }
      case "messages":
        return void this.#add(line.conversation, this.#addition(line), line.thread);
      case "turn": {
        const messages = line.messages.map((message) => this.#message(message));
        const answer = line.answer === undefined ? undefined : this.#text(line.answer);
        return void this.#named(line.conversation).turns.push({
          messages,
          answer,
          shown: line.shown,
        });
      }
      case "moved":
        return void this.#move(line);
      case "outside": {
        const { type: _type, conversation, writes: stored, ...rest } = line;
        const writes = stored.map(
          ({ atMs, text }) => new PackedWrite(atMs, this.#lookUp(this.#texts, text)),
        );
        const request = { ...rest, writes };
        if (conversation !== undefined) this.#named(conversation).outside.push(request);
        return void this.outside.push(request);
      }
      case "variable":
        return void this.variables.push(line.name);
      case "reply":
      case "streamed": {
        const key = `${line.conversation} ${line.call}`;
        const attempt = line.type === "reply" ? line : this.#reply(line.reply);
        return void this.replies.set(key, [...(this.replies.get(key) ?? []), attempt]);
      }
      case "run": {
        const { id, number, workload, task } = line;
        if (!task) return void this.runs.push({ id, number, workload });
        for (const addition of additionsOfTask(id, task, this.replies)) this.#add(id, addition);
      }
    }
  }

  #named(name: number | string): Growing {
    const conversation = this.#conversations.get(name) ?? { threads: [], turns: [], outside: [] };
    this.#conversations.set(name, conversation);
    return conversation;
  }

  #move({ conversation, into, turn }: Line & { type: "moved" }): void {
    const { threads } = this.#named(conversation);
    this.#conversations.delete(conversation);
    this.#named(into).threads.push(...threads);
    for (const { calls } of threads) {
      for (const [at, call] of calls) calls.set(at, { ...call, turn });
    }
  }

  #add(name: number | string, { messages, call, setup }: Addition, thread?: number): void {
    const { threads } = this.#named(name);
    let to = thread === undefined ? threads[0] : this.#threads.get(thread);
    if (!to) {
      const first = call?.setup ?? setup ?? { system: "", tools: [] };
      to = { setup: first, messages: [], calls: new Map(), callIds: new Set(), turn: -1 };
      threads.push(to);
      if (thread !== undefined) this.#threads.set(thread, to);
    }
    for (const message of messages) {
      to.messages.push(message.role === "assistant" ? withOwnIds(message, to.callIds) : message);
    }
    if (!call) return;
    const message = withOwnIds(call.reply.message, to.callIds);
    const begins = to.turn < 0 || to.messages.at(-1)?.role === "user";
    to.turn = call.turn === UNNUMBERED ? to.turn + Number(begins) : call.turn;
    to.calls.set(to.messages.length, { ...call, turn: to.turn, reply: { ...call.reply, message } });
    to.messages.push(message);
  }

  #addition({ messages, call, setup }: Line & { type: "messages" }): Addition {
    return {
      messages: messages.map((message) => this.#message(message)),
      setup: setup === undefined ? undefined : this.#lookUp(this.#setups, setup),
      call: call && {
        ...call,
        turn: call.turn ?? UNNUMBERED,
        setup: this.#lookUp(this.#setups, call.setup),
        sent: call.sent?.map((one) => ("role" in one ? this.#message(one) : one)),
        reply: this.#reply(call.reply),
      },
    };
  }

  #reply({ message, reasoning, native, ...rest }: StoredReply): RecordedReply {
    return {
      ...rest,
      message: this.#message(message) as ReplyMessage,
      native:
        native === undefined
          ? undefined
          : NativeSchema.safeParse(parseJson(this.#text(native))).data,
      reasoning: reasoning === undefined ? undefined : this.#text(reasoning),
    };
  }

  #message(message: StoredMessage): RecordedMessage {
    const text = this.#lookUp(this.#texts, message.text);
    if (message.role !== "assistant") return packedMessage(message.role, text);
    const toolCalls = message.toolCalls.map((call) => {
      return { ...call, arguments: this.#text(call.arguments) };
    });
    return packedMessage(message.role, text, toolCalls);
  }

  #text(id: number): string {
    return unpack(this.#lookUp(this.#texts, id));
  }

  #lookUp<T>(table: readonly T[], id: number): T {
    const found = table[id];
    if (found !== undefined) return found;
    throw new InputError(
      `the recording ${this.#path} uses the id ${id}, whose line is missing. Restore that line, or import again.`,
    );
  }
}

/** Some servers repeat the ids of tool calls or send none, and frameworks match results by them. */
function withOwnIds(message: ReplyMessage, taken: Set<string>): ReplyMessage {
  const toolCalls = message.toolCalls.map((call) => {
    let { id } = call;
    for (let serial = taken.size; !id || taken.has(id); serial++) {
      id = `${call.id || "call"}_${serial}`;
    }
    taken.add(id);
    return { ...call, id };
  });
  const changed = toolCalls.some(({ id }, at) => id !== message.toolCalls[at]?.id);
  return changed ? { role: "assistant", text: message.text, toolCalls } : message;
}
