// What the server hands to a backend, and what it gets back.

import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { Reported } from "../traffic/response.ts";
import type { Place } from "../traffic/turns.ts";
import type { CacheModel } from "./cache/models.ts";
import type { Prompt, PromptReader } from "./prompt.ts";
import type { Protocol, ReadRequest } from "./protocols/protocol.ts";
import { type Cue, type Rehearsal, readAs } from "./rehearsal.ts";
import { type ChatRequest, jsonOf } from "./request.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** A request to any path. */
export interface Arrival {
  readonly body: Buffer;
  readonly protocol: Protocol;
  readonly receivedAt: number;
  /** It is set for a request that was meant for an outside host. */
  readonly url?: URL;
}

/**
 * A request to a model, known by its conversation, its call number and its attempt. Its body is read
 * only as far as someone asks, so that forwarding waits for no counting. A getter throws a `Refusal`
 * for a body that cannot be read that far.
 */
export class Call implements Arrival {
  readonly body: Buffer;
  readonly protocol: Protocol;
  readonly receivedAt: number;
  conversation: string;
  /** The id of the run that its header names, which its body may hold too. */
  run = "";
  /** Where it stands in the recording that is played. */
  place: Place | undefined;
  /** Whether a loop sent it, which plays the recording's own prompts. */
  isLoops = false;
  /** The part of the agent that sent it, where conversations are played. */
  role: string | undefined;
  /** Its number among the plays of its conversation. */
  play = 0;
  /** Chooses its delay, in place of its conversation and its number. */
  delayKey: string | undefined;
  number = 1;
  attempt = 1;
  /** It is set while a trial is rehearsed, and the backend may then keep its answer there. */
  rehearsal: Rehearsal | undefined;
  /** The rehearsed request that this one repeats. The call then has no body. */
  cue: Cue | undefined;
  /** Runs the work of counting, which a rehearsal puts off until the ledger is read. */
  later: (work: () => void) => void = atOnce;
  readonly #prompts: () => PromptReader;
  #json: unknown;
  #read: ReadRequest | undefined;
  #prompt: Prompt | undefined;

  constructor(arrival: Arrival, conversation: string, prompts: () => PromptReader) {
    this.body = arrival.body;
    this.protocol = arrival.protocol;
    this.receivedAt = arrival.receivedAt;
    this.conversation = conversation;
    this.#prompts = prompts;
  }

  get json(): unknown {
    this.#json ??= jsonOf(this.body);
    return this.#json;
  }

  get read(): ReadRequest {
    this.#read ??= this.cue ? readAs(this.run, this.cue) : this.protocol.readRequest(this.json);
    return this.#read;
  }

  get request(): ChatRequest {
    return this.read.request;
  }

  /** It is undefined where we cannot read the request. A provider may know better. */
  get readable(): ChatRequest | undefined {
    try {
      return this.request;
    } catch {
      return undefined;
    }
  }

  get showsReasoning(): boolean {
    return this.read.showsReasoning ?? false;
  }

  get prompt(): Prompt {
    this.#prompt ??= this.#prompts().read(this.request, this.protocol.vendor, this.protocol.path);
    return this.#prompt;
  }

  /** The prompt as a server with this cache would make it. */
  promptAt({ hidesSchema }: CacheModel): Prompt {
    if (!hidesSchema || !this.request.response_format) return this.prompt;
    const { response_format: _, ...request } = this.request;
    return this.#prompts().read(request, this.protocol.vendor, this.protocol.path);
  }

  get tokenizer(): Tokenizer {
    return this.#prompts().tokenizer;
  }
}

function atOnce(work: () => void): void {
  work();
}

export interface Served extends Reported {
  /** Why the call failed. It holds no key. */
  readonly failure?: string;
  /** How long after its planned time the reply left. Absent where no time was planned. */
  readonly latenessMs?: number;
  /** How long the reply was planned to take. */
  readonly plannedMs?: number;
  /** The reply was prepared in a rehearsal. */
  readonly rehearsed?: boolean;
  /** A recording of conversations was played, and the call had no place in it. */
  readonly unmatched?: boolean;
  /** The recording ends with a tool's result here, and the reply is ours. */
  readonly closes?: boolean;
  /** The reply is the recorded answer of a turn, and went out whole. */
  readonly endsTurn?: boolean;
  /** The tools that the reply asked for. */
  readonly tools?: readonly string[];
}

/** What answers behind the gateway. It may throw a `Refusal` before it starts to respond. */
export type Backend = (call: Call, response: ServerResponse) => Promise<Served>;

/** Is told of a response as it begins, and gives the function that gets each piece of it. */
export type Tap = (status: number, headers: IncomingHttpHeaders) => (chunk: Buffer) => void;

/** What answers a request that is no model call. It may throw a `Refusal` too. */
export type PassOn = (arrival: Arrival, response: ServerResponse, tap?: Tap) => Promise<Served>;

export const CLIENT_LEFT = "The client hung up before the response was complete.";
