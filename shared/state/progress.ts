// How much a folder's store has saved, in a file of its own. A store that lost its end, or was
// replaced by an older copy, is valid in itself, and only this count shows that it is behind.
import { closeSync, constants, existsSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { isRecord, parseJson } from "../text/strings.ts";
import { behind, checkFormat, damaged } from "./errors.ts";
import { writeWhole } from "./shelf.ts";
import type { StoreSettings } from "./store.ts";

const FORMAT = 1;
/** Every count takes the same room, so that one write replaces the last. */
const WIDTH = 40;

export class Progress {
  readonly #path: string;
  readonly #fence: StoreSettings["fence"];
  readonly #saved: number;
  #file: number | undefined;

  /** Make it before reading the store, which another process may be adding to. */
  constructor({ dir, id, fence }: StoreSettings) {
    this.#path = join(dir, id, "progress.json");
    this.#fence = fence;
    this.#saved = readCount(this.#path);
    // The former holder keeps the old file, so its count cannot arrive late.
    if (fence?.contested) writeWhole(this.#path, textOf(this.#saved), fence);
  }

  get isKnown(): boolean {
    return this.#saved > 0;
  }

  /** Refuses a store that holds less than was saved. */
  check(name: string, found: number, { unit, cause }: { unit: string; cause: string }): void {
    if (found >= this.#saved) return;
    const why = `it holds ${found} of the ${this.#saved} ${unit} that were saved, so ${cause}`;
    throw behind(name, why, `delete ${this.#path}`);
  }

  /** Call it after a save. It does not wait for the disk, since a count that lags refuses nothing. */
  note(saved: number): void {
    this.#file ??= openSync(this.#path, constants.O_WRONLY | constants.O_CREAT);
    this.#fence?.check();
    writeSync(this.#file, textOf(saved), 0);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}

function textOf(saved: number): string {
  return `${JSON.stringify({ format: FORMAT, saved }).padEnd(WIDTH)}\n`;
}

/** A run of an earlier release has no such file, and a crash can leave it blank. */
function readCount(path: string): number {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  if (/^\0*$/.test(text)) return 0;
  const data = parseJson(text);
  const name = `the file ${path}`;
  if (isRecord(data)) checkFormat(name, data.format, FORMAT);
  if (isRecord(data) && Number.isInteger(data.saved)) return data.saved as number;
  throw damaged(name, "it holds no count", "Restore it, or delete it.");
}
