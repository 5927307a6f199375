// Writes what a provider answered to a recording whose header is there already.

import { exchangeOf, Joiner } from "../../traffic/joiner.ts";
import { Unusable } from "../../traffic/messages.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import { isStream } from "../../traffic/response.ts";
import { Skipped } from "../../traffic/skipped.ts";
import { RecordingWriter, type Totals } from "../../traffic/writer.ts";
import type { Call } from "../call.ts";
import { providerSideOf } from "../protocols/index.ts";
import type { Heard } from "./live.ts";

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

  get totals(): Totals {
    return this.#writer.totals;
  }

  /** Records a call of any client. Failed attempts are left out, since another client would retry in its own way. */
  readonly addToConversation = ({ request, protocol }: Call, heard: Heard): void => {
    const skip = (reason: string): void => this.skipped.add(reason);
    const reply = providerSideOf(protocol).replyIn(heard);
    try {
      if (typeof reply === "string") skip(reply);
      else this.#joiner.join(exchangeOf(request, reply, skip));
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      skip(error.message);
    }
  };

  /** Records a call of our own loops, whose every attempt is kept. */
  readonly addToRun = ({ conversation, number, protocol }: Call, heard: Heard): void => {
    const reply = isStream(heard) && providerSideOf(protocol).replyIn(heard);
    if (typeof reply === "object") this.#writer.addStreamed(conversation, number, reply);
    else this.#writer.addLine({ type: "reply", conversation, call: number, ...heard });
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
