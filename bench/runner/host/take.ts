// The gateway's side of `record`. One conversation is played at a time, so all that the agent sends
// belongs to the turn under way. A conversation is written when it has ended well.

import { setTimeout as sleep } from "node:timers/promises";
import { clip } from "../../../shared/text/strings.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { Refusal } from "../../core/http.ts";
import type { Heard } from "../../gateway/backends/hearing.ts";
import { type ForwardingSettings, LiveProvider } from "../../gateway/backends/live.ts";
import { Recorder } from "../../gateway/backends/recorder.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { Spent } from "../../gateway/backends/spending.ts";
import { type Backend, type Call, CLIENT_LEFT, type PassOn } from "../../gateway/call.ts";
import { Capture, MAX_BODY_BYTES } from "../../gateway/outside/capture.ts";
import { forwardedOutside } from "../../gateway/outside/forward.ts";
import { notServed } from "../../gateway/refusals.ts";
import { isLoopback, targetOf } from "../../gateway/seal/hosts.ts";
import { CLOSING_TEXT, type RecordedMessage, type UsersTurn } from "../../traffic/conversation.ts";
import { type Exchange, Joiner } from "../../traffic/joiner.ts";
import { isShown } from "../../traffic/shown.ts";
import { lettersOf } from "../../traffic/templates.ts";
import type { RecordingSize } from "../../traffic/writer.ts";
import type { EndedTurn } from "../worker/player.ts";

export interface TakeSettings {
  /** The recording, whose header is there already. */
  readonly out: string;
  /** Without it, the simulator answers, and only requests to loopback go on. */
  readonly forwarding?: ForwardingSettings;
  /** The agent's secret variables. Those that it sends to a host are named in the recording. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** What has been recorded so far. */
export interface Taken extends RecordingSize {
  /** The outside requests to each host, and how many of them got a status that means an error. */
  readonly hosts: Record<string, { requests: number; errors: number }>;
  readonly cutOffCalls: number;
  readonly turnsWithoutCall: number;
  /** The later turns of conversations, and how many of them sent the model nothing of the first. */
  readonly laterTurns: { all: number; withoutHistory: number };
  readonly skipped: readonly string[];
  readonly spent?: Spent;
  readonly diskProblem?: string;
}

interface TakenTurn {
  readonly startMs: number;
  /** They are in the order in which they were answered. */
  readonly calls: (Exchange & { answers?: boolean; late?: boolean })[];
  said: UsersTurn;
  /** Why a call failed, unless a later one was answered. */
  failure?: { readonly why: string; readonly atMs: number };
}

/** An agent may go on after its answer, as to write a title. A turn is over after this much silence, or the longest wait for it. */
const QUIET_MS = { least: 200, longest: 5_000 };
/** A replay holds back a reply that the agent did not wait for by this much more, so that it leaves again. */
const ABANDONED_MS = 1_000;
const MAX_ANSWER_CHARS = 2_000;

export function createProvider(settings: TakeSettings): Take {
  return new Take(settings);
}

export class Take {
  readonly #recorder: Recorder;
  readonly #joiner: Joiner;
  readonly #provider: LiveProvider | undefined;
  readonly #model: Backend;
  readonly #forward = forwardedOutside();
  readonly #unseenSecrets: Map<string, string>;
  readonly #counts = {
    hosts: {} as Taken["hosts"],
    cutOffCalls: 0,
    turnsWithoutCall: 0,
    laterTurns: { all: 0, withoutHistory: 0 },
  };
  readonly #open = new Set<Call | Capture>();
  #turns: TakenTurn[] = [];
  #captures: { capture: Capture; turn?: number }[] = [];
  #activeAt = 0;

