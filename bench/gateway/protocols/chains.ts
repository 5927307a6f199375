// Earlier responses, which a request can name in place of sending their history again.
import { LRUCache } from "lru-cache";
import type { Fields } from "../../traffic/response.ts";
import type { ChatRequest } from "../request.ts";

/** What a request adds to a chain of responses. */
export interface Link {
  readonly previous: string | undefined;
  readonly items: readonly Fields[];
}

const CHARS_AROUND_ENTRY = 300;

/** Entries are JSON, whose size is known. Beyond `maxChars`, what was unused for longest goes. */
export function boundedTexts(maxChars: number): LRUCache<string, string> {
  return new LRUCache({
    maxSize: maxChars,
    sizeCalculation: (text, key) => text.length + key.length + CHARS_AROUND_ENTRY,
  });
}

export class Chains {
  /** A response holds only its own items, so a chain grows with its text and not with its square. */
  readonly #links = boundedTexts(48 * 2 ** 20);
  readonly #unanswered = new WeakMap<ChatRequest, Link>();

  /** Notes a request whose response is to be kept. */
  expect(request: ChatRequest, link: Link): void {
    this.#unanswered.set(request, link);
  }

  expects(request: ChatRequest): boolean {
    return this.#unanswered.has(request);
  }

  /** Tells whether the response was kept. */
  add(request: ChatRequest, id: string, written: readonly Fields[]): boolean {
    const { previous, items } = this.#unanswered.get(request) ?? {};
    if (!items || id === previous) return false;
    this.#links.set(id, JSON.stringify({ previous, items: [...items, ...written] }));
    return true;
  }

  /** The items of a response and of all before it, oldest first. Undefined if one of them is gone. */
  history(last: string | undefined): Fields[] | undefined {
    const chain = new Map<string, readonly Fields[]>(); // A server that repeats ids can close a ring.
    for (let id = last; id && !chain.has(id); ) {
      const json = this.#links.get(id);
      if (!json) return undefined;
      const { previous, items }: Link = JSON.parse(json);
      chain.set(id, items);
      id = previous;
    }
    return [...chain.values()].reverse().flat();
  }
}
