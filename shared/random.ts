/** A 32-bit hash of text (FNV-1a). For seeding, not for security. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/** Uniform numbers in [0, 1) that depend on the seed alone: a counter through MurmurHash3's mixer. */
export function seededRandom(seed: string): () => number {
  let counter = hashText(seed);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** A standard normal number, by the Box-Muller transform. */
export function normal(random: () => number): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** The item at `index`, counting round and round. The list must not be empty. */
export function cycle<T>(items: readonly T[], index: number): T {
  return items[index % items.length] as T;
}

export function pick<T>(items: readonly T[], random: () => number): T {
  return cycle(items, Math.floor(random() * items.length));
}
