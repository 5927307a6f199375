// A logged request and its response.
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { type Exchange, exchangeOf } from "../joiner.ts";
import { type Skip, Unusable } from "../messages.ts";
import { FAILED_CALL, replyIn } from "../response.ts";

const EVENT_LINE = /^(data|event):/m;

export function exchangeOfPair(pair: Record<string, unknown>, skip: Skip): Exchange {
  const sent = bodyOf(pair.request);
  const request = typeof sent === "string" ? parseJson(sent) : sent;
  const body = bodyOf(pair.response) ?? null;
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const other = otherApi(pair, request, text);
  if (other) throw new Unusable(`a call to ${other}, which cannot be imported yet`);
  if (!isRecord(request) || !Array.isArray(request.messages)) {
    throw new Unusable("a request with no messages");
  }
  if (body === null) throw new Unusable(FAILED_CALL);

  const { durationMs: ms, status } = pair;
  const reply = replyIn({
    status: typeof status === "number" ? status : 200,
    headers: { "content-type": EVENT_LINE.test(text) ? "text/event-stream" : "application/json" },
    writes: [{ atMs: 0, text }],
  });
  if (typeof reply === "string") throw new Unusable(reply);
  const pace = typeof ms === "number" && ms >= 0 ? { totalMs: Math.round(ms) } : undefined;
  return exchangeOf({ ...request, messages: request.messages }, { ...reply, pace }, skip);
}

/** Some logs keep the body beside the headers. */
function bodyOf(message: unknown): unknown {
  return isRecord(message) && "body" in message ? message.body : message;
}

function otherApi(
  { api }: Record<string, unknown>,
  request: unknown,
  response: string,
): string | undefined {
  if (api === "responses" || /"object": ?"response"/.test(response)) return "the Responses API";
  if (api === "messages" || /"type": ?"message"/.test(response)) return "the Messages API";
  return isRecord(request) && "input" in request ? "another API, such as embeddings" : undefined;
}
