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

/** This process was frozen or cut off, and the lease passed on. */
export class LeaseLost extends StoreFailure {
  constructor(id: string, why = "another process took it") {
    super(
      `this process lost its lease on ${id}, since ${why}, and saves nothing more. Saved steps are kept.`,
    );
  }
}

/** `what` names the store, such as "the journal state/1/journal.jsonl". */
export function storeFailure(what: string, error: unknown): Error {
  if (error instanceof StoreFailure || error instanceof InputError) return error;
  return new StoreFailure(
    `${what} cannot be used (${clip(errorText(error), 200)}). Check that it can be reached and has room, and try again. Saved steps are kept.`,
  );
}

/** As `storeFailure`, but it tells a corrupt SQLite file from a disk that failed. */
export function explain(what: string, error: unknown): Error {
  const corrupt = /^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: unknown }).code));
  return corrupt ? damaged(what, errorText(error)) : storeFailure(what, error);
}

export function damaged(
  what: string,
  why: string,
  remedy = "Restore it, or start again.",
): InputError {
  return new InputError(`${what} is damaged (${clip(why, 200)}), and was left as it is. ${remedy}`);
}

/** The store is valid, but holds less than was saved. `override` says how to go on all the same. */
export function behind(what: string, why: string, override: string): InputError {
  return new InputError(
    `${what} has lost saved steps (${why}), and was left as it is. Restore what is missing, or start again. To go on from what is left, which repeats the lost calls and tools, ${override}.`,
  );
}

/** Passes every format from 1 to `known`. */
export function checkFormat(what: string, found: unknown, known: number): void {
  if (!Number.isInteger(found) || Number(found) < 1) throw damaged(what, "it names no format");
  if (Number(found) <= known) return;
  throw new InputError(
    `${what} has format ${found}, and this release reads up to ${known}. Upgrade loop-bench.`,
  );
}
