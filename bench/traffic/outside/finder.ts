// Finds the recorded response to an outside request, in a time that does not grow with their number.
import { textLikeness } from "../askers.ts";
import type { OutsideRequest, RecordedOutside } from "../conversation.ts";

/** A request with no match is compared with this many of its host's. */
const MAX_COMPARED = 2_000;

export class OutsideFinder {
  /** The first request under each key, and under each key with one of its values. */
  readonly #first = new Map<string, RecordedOutside>();
  readonly #byHost: ReadonlyMap<string, readonly RecordedOutside[]>;

  constructor(requests: readonly RecordedOutside[]) {
    this.#byHost = Map.groupBy(requests, ({ host }) => host);
    for (const request of requests.toReversed()) {
      for (const key of keysOf(request)) this.#first.set(key, request);
    }
  }

  /** The one with the most equal ids and times wins. Among those, `expected` go first, in their order. */
  find(
    request: OutsideRequest,
    expected: readonly RecordedOutside[] = [],
  ): RecordedOutside | undefined {
    const { key, values } = request;
    const listed = keysOf(request).flatMap((one) => this.#first.get(one) ?? []);
    let best: { equal: number; found?: RecordedOutside } = { equal: -1 };
    for (const found of new Set([...expected.filter((one) => one.key === key), ...listed])) {
      const equal = values.filter((value, at) => value === found.values[at]).length;
      if (equal > best.equal) best = { equal, found };
    }
    return best.found;
  }

  /** Gives undefined if nothing was recorded of that host. */
  nearest(
    { host, text }: OutsideRequest,
    expected: readonly RecordedOutside[] = [],
  ): RecordedOutside | undefined {
    const all = [
      ...expected.filter((one) => one.host === host),
      ...(this.#byHost.get(host) ?? []).slice(0, MAX_COMPARED),
    ];
    const scores = all.map((one) => textLikeness(text, one.text));
    return all[scores.indexOf(Math.max(...scores))];
  }
}

function keysOf({ key, values }: OutsideRequest): string[] {
  return [key, ...values.map((value, at) => `${key} ${at} ${value}`)];
}
