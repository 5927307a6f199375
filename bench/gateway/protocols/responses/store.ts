// What a request in the Responses API can refer to: a response, a conversation or a single item.
import { Refusal } from "../../../core/http.ts";
import { type Fields, recordsOf } from "../../../traffic/response.ts";
import type { ChatRequest } from "../../request.ts";
import { boundedTexts, Chains, type Link } from "../chains.ts";

const MAX_ITEM_CHARS = 16 * 2 ** 20;
const REMEDY = "The gateway holds only the latest responses that passed through it with store on.";

export class ResponseStore {
  readonly #chains = new Chains();
  readonly #items = boundedTexts(MAX_ITEM_CHARS);
  /** The id of each conversation's latest response. */
  readonly #latest = boundedTexts(MAX_ITEM_CHARS);
  readonly #conversations = new WeakMap<ChatRequest, string>();

  /** Notes a request whose response is to be kept. */
  expect(request: ChatRequest, link: Link, conversation?: string): void {
    this.#chains.expect(request, link);
    if (conversation) this.#conversations.set(request, conversation);
  }

  add(request: ChatRequest, { id, output }: { id?: unknown; output?: unknown }): void {
    const written = recordsOf(output);
    if (typeof id !== "string" || !this.#chains.add(request, id, written)) return;
    const conversation = this.#conversations.get(request);
    if (conversation) this.#latest.set(conversation, id);
    for (const item of written) {
      if (typeof item.id === "string") this.#items.set(item.id, JSON.stringify(item));
    }
  }

  latestIn(conversation: string | undefined): string | undefined {
    return conversation && this.#latest.get(conversation);
  }

  history(last: string | undefined): Fields[] {
    const items = this.#chains.history(last);
    if (items) return items;
    const message = `Previous response with id '${last}' not found. ${REMEDY}`;
    throw new Refusal(400, "previous_response_not_found", message);
  }

  item(id: string): Fields {
    const json = this.#items.get(id);
    if (json) return JSON.parse(json);
    throw new Refusal(404, "item_not_found", `Item with id '${id}' not found. ${REMEDY}`);
  }
}
