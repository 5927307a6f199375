/** Token counts. Null means "not reported", which is not zero. */
export interface Usage {
  /** Includes the tokens read from and written to the cache. */
  readonly input: number | null;
  readonly output: number | null;
  readonly cacheRead: number | null;
  readonly cacheWrite: number | null;
}

export const NO_USAGE: Usage = { input: null, output: null, cacheRead: null, cacheWrite: null };

/** Adds up what was reported. A count stays null only while nobody has reported it. */
export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: add(a.input, b.input),
    output: add(a.output, b.output),
    cacheRead: add(a.cacheRead, b.cacheRead),
    cacheWrite: add(a.cacheWrite, b.cacheWrite),
  };
}

function add(a: number | null, b: number | null): number | null {
  return a === null ? b : a + (b ?? 0);
}
