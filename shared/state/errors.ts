import { InputError } from "../input-error.ts";
import { clip, errorText } from "../text/strings.ts";

/** The disk or the database failed. The message names the cause and the remedy. */
export class StoreFailure extends Error {}

/** Another process is at work on the task. */
export class LeaseHeld extends StoreFailure {
  constructor(id: string) {
    super(`another process is at work on ${id}. Wait for it to end, and resume again.`);
  }
}

/** `what` names the store, such as "the journal state/1/journal.jsonl". */
export function storeFailure(what: string, error: unknown): Error {
  if (error instanceof StoreFailure || error instanceof InputError) return error;
  return new StoreFailure(
    `${what} cannot be used (${clip(errorText(error), 200)}). Check that it can be reached and has room, and try again. Saved steps are kept.`,
  );
}

export function damaged(what: string, why: string): InputError {
  return new InputError(
    `${what} is damaged (${clip(why, 200)}), and was left as it is. Restore it, or start again.`,
  );
}

export function checkFormat(what: string, found: unknown, known: number): void {
  if (found === known) return;
  if (typeof found !== "number" || found < known) throw damaged(what, "it names no format");
  throw new InputError(
    `${what} has format ${found}, and this release reads up to ${known}. Upgrade loop-bench.`,
  );
}
