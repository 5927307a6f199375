import type { Run } from "../../shared/agent/run.ts";

const joiners = new WeakMap<Run, Joiner>();

/**
 * `Buffer.concat` for one run's requests. Each begins as the one before did, so only what is new
 * is copied. A result is valid until the next `join`.
 */
export class Joiner {
  #parts: readonly Buffer[] = [];
  #bytes = Buffer.alloc(0);

  join(parts: readonly Buffer[]): Buffer {
    const size = parts.reduce((total, part) => total + part.length, 0);
    if (size > this.#bytes.length) {
      this.#bytes = Buffer.allocUnsafe(Math.max(size, Math.ceil(this.#bytes.length * 1.5)));
      this.#parts = [];
    }
    let offset = 0;
    let inPlace = true;
    for (const [index, part] of parts.entries()) {
      inPlace &&= part === this.#parts[index];
      if (!inPlace) this.#bytes.set(part, offset);
      offset += part.length;
    }
    this.#parts = parts;
    return this.#bytes.subarray(0, size);
  }
}

export function joinerOf(run: Run): Joiner {
  const joiner = joiners.get(run) ?? new Joiner();
  joiners.set(run, joiner);
  return joiner;
}
