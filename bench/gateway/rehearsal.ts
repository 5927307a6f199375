// The traffic of a benchmark is the same on every play, but for the id of each run. So a request is
// answered in full only once. When its bytes come again, they are compared and not read.
// Calls of a workload file's script, of a live model, of a client that refers to stored responses and of the trial
// that looks for cache misses are answered in full. A prepared reply reports the usage of its rehearsal, which the
// results never count. On `hosted`, its delay follows the cache hit of its rehearsal too.
import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import type { Usage } from "../../shared/agent/usage.ts";
import type { RecordedReply } from "../traffic/conversation.ts";
import type { Place } from "../traffic/turns.ts";
import type { Prompt, Signature } from "./prompt.ts";
import type { Completion, Protocol, ReadRequest } from "./protocols/protocol.ts";
import type { ChatMessage } from "./request.ts";

/** All that is decided of a reply before its time is. */
export interface Answer {
  /** Its counts are those of the call for which it was made. */
  readonly completion: Completion;
  readonly recorded: RecordedReply | undefined;
  readonly place: Place | undefined;
  readonly counted: Counted;
  /** The reply as it is sent, for each size of a stream's deltas. */
  readonly texts: Map<number | undefined, readonly string[]>;
}

export interface Counted {
  readonly usage: Usage & Record<"input" | "output" | "cacheRead", number>;
  readonly longWriteTokens: number | undefined;
}

interface Sent {
  readonly body: Buffer;
  readonly protocol: Protocol;
}

interface Read extends Sent {
  readonly run: string;
  readonly read: ReadRequest;
  readonly prompt: Prompt;
}

/** A request that was rehearsed, and its answer. */
export interface Cue {
  readonly protocol: Protocol;
  /** The run that sent it. */
  readonly run: string;
  /** The body's bytes, cut at each place where it names the run. */
  readonly parts: readonly Buffer[];
  readonly read: ReadRequest;
  readonly signature: Signature;
  readonly answer: Answer;
}

/** The parsed requests take about as much again. */
const MAX_BODY_BYTES = 256 * 2 ** 20;
/** A prepared stream takes about this much, so that many tiny requests are bounded too. */
const BYTES_PER_ANSWER = 10_000;

export class Rehearsal {
  readonly #cues = new LRUCache<number, Cue>({ maxSize: MAX_BODY_BYTES });
  /** How clients go on from a response that the provider stores. Any that refers to one settles it. */
  #history: "unknown" | "sentAgain" | "referredTo" = "unknown";

  /** Gives undefined unless every byte but the run's id is that of a rehearsed request. */
  find({ body, protocol }: Sent, run: string): Cue | undefined {
    const parts = cutAt(run, body);
    const cue = this.#cues.get(keyOf(parts, run));
    const isSame =
      cue?.protocol === protocol &&
      cue.parts.length === parts.length &&
      cue.parts.every((part, at) => part.equals(parts[at] as Buffer));
    return isSame && this.#mayRepeat(cue.read) ? cue : undefined;
  }

  /** Keeps nothing that would be wrong for another run: a reply that names this one, or one that a later request may refer to. */
  keep({ body, protocol, run, read, prompt }: Read, answer: Answer): void {
    const { reasoning, text, calls } = answer.completion;
    if (!this.#mayRepeat(read) || (run && JSON.stringify([reasoning, text, calls]).includes(run)))
      return;
    const parts = cutAt(run, body);
    const { content: _tree, ...signature } = prompt;
    const cue = { protocol, run, parts, read, signature, answer };
    this.#cues.set(keyOf(parts, run), cue, { size: body.length + BYTES_PER_ANSWER });
  }

  /** Hears of each request that is answered in full. */
  notice({ request, isChained, isStored }: ReadRequest): void {
    if (isChained) this.#history = "referredTo";
    else if (isStored && this.#history === "unknown" && request.messages.some(isReply))
      this.#history = "sentAgain";
  }

  /** A repeated response has the id of the first, so a reference to it would bring another run's history. */
  #mayRepeat({ isChained, isStored }: ReadRequest): boolean {
    return !isChained && (!isStored || this.#history === "sentAgain");
  }
}

function isReply({ role }: ChatMessage): boolean {
  return role === "assistant";
}

/** The rehearsed request, as this run sent it. */
export function readAs(run: string, { read, run: rehearsed }: Cue): ReadRequest {
  return run === rehearsed ? read : { ...read, request: renamed(read.request, rehearsed, run) };
}

const nameless = new WeakSet<object>();

/** What does not name the run stays the same object, which later steps know by identity. */
function renamed<T>(value: T, from: string, to: string): T {
  if (typeof value === "string") return value.replaceAll(from, () => to) as T;
  if (typeof value !== "object" || !value || nameless.has(value)) return value;
  let copy = value;
  for (const key in value) {
    const next = renamed(value[key], from, to);
    if (next === value[key]) continue;
    if (copy === value) copy = (Array.isArray(value) ? [...value] : { ...value }) as typeof value;
    copy[key] = next;
  }
  if (copy === value && from !== to) nameless.add(value);
  return copy;
}

function cutAt(run: string, body: Buffer): Buffer[] {
  const parts: Buffer[] = [];
  let start = 0;
  for (let at = run ? body.indexOf(run) : -1; at >= 0; at = body.indexOf(run, start)) {
    parts.push(body.subarray(start, at));
    start = at + Buffer.byteLength(run);
  }
  parts.push(body.subarray(start));
  return parts;
}

/** An agent names no run, and so never has the cue of a loop. */
function keyOf(parts: readonly Buffer[], run: string): number {
  return parts.reduce((sum, part) => crc32(part, sum), run ? 0 : 1) | 0;
}
