// Earlier responses, which a request can name in place of sending their items again.
import { LRUCache } from "lru-cache";
import { Refusal } from "../../../core/http.ts";
import { type Fields, recordsOf } from "../../../traffic/response.ts";
import type { ChatRequest } from "../../request.ts";

/** What a request adds to a chain of responses. */
export interface Addition {
  readonly previous: string | undefined;
  readonly conversation: string | undefined;
  readonly items: readonly Fields[];
}

/** Items are kept as JSON, whose size is known. Beyond these, what was unused for longest goes. */
const MAX_RESPONSE_CHARS = 48 * 2 ** 20;
const MAX_ITEM_CHARS = 16 * 2 ** 20;
const CHARS_AROUND_ENTRY = 300;

const REMEDY = "The gateway holds only the latest responses that passed through it with store on.";

function texts(maxSize: number): LRUCache<string, string> {
  return new LRUCache({
    maxSize,
    sizeCalculation: (text, key) => text.length + key.length + CHARS_AROUND_ENTRY,
  });
}

export class ResponseStore {
  /** A response holds only its own items, so a chain grows with its text and not with its square. */
  readonly #responses = texts(MAX_RESPONSE_CHARS);
  readonly #items = texts(MAX_ITEM_CHARS);
  /** The id of each conversation's latest response. */
  readonly #conversations = texts(MAX_ITEM_CHARS);
  readonly #unanswered = new WeakMap<ChatRequest, Addition>();

  /** Notes a request whose response is to be kept. */
  expect(request: ChatRequest, addition: Addition): void {
    this.#unanswered.set(request, addition);
  }

  add(request: ChatRequest, { id, output }: { id?: unknown; output?: unknown }): void {
    const addition = this.#unanswered.get(request);
    if (!addition || typeof id !== "string" || id === addition.previous) return;
    const { previous, conversation, items } = addition;
    const written = recordsOf(output);
    this.#responses.set(id, JSON.stringify({ previous, items: [...items, ...written] }));
    if (conversation) this.#conversations.set(conversation, id);
    for (const item of written) {
      if (typeof item.id === "string") this.#items.set(item.id, JSON.stringify(item));
    }
  }

  latestIn(conversation: string | undefined): string | undefined {
    return conversation && this.#conversations.get(conversation);
  }

  /** The input and output of a response and of all before it, oldest first. */
  history(last: string | undefined): Fields[] {
    const chain = new Map<string, readonly Fields[]>(); // A server that repeats ids can close a ring.
    for (let id = last; id && !chain.has(id); ) {
      const json = this.#responses.get(id);
      if (!json) {
        const message = `Previous response with id '${last}' not found. ${REMEDY}`;
        throw new Refusal(400, "previous_response_not_found", message);
      }
      const { previous, items }: Addition = JSON.parse(json);
      chain.set(id, items);
      id = previous;
    }
    return [...chain.values()].reverse().flat();
  }

  item(id: string): Fields {
    const json = this.#items.get(id);
    if (json) return JSON.parse(json);
    throw new Refusal(404, "item_not_found", `Item with id '${id}' not found. ${REMEDY}`);
  }
}
