// Reads a recording of either format, a line at a time.
import { basename } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { readLines } from "../core/json-lines.ts";
import { notify } from "../core/terminal.ts";
import type {
  Addition,
  Conversation,
  RecordedCall,
  RecordedMessage,
  RecordedReply,
  ReplyMessage,
  Setup,
  ToolSchema,
} from "./conversation.ts";
import {
  HeaderSchema,
  type Line,
  LineSchema,
  MAX_RECORDING_BYTES,
  type RawResponse,
  RECORDING_FORMAT,
  type StoredMessage,
  type StoredReply,
} from "./format.ts";
import { additionsOfTask } from "./format-1.ts";
import { type PackedText, packedMessage, TextPacker, unpack } from "./packed.ts";

interface RecordingFile {
  readonly path: string;
  /** The file, without its folder. */
  readonly name: string;
  readonly model: string;
  /** Whether most of its replies were streamed. */
  readonly stream: boolean;
}

/** `import` and `gateway --record` write this kind. Any client can play it. */
export interface ConversationRecording extends RecordingFile {
  readonly holds: "conversations";
  readonly conversations: readonly Conversation[];
  /** Whether any reply has a recorded pace. */
  readonly paced: boolean;
  readonly credit?: string;
  readonly command?: string;
}

/** `run --live --record` writes this kind. Only the workload that made it can play it. */
export interface RunRecording extends RecordingFile {
  readonly holds: "runs";
  readonly api?: "responses";
  readonly motions: readonly string[];
  readonly runs: readonly RecordedRun[];
  /** The attempts at each call, by the loop's key and the call's number. */
  readonly replies: ReadonlyMap<string, readonly (RawResponse | RecordedReply)[]>;
}

export interface RecordedRun {
  readonly id: string;
  /** The job number, which chose the motion and the cast. */
  readonly number: number;
  /** The name of the workload file that it ran. Without one, it is a debate. */
  readonly workload?: string;
}

export type Recording = ConversationRecording | RunRecording;

export function readRecording(path: string, tell: (notice: string) => void = notify): Recording {
  const { header, lines } = readLines(path, {
    what: "recording",
    format: RECORDING_FORMAT,
    maxBytes: MAX_RECORDING_BYTES,
    header: HeaderSchema,
    line: LineSchema,
    remedy: "Name a recording that loop-bench wrote. loop-bench import makes one from other files.",
    tell,
  });
  const reader = new Reader(path);
  for (const line of lines) reader.read(line);
  const { runs, replies } = reader;
  const file = { path, name: basename(path), model: header.model ?? "recorded" };
  if (runs.length > 0) {
    const { stream = false, motions = [], api } = header;
    return { ...file, holds: "runs", stream, motions, api, runs, replies };
  }
  const conversations = [...reader.conversations.values()].map(({ callIds: _ids, ...rest }) => {
    return rest;
  });
  if (conversations.length === 0) {
    throw new InputError(
      `the recording ${path} holds no conversation and no finished run. Record again.`,
    );
  }
  const calls = conversations.flatMap((one) => [...one.calls.values()]);
  return {
    ...file,
    holds: "conversations",
    conversations,
    model: calls.find(({ model }) => model)?.model ?? file.model,
    stream: 2 * calls.filter(({ reply }) => reply.stream).length > calls.length,
    paced: calls.some(({ reply }) => reply.pace),
    credit: header.credit,
    command: header.command,
  };
}

export function holdsDebates(recording: Recording): boolean {
  return recording.holds === "runs" && recording.runs.every(({ workload }) => !workload);
}

interface Growing {
  readonly setup: Setup;
  readonly messages: RecordedMessage[];
  readonly calls: Map<number, RecordedCall>;
  readonly callIds: Set<string>;
}

class Reader {
  readonly conversations = new Map<number | string, Growing>();
  readonly runs: RecordedRun[] = [];
  readonly replies = new Map<string, (RawResponse | RecordedReply)[]>();
  readonly #packer = new TextPacker();
  readonly #texts: PackedText[] = [];
  readonly #tools: ToolSchema[] = [];
  readonly #setups: Setup[] = [];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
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
        this.#setups[line.id] = { system: this.#text(line.system), tools };
        return;
      }
      case "messages":
        return void this.#add(line.conversation, this.#addition(line));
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

  #add(name: number | string, { messages, call, setup }: Addition): void {
    const to: Growing = this.conversations.get(name) ?? {
      setup: call?.setup ?? setup ?? { system: "", tools: [] },
      messages: [],
      calls: new Map(),
      callIds: new Set(),
    };
    this.conversations.set(name, to);
    for (const message of messages) {
      to.messages.push(message.role === "assistant" ? withOwnIds(message, to.callIds) : message);
    }
    if (!call) return;
    const message = withOwnIds(call.reply.message, to.callIds);
    to.calls.set(to.messages.length, { ...call, reply: { ...call.reply, message } });
    to.messages.push(message);
  }

  #addition({ messages, call, setup }: Line & { type: "messages" }): Addition {
    return {
      messages: messages.map((message) => this.#message(message)),
      setup: setup === undefined ? undefined : this.#lookUp(this.#setups, setup),
      call: call && {
        setup: this.#lookUp(this.#setups, call.setup),
        model: call.model,
        sent: call.sent?.map((one) => ("role" in one ? this.#message(one) : one)),
        reply: this.#reply(call.reply),
      },
    };
  }

  #reply({ message, reasoning, cutOff, stream, chunks, pace, usage }: StoredReply): RecordedReply {
    return {
      cutOff,
      stream,
      chunks,
      pace,
      usage,
      message: this.#message(message) as ReplyMessage,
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
