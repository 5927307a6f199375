// A thread is a conversation that the server holds, so that a request sends only its new messages.
import { isRecord } from "../../../../shared/text/strings.ts";
import { Refusal } from "../../../core/http.ts";
import { type Fields, recordsOf, stringOf } from "../../../traffic/response.ts";
import type { ChatRequest } from "../../request.ts";
import { Chains } from "../chains.ts";
import type { ReadRequest } from "../protocol.ts";
import { blocksOf } from "./reply.ts";
import { readRequest } from "./request.ts";

/** The first item of a chain is the thread's system prompt and tools. The others are its messages. */
export class Threads {
  readonly #chains = new Chains();

  read(json: unknown): ReadRequest {
    if (!isRecord(json) || !isRecord(json.thread)) return readRequest(json);
    const { thread, system, tools, messages, ...settings } = json;
    const previous = thread.type === "continue" ? stringOf(thread.previous_message_id) : undefined;
    const history = this.#chains.history(previous);
    if (!history) {
      const message = `No thread was found for '${previous}'. The gateway holds only the latest ones.`;
      throw new Refusal(404, "thread_not_found", message);
    }
    const [setup = { system, tools }, ...earlier] = history;
    const all = Array.isArray(messages) ? [...earlier, ...messages] : messages;
    const read = readRequest({ ...settings, ...setup, messages: all }, earlier.length);
    const own = recordsOf(messages).map(unmarked);
    this.#chains.expect(read.request, { previous, items: previous ? own : [setup, ...own] });
    return { ...read, isChained: true };
  }

  add(request: ChatRequest, id: string, reply: Parameters<typeof blocksOf>[0]): void {
    if (!this.#chains.expects(request)) return;
    this.#chains.add(request, id, [{ role: "assistant", content: blocksOf(reply) }]);
  }
}

/** A marker holds for the request that carries it. */
function unmarked(message: Fields): Fields {
  if (!Array.isArray(message.content)) return message;
  const content = recordsOf(message.content).map(({ cache_control: _marker, ...block }) => block);
  return { ...message, content };
}
