// The hand-written loop on the openai SDK, which encodes, sends by Node's fetch, and parses.
import OpenAI from "openai";
import type { Loop } from "../../shared/agent/loop.ts";
import { CONVERSATION_HEADER, type Endpoint, extraFields } from "../../shared/model/endpoint.ts";
import { brokenReply } from "../../shared/model/errors.ts";
import { toolDefinition } from "../../shared/model/wire.ts";
import { ReplyBuilder } from "../handwritten/decode.ts";
import { toWire } from "../handwritten/encode.ts";
import { loopOnClient } from "./client.ts";

export function createLoop(endpoint: Endpoint): Loop {
  const { apiKey, baseUrl: baseURL, model } = endpoint;
  // The SDK sends nothing without a key.
  const { chat } = new OpenAI({
    apiKey: apiKey ?? "none",
    baseURL,
    maxRetries: 0,
    logLevel: "off",
  });
  return loopOnClient(endpoint, ({ system, tools }) => {
    const opening = system ? [{ role: "system", content: system }] : [];
    const fields = {
      model,
      ...extraFields(endpoint),
      tools: tools.length > 0 ? tools.map(toolDefinition) : undefined,
    };
    return async (history, run) => {
      const { key, stream = false } = run.request;
      const messages = [...opening, ...history.map(toWire)];
      const body = { ...fields, messages } as OpenAI.ChatCompletionCreateParamsNonStreaming;
      const options = { headers: { [CONVERSATION_HEADER]: key }, signal: run.signal };
      const builder = new ReplyBuilder((kind, text) => run.emit({ type: "delta", kind, text }), {
        stream,
        apiKey,
      });
      if (!stream) {
        builder.add(await chat.completions.create(body, options), "whole");
        return builder.reply;
      }
      const streamed = { ...body, stream, stream_options: { include_usage: true } };
      for await (const chunk of await chat.completions.create(streamed, options)) {
        builder.add(chunk, "chunk");
      }
      if (!builder.reply.finishReason) throw brokenReply("the stream ended early");
      return builder.reply;
    };
  });
}
