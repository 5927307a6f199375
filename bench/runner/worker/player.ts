// Plays conversations to an agent. This runs in a worker, which is then the sender of the load and
// not what is measured.

import { randomUUID } from "node:crypto";
import { InputError } from "../../../shared/input-error.ts";
import type { Job } from "../../../shared/workloads/workload.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { CLOCK_OFFSET_MS } from "../../core/load.ts";
import { counted } from "../../core/numbers.ts";
import { readDotEnv, type Settings } from "../../core/settings.ts";
import type { TurnAccount, TurnStart } from "../../gateway/plays.ts";
import { type Played, type ScriptSource, think } from "../../traffic/play.ts";
import { type ScriptedTurn, saidIn } from "../../traffic/script.ts";
import { isShown } from "../../traffic/shown.ts";
import { OWN_NAMES, USUAL_GATEWAY_PORT, variablesOf } from "../contestants/agent-file.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import { Dialogue } from "../contestants/dialogue.js";
import { Output } from "./output.ts";
import { Program } from "./program.ts";
import { commandSender, type Sender, serviceSender, type Visit } from "./senders.ts";

/** What the parent process does for a player. */
export interface PlayerParent {
  conversation: ScriptSource;
  beginTurn(turn: TurnStart): Promise<void>;
  /** `texts` are what the user got, and come only while the agent is recorded. */
  endTurn(play: string, endMs: number, texts?: string[]): Promise<EndedTurn>;
}

export interface EndedTurn extends TurnAccount {
  readonly refused?: string;
  /** The answer that was just recorded, and why that turn cannot be kept. */
  readonly answer?: string;
  readonly failed?: string;
}

interface Sent {
  readonly start: number;
  readonly end: number;
  readonly output: Output;
  readonly failed?: string;
  readonly wasLate?: boolean;
}

export class Player {
  readonly program: Program;
  readonly #setup: AgentSetup;
  readonly #parent: PlayerParent;
  /** The environment variables that the file names. */
  readonly #variables: Settings;
  #sender: Sender | undefined;
  #lastAnswerAt = 0;
  #firstTurnMs = 0;
  #underWay = 0;
  #hasCalled = false;

  constructor(setup: AgentSetup, parent: PlayerParent) {
    const { file } = setup;
    this.program = new Program(setup);
    this.#setup = setup;
    this.#parent = parent;
    const known = { ...readDotEnv(file.folder), ...this.program.env };
    const variables = variablesOf(file);
    const unset = variables.find((name) => known[name] === undefined);
    if (unset) {
      throw new InputError(
        `the agent file ${file.path} names \${${unset}}, which is none of ${OWN_NAMES.join(", ")}, and is not set. Correct it, capture it, or set that variable.`,
      );
    }
    this.#variables = Object.fromEntries(variables.map((name) => [name, known[name]]));
    // Where the parent cannot see the agent's processes, it ends them by way of this one.
    process.once("SIGTERM", () => process.exit(1));
  }

