const idle: Joiner[] = [];

/**
 * `Buffer.concat` into memory that is used again. Where a request begins as the one before did, only
 * what is new is copied. A result is valid until the next `join`.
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

/** New memory for each request would make V8 collect its whole heap again and again. */
export async function withJoiner<T>(send: (joiner: Joiner) => Promise<T>): Promise<T> {
  const joiner = idle.pop() ?? new Joiner();
  const result = await send(joiner);
  idle.push(joiner); // After a failure, its bytes may still be on their way.
  return result;
}
