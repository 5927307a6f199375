// OpenAI's chat completions.

import { isRecord } from "../../../../shared/text/strings.ts";
import { readChatReply } from "../../../traffic/chat-reply.ts";
import type { ChatRequest } from "../../request.ts";
import { checked, RequestSchema } from "../../request.ts";
import type { Endless, Protocol, ReadRequest } from "../protocol.ts";
import { writeReply, writeStream } from "./reply.ts";
import { optionalUsage } from "./usage.ts";

export const chatProtocol: Protocol = {
  path: "/chat/completions",
  vendor: "openai",
  signature: /"choices": ?\[/,
  readRequest,
  writeReply,
  writeStream,
  writeError: ({ code, message, type = "invalid_request_error" }) =>
    JSON.stringify({ error: { message, type, param: null, code } }),
  writeStreamError: (code, message) => event({ error: { code, message } }),
  writeEndless(_completion, { stream }): Endless {
    if (!stream) {
      return { opening: '{"choices":[{"message":{"role":"assistant","content":"', piece: String };
    }
    const piece = (content: string): string =>
      event({ id: "endless", choices: [{ index: 0, delta: { role: "assistant", content } }] });
    return { opening: "", piece };
  },
  replyReader: () => readChatReply,
  optionalUsage,
};

/**
 * The request as it was sent, with the fields that the schema does not name. Its messages are left
 * to `checkMessage`, which need see only those that are new.
 */
function readRequest(json: unknown): ReadRequest {
  if (isRecord(json) && json.tools === null) delete json.tools; // As Python writes "none".
  checked(RequestSchema, json);
  return { request: json as ChatRequest };
}

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
