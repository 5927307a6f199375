// Anthropic's Messages.

import type { ChatRequest } from "../../request.ts";
import { event } from "../events.ts";
import type { Completion, Endless, Protocol } from "../protocol.ts";
import { replyReader } from "./provider.ts";
import { errorOf, writeReply, writeStream } from "./reply.ts";
import { Threads } from "./threads.ts";

export function messagesProtocol(): Protocol {
  const threads = new Threads();
  const kept = (completion: Completion, request: ChatRequest): Completion => {
    const id = completion.id.replace("chatcmpl-", "msg_");
    threads.add(request, id, completion);
    return { ...completion, id };
  };
  return {
    path: "/messages",
    vendor: "anthropic",
    signature: /"stop_reason":/,
    readRequest: (json) => threads.read(json),
    writeReply: (completion, request) => writeReply(kept(completion, request), request),
    writeStream: (completion, request, split) =>
      writeStream(kept(completion, request), request, split),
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
    replyReader: (request) =>
      replyReader((id, draft) => {
        const read = request();
        if (read) threads.add(read, id, { ...draft, calls: draft.toolCalls });
      }),
    counting: { path: "/messages/count_tokens", defaults: { max_tokens: 0 }, reply: {} },
  };
}
