// Anthropic's Messages.

import type { Protocol } from "../protocol.ts";
import { errorOf, event, writeReply, writeStream } from "./reply.ts";
import { readRequest } from "./request.ts";

export const messagesProtocol: Protocol = {
  path: "/messages",
  vendor: "anthropic",
  readRequest,
  writeReply,
  writeStream,
  writeError: ({ status, code, message }) => JSON.stringify(errorOf(status, code, message)),
  writeStreamError: (status, message) => event("error", errorOf(status, "", message)),
  writeEndless(completion, request): ReturnType<Protocol["writeEndless"]> {
    if (!request.stream) return { opening: '{"content":[{"type":"text","text":"', piece: String };
    const long = { ...completion, reasoning: "", text: "more more" };
    const [opening = ""] = writeStream(long, request, (text) => text.split(" "));
    const piece = (text: string): string =>
      event("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
    return { opening, piece };
  },
};