  constructor({ out, forwarding, secrets }: TakeSettings) {
    this.#recorder = new Recorder(out);
    this.#joiner = new Joiner(this.#recorder.writer);
    this.#provider = forwarding && new LiveProvider(forwarding);
    this.#unseenSecrets = new Map(Object.entries(secrets));
    this.#model =
      this.#provider?.backend((call, heard) => this.#heard(call, heard)) ??
      simulator({
        profile: "instant",
        seed: 0,
        onReply: (call, reply) => this.#heard(call, { reply }),
      });
  }

  readonly backend: Backend = (call, response) =>
    this.#whileOpen(call, this.#model(call, response)).catch((error: unknown) => {
      if (error instanceof Refusal)
        this.#heard(call, { reply: error.message, failure: error.message });
      throw error;
    });

  readonly outside: PassOn = async (arrival, response) => {
    const { url } = arrival;
    const passOn = url
      ? (this.#provider || isLoopback(targetOf(url)[0])) && this.#forward
      : this.#provider?.passOn;
    if (!passOn) throw notServed(arrival);
    const capture = new Capture(arrival, response);
    this.#captures.push({
      capture,
      turn: this.#turns.length > 0 ? this.#turns.length - 1 : undefined,
    });
    const sent = [url, arrival.body, ...capture.secrets].join(" ");
    for (const [name, value] of this.#unseenSecrets) if (sent.includes(value)) this.needs([name]);
    const served = await this.#whileOpen(capture, passOn(arrival, response, capture.tap));
    if (!capture.isTooLarge) return served;
    const limit = `${MAX_BODY_BYTES / 2 ** 20} MiB`;
    throw new Refusal(
      502,
      "too_large",
      `Its response is over the limit of ${limit} for a recording. Name its host as "allow" under "hosts".`,
    );
  };

  /** Names variables without which the agent would not start. */
  needs(names: readonly string[]): void {
    for (const name of names) {
      this.#unseenSecrets.delete(name);
      this.#recorder.writer.addLine({ type: "variable", name });
    }
  }

  beginTurn(messages: readonly RecordedMessage[]): void {
    this.#turns.push({ startMs: performance.now(), calls: [], said: { messages } });
  }

  /** `texts` are what the user got. */
  async endTurn(texts: readonly string[]): Promise<EndedTurn> {
    const turn = this.#turns.at(-1) as TakenTurn;
    const inTime = turn.calls.filter(({ late }) => !late);
    await this.#quiet();
    for (const call of turn.calls) call.late = !inTime.includes(call) || undefined;

    const ranked = inTime.map((call) => {
      const { text, toolCalls } = call.reply.message;
      const shown = isShown(text, texts);
      const rank =
        4 * Number(shown && toolCalls.length === 0) +
        2 * Number(!call.setup.format) +
        Number(call.setup.tools.length > 0);
      return { call, shown, rank };
    });
    // A part's earlier calls only led up to its last.
    const lasts = ranked.filter(
      ({ call }, at) => !ranked.slice(at + 1).some((later) => continues(later.call, call)),
    );
    const { call, shown } = lasts.sort((a, b) => a.rank - b.rank).at(-1) ?? {};
    if (call) call.answers = true;
    const [longest = ""] = texts.toSorted((a, b) => b.length - a.length);
    const answer = call?.reply.message.text || clip(longest, MAX_ANSWER_CHARS);
    turn.said = { ...turn.said, answer, shown: shown || undefined };
    return {
      answered: true,
      calls: turn.calls.length,
      unmatchedCalls: 0,
      answer,
      failed: turn.failure?.why,
    };
  }

  /** The outside requests of a conversation that failed are kept, since the agent may not send them twice. */
  endConversation(isWhole: boolean): Taken {
    const { writer, skipped } = this.#recorder;
    const conversation = isWhole ? writer.begin() : undefined;
    if (conversation !== undefined) this.#write(conversation);
    for (const { capture, turn } of this.#captures.splice(0)) {
      const { recorded } = capture;
      if (!recorded) continue;
      const isOwn = isWhole && turn !== undefined;
      writer.addOutside(isOwn ? { ...recorded, turn } : recorded, isOwn ? conversation : undefined);
      const { requests = 0, errors = 0 } = this.#counts.hosts[recorded.host] ?? {};
      const isError = recorded.status >= 400 && recorded.status !== 404 && recorded.status !== 405;
      this.#counts.hosts[recorded.host] = {
        requests: requests + 1,
        errors: errors + Number(isError),
      };
    }
    this.#turns = [];
    const { spent } = this.#provider?.spending ?? {};
    return {
      ...writer.totals,
      ...this.#counts,
      skipped: skipped.lines(),
      spent,
      diskProblem: this.#recorder.problem(),
    };
  }

  #write(conversation: number): void {
    const { writer } = this.#recorder;
    const opening = lettersOf(this.#turns[0]?.said.messages.at(-1)?.text);
    writer.addTurns(
      this.#turns.map(({ said }) => said),
      conversation,
    );
    for (const [number, { calls }] of this.#turns.entries()) {
      for (const call of calls) this.#joiner.join(call, { conversation, number });
      const counts = this.#counts;
      counts.cutOffCalls += calls.filter(({ reply }) => reply.cutOff).length;
      if (calls.length === 0) counts.turnsWithoutCall++;
      if (number === 0 || calls.length === 0) continue;
      const sent = calls.flatMap(({ setup, messages }) => [
        setup.system,
        ...messages.map(({ text }) => text),
      ]);
      counts.laterTurns.all++;
      if (!sent.some((text) => lettersOf(text).includes(opening)))
        counts.laterTurns.withoutHistory++;
    }
  }

  #heard(call: Call, { reply, failure }: Pick<Heard, "reply" | "failure">): void {
    const turn = this.#turns.findLast(({ startMs }) => startMs <= call.receivedAt);
    if (!turn)
      return void this.#recorder.skipped.add(
        "a call outside any turn, such as one at the agent's start",
      );
    const nowMs = performance.now();
    const isLeft = failure === CLIENT_LEFT;
    if (failure && !isLeft)
      turn.failure = { why: `a model call failed. ${failure.replace(/\.$/, "")}`, atMs: nowMs };
    else if (!isLeft && call.receivedAt > Number(turn.failure?.atMs)) turn.failure = undefined;
    // A guard that trips cuts the main agent's call off, and will do so again.
    const abandoned = {
      message: { role: "assistant", text: CLOSING_TEXT, toolCalls: [] },
      pace: { totalMs: Math.round(nowMs - call.receivedAt) + ABANDONED_MS },
    } as const;
    const exchange = this.#recorder.exchangeOf(call, { reply: isLeft ? abandoned : reply });
    if (exchange)
      turn.calls.push({
        ...exchange,
        atMs: Math.round(call.receivedAt - turn.startMs),
        late: isLeft,
      });
  }

  async #whileOpen<T>(request: Call | Capture, work: Promise<T>): Promise<T> {
    this.#open.add(request);
    return work.finally(() => {
      this.#open.delete(request);
      this.#activeAt = performance.now();
    });
  }

  async #quiet(): Promise<void> {
    const from = performance.now();
    const goesOn = (now: number): boolean =>
      [...this.#open].some((one) => !(one instanceof Capture && one.isStream))
        ? now < from + hangTimeoutMs()
        : now < Math.min(Math.max(from, this.#activeAt) + QUIET_MS.least, from + QUIET_MS.longest);
    while (goesOn(performance.now())) await sleep(10);
  }
}

/** Whether the later call sends the earlier one's tool calls back. */
function continues({ messages }: Exchange, { reply }: Exchange): boolean {
  const { id, name } = reply.message.toolCalls.at(-1) ?? {};
  return messages.some(
    (one) =>
      one.role === "assistant" &&
      one.toolCalls.some((call) => call.id === id && call.name === name),
  );
}
