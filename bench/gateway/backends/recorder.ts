// Writes what a provider answered to a recording whose header is there already.

import { type Exchange, exchangeOf, Joiner } from "../../traffic/joiner.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import { Skipped } from "../../traffic/skipped.ts";
import { RecordingWriter } from "../../traffic/writer.ts";
import type { Call, PassOn } from "../call.ts";
import { unusable } from "../logged.ts";
import { Capture, MAX_BODY_BYTES } from "../outside/capture.ts";
import type { Heard } from "./hearing.ts";

/** A disk that fails never fails a call. `problem` tells of it afterwards. */
export class Recorder {
  readonly skipped = new Skipped();
  readonly writer: RecordingWriter;
  readonly #path: string;
  readonly #joiner: Joiner;

  constructor(path: string) {
    this.#path = path;
    this.writer = new RecordingWriter(path);
    this.#joiner = new Joiner(this.writer);
  }

  /** Gives undefined for a call that is left out. Failed attempts are, since another client would retry in its own way. */
  exchangeOf(call: Call, { reply }: Pick<Heard, "reply">): Exchange | undefined {
    const skip = (reason: string): undefined => void this.skipped.add(reason);
    try {
      if (typeof reply === "string") return skip(reply);
      return { ...exchangeOf(call.request, reply, skip), atMs: Math.round(call.receivedAt) };
    } catch (error) {
      return skip(unusable(error).message);
    }
  }

  /** Records a call of any client. */
  readonly addToConversation = (call: Call, heard: Heard): void => {
    const exchange = this.exchangeOf(call, heard);
    if (exchange) this.#joiner.join(exchange);
  };

  /** Records what passes on to the provider's other paths, such as embeddings. */
  around(passOn: PassOn): PassOn {
    return async (arrival, response) => {
      const capture = new Capture(arrival, response);
      const served = await passOn(arrival, response, capture.tap);
      const { recorded, isTooLarge } = capture;
      if (isTooLarge) this.skipped.add(`a response of over ${MAX_BODY_BYTES / 2 ** 20} MiB`);
      else if (recorded && recorded.status < 400) this.writer.addOutside(recorded);
      return served;
    };
  }

  /** Records a call of our own loops, whose every attempt is kept. It needs the call's playback. */
  readonly addToRun = ({ conversation, number }: Call, heard: Heard): void => {
    const { stream, reply, playback, usage } = heard;
    if (stream && typeof reply === "object") this.writer.addStreamed(conversation, number, reply);
    else if (playback) {
      this.writer.addLine({ type: "reply", conversation, call: number, ...playback, usage });
    }
  };

  endRun(run: RecordedRun): void {
    this.writer.addLine({ type: "run", ...run });
  }

  problem(): string | undefined {
    const failure = this.writer.failure();
    if (!failure) return undefined;
    const state = failure.whole
      ? "A later write caught up, so the recording is whole."
      : "The recording ends early, and the part that was written plays.";
    return `the disk refused a write to ${this.#path} (${failure.cause}). ${state} Check the disk's free space.`;
  }
}
