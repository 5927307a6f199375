// Writes what a provider answered to a recording whose header is there already.

import { exchangeOf, Joiner } from "../../traffic/joiner.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import { Skipped } from "../../traffic/skipped.ts";
import { type RecordingSize, RecordingWriter } from "../../traffic/writer.ts";
import type { Call } from "../call.ts";
import { unusable } from "../logged.ts";
import type { Heard } from "./hearing.ts";

/** A disk that fails never fails a call. `problem` tells of it afterwards. */
export class Recorder {
  readonly skipped = new Skipped();
  readonly #path: string;
  readonly #writer: RecordingWriter;
  readonly #joiner = new Joiner((...added) => this.#writer.add(...added));

  constructor(path: string) {
    this.#path = path;
    this.#writer = new RecordingWriter(path);
  }

  get totals(): RecordingSize {
    return this.#writer.totals;
  }

  /** Records a call of any client. Failed attempts are left out, since another client would retry in its own way. */
  readonly addToConversation = (call: Call, { reply }: Heard): void => {
    const skip = (reason: string): void => this.skipped.add(reason);
    try {
      if (typeof reply === "string") skip(reply);
      else this.#joiner.join(exchangeOf(call.request, reply, skip));
    } catch (error) {
      skip(unusable(error).message);
    }
  };

  /** Records a call of our own loops, whose every attempt is kept. It needs the call's playback. */
  readonly addToRun = ({ conversation, number }: Call, heard: Heard): void => {
    const { stream, reply, playback, usage } = heard;
    if (stream && typeof reply === "object") this.#writer.addStreamed(conversation, number, reply);
    else if (playback) {
      this.#writer.addLine({ type: "reply", conversation, call: number, ...playback, usage });
    }
  };

  endRun(run: RecordedRun): void {
    this.#writer.addLine({ type: "run", ...run });
  }

  problem(): string | undefined {
    const failure = this.#writer.failure();
    if (!failure) return undefined;
    const state = failure.whole
      ? "A later write caught up, so the recording is whole."
      : "The recording ends early, and the part that was written plays.";
    return `the disk refused a write to ${this.#path} (${failure.cause}). ${state} Check the disk's free space.`;
  }
}
