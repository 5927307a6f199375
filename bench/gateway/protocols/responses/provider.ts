// Reads a provider's reply in the Responses API.
import { contentText, readUsage } from "../../../../shared/model/wire.ts";
import { isRecord } from "../../../../shared/text/strings.ts";
import {
  type Fields,
  hasOnly,
  type ReplyReader,
  reasoningTokensIn,
  recordsOf,
} from "../../../traffic/response.ts";
import { callIn, partsOf, reasoningIn } from "./items.ts";

const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;

/** A stream's last event repeats the whole response, so its deltas are only counted. */
export function replyReader(onResponse: (response: Fields) => void): ReplyReader {
  return (draft, stream) => {
    /** Some servers leave the items out of that event. */
    const done: Fields[] = [];
    return (body): boolean => {
      if (body.type === "error") draft.error ??= body;
      if (body.type === "response.output_item.done" && isRecord(body.item)) done.push(body.item);
      const response = stream ? LAST_EVENT.test(String(body.type)) && body.response : body;
      if (!isRecord(response) || draft.ended) return Boolean(body.delta);

      const { usage, status, error, incomplete_details: details } = response;
      draft.reported = readUsage(usage);
      draft.reasoningTokens = reasoningTokensIn(usage);
      if (error || status === "failed") draft.error ??= error ?? 'Its status is "failed".';
      draft.ended = stream || Array.isArray(response.output);
      draft.cutOff = isRecord(details) && details.reason === "max_output_tokens";
      const listed = recordsOf(response.output);
      const output = listed.length > 0 ? listed : done;
      for (const item of output) {
        const call = callIn(item);
        if (call) draft.toolCalls.push(call);
        if (item.type === "message") draft.text += contentText(partsOf(item.content));
        draft.reasoning += reasoningIn(item);
      }
      if (!output.every(isPlain)) draft.native = { path: "/responses", parts: output };
      if (!draft.error) onResponse({ id: response.id, output });
      return false;
    };
  };
}

/** Whether a reply's text and tool calls give this item back. */
function isPlain(item: Fields, at: number): boolean {
  if (item.type === "function_call")
    return hasOnly(item, ["type", "id", "status", "call_id", "name", "arguments"]);
  const [part = {}, ...more] = recordsOf(item.content);
  const isText =
    part.type === "output_text" && more.length === 0 && hasOnly(part, ["type", "text"]);
  return (
    at === 0 &&
    item.type === "message" &&
    isText &&
    hasOnly(item, ["type", "id", "status", "role", "content"])
  );
}
