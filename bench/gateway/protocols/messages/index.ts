// Anthropic's Messages.

import { event } from "../events.ts";
import type { Endless, Protocol } from "../protocol.ts";
import { readReply } from "./provider.ts";
import { errorOf, writeReply, writeStream } from "./reply.ts";
import { readRequest } from "./request.ts";

export const messagesProtocol: Protocol = {
  path: "/messages",
  vendor: "anthropic",
  signature: /"stop_reason":/,
  readRequest,
  writeReply,
  writeStream,
  writeError: ({ status, code, message }) => JSON.stringify(errorOf(status, code, message)),
  writeStreamError: (status, message) => event("error", errorOf(status, "", message)),
  writeEndless(completion, request): Endless {
    if (!request.stream) return { opening: '{"content":[{"type":"text","text":"', piece: String };
    const long = { ...completion, reasoning: "", text: "more more" };
    const [opening = ""] = writeStream(long, request, (text) => text.split(" "));
    const piece = (text: string): string =>
      event("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
    return { opening, piece };
  },
  replyReader: () => readReply,
  counting: { path: "/messages/count_tokens", defaults: { max_tokens: 0 }, reply: {} },
};
