// OpenAI's Responses API.

import { chatProtocol } from "../chat/index.ts";
import { event } from "../events.ts";
import type { Endless, Protocol } from "../protocol.ts";
import { replyReader } from "./provider.ts";
import { responseOf, writeStream } from "./reply.ts";
import { readRequest } from "./request.ts";
import { ResponseStore } from "./store.ts";

export function responsesProtocol(): Protocol {
  const store = new ResponseStore();
  const respond: typeof responseOf = (completion, request) => {
    const response = responseOf(completion, request);
    store.add(request, response);
    return response;
  };
  return {
    path: "/responses",
    vendor: "openai",
    signature: /"object": ?"response"|"type": ?"response\./,
    readRequest: (json) => readRequest(json, store),
    writeReply: (completion, request) => JSON.stringify(respond(completion, request)),
    writeStream: (completion, request, split) => writeStream(respond(completion, request), split),
    writeError: chatProtocol.writeError,
    writeStreamError: (_status, message) =>
      event("error", { sequence_number: 0, code: "server_error", message, param: null }),
    writeEndless(completion, request): Endless {
      if (!request.stream) {
        const opening = '{"output":[{"type":"message","content":[{"type":"output_text","text":"';
        return { opening, piece: String };
      }
      const response = responseOf({ ...completion, reasoning: "", text: "more more" }, request);
      const [opening = ""] = writeStream(response, (text) => text.split(" "));
      const at = { item_id: response.output[0]?.id, output_index: 0, content_index: 0 };
      return { opening, piece: (delta) => event("response.output_text.delta", { ...at, delta }) };
    },
    replyReader: (request) =>
      replyReader((response) => {
        const read = request();
        if (read) store.add(read, response);
      }),
    counting: {
      path: "/responses/input_tokens",
      defaults: {},
      reply: { object: "response.input_tokens" },
    },
  };
}
