// The load generator's account: which debates are timed, how each ended, and how many were in flight.
//
//   ramp-up    Debates that start before the whole load is on are not timed.
//   window     The next ones are timed. Their ids are fixed beforehand, so a slow one cannot be left out.
//   drain      Fillers keep the load on until the last timed one has ended.

import { cycle } from "../../../../shared/random.ts";
import { clip, isRecord, parseJson } from "../../../../shared/text/strings.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import { meanInFlight, type Span } from "../../../core/load.ts";
import type { Resources } from "../../../core/resources.ts";
import { measureResources } from "../../../core/resources.ts";
import type { LoadResult, Sample, WindowListener } from "../../worker/lanes.ts";

export interface Traffic {
  readonly url: string;
  /** Debate ids are this and a serial number. */
  readonly idPrefix: string;
  readonly motions: readonly string[];
  readonly stream: boolean;
  /** The timed debates. */
  readonly runs: number;
  /** The load builds up over this time. */
  readonly rampMs: number;
  readonly timeoutMs: number;
}

/** A ticket stands for one request, and must be ended exactly once. */
export interface Ticket {
  readonly body: string;
  /** `responseMs` is the time that the generator measured. */
  answered(status: number, text: string, responseMs: number): void;
  timedOut(): void;
  broke(cause?: string): void;
}

export type Tallied = Omit<LoadResult, keyof Resources> & {
  /** The share of one core that the generator used in the window. */
  readonly generatorCpuShare: number;
};

export class RequestLog {
  readonly #traffic: Traffic;
  readonly #listener: WindowListener;
  readonly #closed = Promise.withResolvers<Tallied>();
  readonly #samples: Sample[] = [];
  readonly #untimedFailures: Outcome[] = [];
  readonly #spans: Span[] = [];
  #window: { start: number; close: () => Resources } | undefined;
  #ramped = 0;
  #loaded = 0;
  #timedEnded = 0;

  constructor(traffic: Traffic, listener: WindowListener) {
    this.#traffic = traffic;
    this.#listener = listener;
  }

  /** Resolves when the last timed debate has ended. */
  get result(): Promise<Tallied> {
    return this.#closed.promise;
  }

  /** The run is in flight from `start`, which is in the past for a request that leaves late. */
  issue({ ramping, start }: { ramping: boolean; start: number }): Ticket {
    const { idPrefix, motions, stream, runs, timeoutMs } = this.#traffic;
    const number = ramping ? this.#ramped++ : this.#loaded++;
    const id = `${idPrefix}-${ramping ? "ramp" : ""}${number + 1}`;
    const timed = !ramping && number < runs;
    if (timed && number === 0) {
      this.#listener.windowOpened();
      this.#window = { start, close: measureResources() };
    }
    const span = { start, end: Number.POSITIVE_INFINITY };
    this.#spans.push(span);

    const end = (read: () => Outcome, responseMs = performance.now() - start): void => {
      if (this.#timedEnded === runs) return; // The fillers are cut off, which is no failure.
      span.end = start + responseMs;
      const outcome = read();
      if (timed) {
        const ms = responseMs - (outcome.pausedMs ?? 0);
        this.#samples[number] = { id, number, ms, firstTokenMs: [], firstTextMs: [], outcome };
        if (++this.#timedEnded === runs) this.#close(span.end);
      } else if (outcome.stop !== "answer") this.#untimedFailures.push(outcome);
    };
    // The cast shifts with each pass through the motions, as in the debate suite.
    const casting = Math.floor(number / motions.length) + (number % motions.length);
    return {
      body: JSON.stringify({ id, motion: cycle(motions, number), casting, stream }),
      answered: (status, text, responseMs) => end(() => outcomeOf(status, text), responseMs),
      timedOut: () =>
        end(() => failed(`no whole response came in ${timeoutMs / 1000} s.`, "timeout")),
      broke: (cause = "it was closed early") =>
        end(() => failed(`the connection broke (${cause}).`)),
    };
  }

  #close(end: number): void {
    this.#listener.windowClosed();
    if (!this.#window) return;
    const { cpuMs, windowMs } = this.#window.close();
    this.#closed.resolve({
      samples: this.#samples,
      untimedFailures: this.#untimedFailures,
      meanInFlight: meanInFlight(this.#spans, { start: this.#window.start, end }),
      started: this.#spans.length,
      generatorCpuShare: cpuMs / windowMs,
    });
  }
}

/** A stream has status 200 whatever follows, so only a verdict in the body makes a success. */
function outcomeOf(status: number, text: string): Outcome {
  const last = text.startsWith("event: ") ? text.slice(text.lastIndexOf("\ndata: ") + 7) : text;
  // autocannon decodes each packet apart, which can garble a character outside ASCII. The judge's
  // prompts hold the speeches too, and the gateway compares those exactly.
  const body = parseJson(last.replace(/\P{ASCII}+/gu, "…"));
  const { stop, turns, verdict, error, pausedMs = 0 } = isRecord(body) ? body : {};
  if (status === 200 && stop === "answer") {
    return { stop, transcript: { turns, verdict }, pausedMs: Number(pausedMs) };
  }
  const cause = isRecord(error) ? clip(String(error.message), 300) : "it held no verdict.";
  return failed(
    `the service answered ${status}: ${cause}`,
    stop === "timeout" ? "timeout" : "error",
  );
}

function failed(error: string, stop: Outcome["stop"] = "error"): Outcome {
  return { stop, error, transcript: null };
}
