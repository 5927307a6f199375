// Reads a logged request and its response for `import`, in any protocol.
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { Refusal } from "../core/http.ts";
import type { PairReader } from "../traffic/import/importer.ts";
import { exchangeOf } from "../traffic/joiner.ts";
import { Unusable } from "../traffic/messages.ts";
import { FAILED_CALL, ResponseMeter } from "../traffic/response.ts";
import { createProtocols } from "./protocols/index.ts";
import type { Protocol } from "./protocols/protocol.ts";
import type { ChatRequest } from "./request.ts";

const EVENT_LINE = /^(data|event):/m;

/** One reader serves a whole import, since a request may name the response of an earlier record. */
export function pairReader(): PairReader {
  const protocols = createProtocols();
  const [chat] = protocols;
  return (pair, skip, onMismatch) => {
    const sent = bodyOf(pair.request);
    const json = typeof sent === "string" ? parseJson(sent) : sent;
    const body = bodyOf(pair.response) ?? null;
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const { durationMs: ms, status } = pair;
    const failed = body === null || (typeof status === "number" && status >= 300);
    if (failed) throw new Unusable(FAILED_CALL);
    if (!isRecord(json)) throw new Unusable("a request with no messages");

    const protocol = protocols.find(({ signature }) => signature.test(text));
    if (!protocol && !Array.isArray(json.messages) && !/"error":/.test(text)) {
      throw new Unusable("a call to another API, such as embeddings");
    }
    // Logs of chat completions take liberties that `exchangeOf` allows and a provider would not.
    const request = !protocol || protocol === chat ? (json as ChatRequest) : read(protocol, json);
    const meter = new ResponseMeter(
      (protocol ?? chat).replyReader(() => request),
      200,
      EVENT_LINE.test(text),
    );
    meter.feed(text, 0);
    const { reply, mismatch } = meter.end();
    if (mismatch) onMismatch?.();
    if (typeof reply === "string") throw new Unusable(reply);
    if (!Array.isArray(request.messages)) throw new Unusable("a request with no messages");
    const pace = typeof ms === "number" && ms >= 0 ? { totalMs: Math.round(ms) } : undefined;
    return exchangeOf(request, { ...reply, pace }, skip);
  };
}

/** Some logs keep the body beside the headers. */
function bodyOf(message: unknown): unknown {
  return isRecord(message) && "body" in message ? message.body : message;
}

/** On Bedrock and Vertex, the model is named in the URL and not in the body. */
function read(protocol: Protocol, json: object): ChatRequest {
  try {
    return protocol.readRequest({ model: "", ...protocol.counting?.defaults, ...json }).request;
  } catch (error) {
    throw unusable(error);
  }
}

/** Says why a request that its protocol refused is in no recording. */
export function unusable(error: unknown): Unusable {
  if (error instanceof Unusable) return error;
  const namesMissing = error instanceof Refusal && error.code.endsWith("_not_found");
  return new Unusable(
    namesMissing
      ? "a request that names an earlier response, which was not seen"
      : "a request that does not have its protocol's form",
  );
}