  async start(): Promise<void> {
    const { request } = this.program.file;
    this.#sender = request
      ? await serviceSender(this.program, request)
      : commandSender(this.program, this.#setup);
  }

  /** A turn under way is never cut off, so that the agent is idle when a trial has ended. */
  async play(job: Job): Promise<Played> {
    const script = await this.#parent.conversation(job.number);
    const visit = await (this.#sender as Sender).visit();
    return this.#playOn(visit, script, job).finally(visit.end);
  }

  /** Gives a notice if the agent had to be killed. */
  async stop(): Promise<string | undefined> {
    await this.#sender?.close?.();
    return this.program.stop();
  }

  async #playOn(
    visit: Visit,
    { turns, number: conversation }: Awaited<ReturnType<ScriptSource>>,
    { id, signal, thinkMs, restartClock }: Job,
  ): Promise<Played> {
    const { file, isRecorded, notesAnswers, otherPrompts = "none" } = this.#setup;
    const dialogue = new Dialogue(file, this.#variables, randomUUID);
    const transcript: string[] = [];
    const [turnsAt, turnsMs, firstTextMs]: [number[], number[], number[]] = [[], [], []];
    let shownAnswers = 0;
    const failure = (what: string, why: string, wasLate?: boolean): Played => {
      const error = this.program.withLog(
        `${what} of conversation ${conversation + 1} failed: ${why}.`,
      );
      return { stop: wasLate ? "timeout" : "error", error, transcript, turnsMs };
    };
    if (file.open && !dialogue.opensWithTurn) {
      const { failed, wasLate } = await this.#send(visit, dialogue, { texts: [], pacedMs: 0 });
      if (failed) return failure('the "open"', failed, wasLate);
    }

    restartClock?.();
    const beganAt = performance.now();
    for (const [number, turn] of turns.entries()) {
      if (number > 0 && thinkMs) await think(thinkMs, signal);
      if (signal?.aborted) return { stop: "aborted", transcript, turnsMs };
      for (const said of saidIn(turn)) dialogue.add(said);
      await this.#parent.beginTurn({ play: id, conversation, number, otherPrompts });
      const { start, end, output, failed, wasLate } = await this.#send(visit, dialogue, turn);
      turnsAt.push(start + CLOCK_OFFSET_MS);
      turnsMs.push(end - start);
      const ended = await this.#parent.endTurn(
        id,
        end + CLOCK_OFFSET_MS,
        isRecorded ? output.texts : undefined,
      );
      this.#hasCalled ||= ended.calls > 0;
      const answer = ended.answer ?? turn.answer ?? "";
      const shown = (notesAnswers || turn.shown) && isShown(answer, output.texts);
      if (shown) shownAnswers++;
      const why =
        [failed, ended.failed, this.#whyUnanswered(ended)].filter(Boolean).join(", and ") ||
        (turn.shown &&
          !isRecorded &&
          !shown &&
          "the model's answer did not reach the user, though it did when the turn was recorded");
      if (why) return failure(`turn ${number + 1}`, why, wasLate);
      firstTextMs.push((output.firstTextAt ?? end) - start);
      transcript.push(answer);
      dialogue.add({ role: "assistant", content: answer });
    }
    const pausedMs = turnsMs.reduce((rest, ms) => rest - ms, performance.now() - beganAt);
    return { stop: "answer", transcript, turnsAt, turnsMs, pausedMs, firstTextMs, shownAnswers };
  }

  async #send(
    visit: Visit,
    dialogue: Dialogue,
    { texts, pacedMs }: Pick<ScriptedTurn, "texts" | "pacedMs">,
  ): Promise<Sent> {
    let limitMs = hangTimeoutMs() + pacedMs;
    const late = new AbortController();
    let timer = setTimeout(() => {
      // Commands share the machine, so those under way may take as long as one after the other.
      const sharedMs = next.request ? 0 : (this.#underWay - 1) * this.#firstTurnMs;
      limitMs += sharedMs;
      timer = setTimeout(() => late.abort(), sharedMs);
    }, limitMs);
    this.#underWay++;
    const output = new Output(texts);
    const next = dialogue.next();
    this.program.turnBegins();
    const start = performance.now();
    const sending = visit.send(next, output.feed, late.signal);
    const failed = await this.program.unlessBroken(sending).finally(() => {
      clearTimeout(timer);
      this.#underWay--;
    });
    const sent = { start, end: performance.now(), output };
    if (!late.signal.aborted) {
      this.#lastAnswerAt = sent.end;
      this.#firstTurnMs ||= sent.end - start;
      return { ...sent, failed: failed ?? dialogue.read(next.request, output.body) };
    }
    const limit = `${Math.round(limitMs / 1000)} s`;
    // An agent that still answers others is overloaded, which is a result.
    if (this.#lastAnswerAt > start)
      return { ...sent, failed: `it took over ${limit}`, wasLate: true };
    return this.program.fail(
      `hangs: it ended no turn for ${limit}. Correct it, or raise LOOP_BENCH_HANG_SEC.`,
    );
  }

  #whyUnanswered({ answered, calls, unmatchedCalls, refused }: EndedTurn): string | undefined {
    const { kind, gatewayPort = USUAL_GATEWAY_PORT } = this.program.file;
    if (answered) return undefined;
    const refusal = refused && `The gateway refused ${refused.replace(/\.$/, "")}`;
    if (calls > 0) {
      const lost = `The recording has no place for ${unmatchedCalls} of them. If the agent has changed, record it again`;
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
