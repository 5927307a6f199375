// OpenAI's chat completions.

import type { Usage } from "../../../../shared/agent/usage.ts";
import { readUsage } from "../../../../shared/model/wire.ts";
import { isRecord } from "../../../../shared/text/strings.ts";
import { completionsIn, replyIn } from "../../../traffic/response.ts";
import type { Playback } from "../../playback.ts";
import type { ChatRequest } from "../../request.ts";
import { checked, jsonOf, RequestSchema } from "../../request.ts";
import type { Protocol, ReadRequest } from "../protocol.ts";
import { writeReply, writeStream } from "./reply.ts";

export const chatProtocol: Protocol = {
  path: "/chat/completions",
  vendor: "openai",
  readRequest,
  writeReply,
  writeStream,
  writeError: ({ code, message, type = "invalid_request_error" }) =>
    JSON.stringify({ error: { message, type, param: null, code } }),
  writeStreamError: (code, message) => event({ error: { code, message } }),
  writeEndless(_completion, { stream }): ReturnType<Protocol["writeEndless"]> {
    if (!stream) {
      return { opening: '{"choices":[{"message":{"role":"assistant","content":"', piece: String };
    }
    const piece = (content: string): string =>
      event({ id: "endless", choices: [{ index: 0, delta: { role: "assistant", content } }] });
    return { opening: "", piece };
  },
  provider: { usageIn, replyIn },
};

/**
 * The request as it was sent, with the fields that the schema does not name. Its messages are left
 * to `checkMessage`, which need see only those that are new.
 */
function readRequest(body: Buffer): ReadRequest {
  const json = jsonOf(body);
  if (isRecord(json) && json.tools === null) delete json.tools; // As Python writes "none".
  checked(RequestSchema, json);
  return { request: json as ChatRequest };
}

/** The last usage object in a plain or a streamed reply. */
function usageIn(playback: Playback): Usage {
  const reports = completionsIn(playback).map(({ body }) => body.usage ?? body.choices?.[0]?.usage);
  return readUsage(reports.findLast(Boolean));
}

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
