// The hand-written loop with one change: it sends by Node's own fetch.
import type { Loop } from "../../shared/agent/loop.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { httpError } from "../../shared/model/errors.ts";
import { StreamEnds } from "../../shared/model/reply.ts";
import { ReplyDecoder } from "../handwritten/decode.ts";
import { bodyEncoder } from "../handwritten/encode.ts";
import { withJoiner } from "../handwritten/joiner.ts";
import { loopOnClient } from "./client.ts";

export function createLoop(endpoint: Endpoint): Loop {
  const { apiKey } = endpoint;
  const url = new URL(endpoint.baseUrl);
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/chat/completions`;
  const headers = {
    "content-type": "application/json",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  const streamEnds = new StreamEnds();
  return loopOnClient(endpoint, (spec) => {
    const encode = bodyEncoder(endpoint, spec);
    return async (history, run) => {
      const { key, stream = false } = run.request;
      const response = await withJoiner((joiner) =>
        fetch(url, {
          method: "POST",
          headers: { ...headers, [CONVERSATION_HEADER]: key },
          body: encode(history, stream, joiner) as Buffer<ArrayBuffer>,
          signal: run.signal,
        }),
      );
      if (!response.ok) {
        const text = await response.text();
        throw httpError(response.status, Object.fromEntries(response.headers), text, apiKey);
      }
      const decoder = new ReplyDecoder((kind, text) => run.emit({ type: "delta", kind, text }), {
        stream,
        apiKey,
      });
      decoder.start(response.headers.get("content-type") ?? "");
      for await (const chunk of response.body ?? []) decoder.read(chunk as Buffer);
      return decoder.finish(streamEnds);
    };
  });
}
