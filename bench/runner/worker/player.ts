// Plays conversations to an agent. This runs in a worker, which is then the sender of the load and
// not what is measured.

import { randomUUID } from "node:crypto";
import { InputError } from "../../../shared/input-error.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { counted } from "../../core/numbers.ts";
import { readDotEnv, type Settings } from "../../core/settings.ts";
import type { TurnAccount } from "../../gateway/plays.ts";
import { type ScriptSource, think } from "../../traffic/play.ts";
import type { ScriptedTurn } from "../../traffic/script.ts";
import { tagged } from "../../traffic/tag.ts";
import { USUAL_GATEWAY_PORT } from "../contestants/agent-file.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import {
  type HistoryMessage,
  historyIn,
  OWN_NAMES,
  placeholdersIn,
  type Values,
} from "../contestants/placeholders.ts";
import { FirstText } from "./first-text.ts";
import { Program } from "./program.ts";
import { commandSender, type Sender, serviceSender } from "./senders.ts";

/** What the parent process does for a player. */
export interface PlayerParent {
  conversation: ScriptSource;
  endTurn(play: string, replyKey: number | undefined): Promise<TurnAccount & { refused?: string }>;
}

export class Player {
  readonly program: Program;
  readonly #parent: PlayerParent;
  /** The environment variables that the file names. */
  readonly #variables: Settings;
  /** With no place for the message alone, the history ends with it. */
  readonly #historyHasMessage: boolean;
  #sender: Sender | undefined;
  #lastAnswerAt = 0;
  #hasCalled = false;

  constructor(setup: AgentSetup, parent: PlayerParent) {
    const { file } = setup;
    const names = placeholdersIn(file.command ?? file.request);
    this.program = new Program(setup);
    this.#parent = parent;
    this.#historyHasMessage = !names.includes("MESSAGE");
    const known = { ...readDotEnv(file.folder), ...this.program.env };
    const variables = names.filter((name) => !OWN_NAMES.includes(name));
    const unset = variables.find((name) => known[name] === undefined);
    if (unset) {
      throw new InputError(
        `the agent file ${file.path} names \${${unset}}, which is none of ${OWN_NAMES.join(", ")}, and is not set. Correct it, or set that variable.`,
      );
    }
    this.#variables = Object.fromEntries(variables.map((name) => [name, known[name]]));
    // Where the parent cannot see the agent's processes, it ends them by way of this one.
    process.once("SIGTERM", () => process.exit(1));
  }

  async start(): Promise<void> {
    const { command = [], request } = this.program.file;
    this.#sender = request
      ? await serviceSender(this.program, request)
      : commandSender(this.program, command);
  }

  /** A turn under way is never cut off, so that the agent is idle when a trial has ended. */
  async play({ id, number, signal, thinkMs, restartClock }: Job): Promise<Outcome> {
    const { turns, number: conversation } = await this.#parent.conversation(number);
    // A service may keep its threads from one run to the next, and some take only a UUID.
    const known = { ...this.#variables, CONVERSATION: randomUUID() };
    const [transcript, turnsMs, firstTextMs]: [string[], number[], number[]] = [[], [], []];
    const history: HistoryMessage[] = [];
    restartClock?.();
    const beganAt = performance.now();
    for (const [index, turn] of turns.entries()) {
      if (index > 0 && thinkMs) await think(thinkMs, signal);
      if (signal?.aborted) return { stop: "aborted", transcript };
      for (const { role, content } of historyIn(turn.messages)) {
        history.push({
          role,
          content: role === "user" ? tagged(content, conversation, id) : content,
        });
      }
      const at = history.findLastIndex(({ role }) => role === "user");
      const HISTORY = this.#historyHasMessage ? history : history.slice(0, at);
      const sent = await this.#send(turn, { ...known, MESSAGE: history[at]?.content, HISTORY });
      turnsMs.push(sent.ms);
      const account = await this.#parent.endTurn(id, turn.replyKey);
      this.#hasCalled ||= account.calls > 0;
      if (sent.failed || !account.answered) {
        const why = [sent.failed, this.#whyUnanswered(account)].filter(Boolean).join(", and ");
        const error = this.program.withLog(
          `turn ${index + 1} of conversation ${conversation + 1} failed: ${why}.`,
        );
        return { stop: sent.wasLate ? "timeout" : "error", error, transcript, turnsMs };
      }
      firstTextMs.push(sent.firstTextMs);
      transcript.push(turn.answer ?? "");
      history.push({ role: "assistant", content: turn.answer ?? "" });
    }
    const pausedMs = turnsMs.reduce((rest, ms) => rest - ms, performance.now() - beganAt);
    return { stop: "answer", transcript, turnsMs, pausedMs, firstTextMs };
  }

  /** Gives a notice if the agent had to be killed. */
  async stop(): Promise<string | undefined> {
    await this.#sender?.close?.();
    return this.program.stop();
  }

  async #send(
    { texts, pacedMs }: ScriptedTurn,
    values: Values,
  ): Promise<{ ms: number; firstTextMs: number; failed?: string; wasLate: boolean }> {
    const limitMs = hangTimeoutMs() + pacedMs;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), limitMs);
    const first = new FirstText(texts);
    this.program.turnBegins();
    const start = performance.now();
    const sending = (this.#sender as Sender).send(values, first.feed, late.signal);
    const failed = await this.program.unlessBroken(sending).finally(() => clearTimeout(timer));
    const end = performance.now();
    const times = { ms: end - start, firstTextMs: (first.at ?? end) - start };
    if (!late.signal.aborted) {
      this.#lastAnswerAt = end;
      return { ...times, failed, wasLate: false };
    }
    const limit = `${Math.round(limitMs / 1000)} s`;
    // An agent that still answers others is overloaded, which is a result.
    if (this.#lastAnswerAt > start)
      return { ...times, failed: `it took over ${limit}`, wasLate: true };
    return this.program.fail(
      `hangs: it ended no turn for ${limit}. Correct it, or raise LOOP_BENCH_HANG_SEC.`,
    );
  }

  #whyUnanswered(account: Awaited<ReturnType<PlayerParent["endTurn"]>>): string | undefined {
    const { answered, calls, unmatchedCalls, refused } = account;
    const { kind, gatewayPort = USUAL_GATEWAY_PORT } = this.program.file;
    if (answered) return undefined;
    const refusal = refused && `The gateway refused ${refused.replace(/\.$/, "")}`;
    if (calls > 0) {
      const lost = `The recording has no place for ${unmatchedCalls} of them`;
      const what = `the agent made ${counted(calls, "model call")}, but never asked for the recorded answer`;
      return [what, refusal ?? (unmatchedCalls > 0 && lost)].filter(Boolean).join(". ");
    }
    if (refusal) return `no model call was answered. ${refusal}`;
    if (this.#hasCalled) return "the agent made no model call in it, though it did in other turns";
    const remedy =
      kind === "running"
        ? `Start it with OPENAI_BASE_URL=http://127.0.0.1:${gatewayPort}/v1 or ANTHROPIC_BASE_URL=http://127.0.0.1:${gatewayPort}`
        : "Unless it broke before that, its model is on loopback or speaks another API. Make its client take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL";
    return `the agent never called the gateway. ${remedy}`;
  }
}
