// The hand-written loop on LangChain's ChatOpenAI, which wraps the openai SDK. There is no graph.
import { type AIMessageChunk, SystemMessage } from "@langchain/core/messages";
import { ChatOpenAI, type ChatOpenAICallOptions } from "@langchain/openai";
import type { Loop } from "../../shared/agent/loop.ts";
import type { Run } from "../../shared/agent/run.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { brokenReply } from "../../shared/model/errors.ts";
import type { RawReply } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  toolDefinition,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { toLangChain } from "../langgraph/messages.ts";
import { loopOnClient } from "./client.ts";
import { modelFields } from "./model-fields.ts";

export function createLoop(endpoint: Endpoint): Loop {
  const model = new ChatOpenAI({
    ...modelFields(endpoint),
    maxRetries: 0,
    configuration: { baseURL: endpoint.baseUrl, logLevel: "off" },
  });
  return loopOnClient(endpoint, ({ system, tools }) => {
    const bound = tools.length > 0 ? model.bindTools(tools.map(toolDefinition)) : model;
    const opening = system ? [new SystemMessage(system)] : [];
    return async (history, run) => {
      const messages = [...opening, ...history.map(toLangChain)];
      const headers = { [CONVERSATION_HEADER]: run.request.key };
      // A streamed call hands the SDK all its options, and a plain one only those under `options`.
      const options = {
        signal: run.signal,
        headers,
        options: { headers },
      } as ChatOpenAICallOptions;
      return toReply(
        run.request.stream
          ? await joined(await bound.stream(messages, options), run)
          : await bound.invoke(messages, options),
      );
    };
  });
}

async function joined(chunks: AsyncIterable<AIMessageChunk>, run: Run): Promise<AIMessageChunk> {
  let whole: AIMessageChunk | undefined;
  for await (const chunk of chunks) {
    const text = contentText(chunk.content);
    if (text) run.emit({ type: "delta", kind: "text", text });
    for (const { args = "" } of chunk.tool_call_chunks ?? []) {
      run.emit({ type: "delta", kind: "tool_call", text: args });
    }
    whole = whole?.concat(chunk) ?? chunk;
  }
  if (!whole?.response_metadata.finish_reason) throw brokenReply("the stream ended early");
  return whole;
}

function toReply(message: AIMessageChunk): RawReply {
  const { content, additional_kwargs: fields, usage_metadata: usage } = message;
  // Not `tool_calls`: there, arguments that were cut off are completed, and broken ones dropped.
  const calls = (fields.tool_calls ?? []) as WireToolCall[];
  return {
    text: contentText(content),
    toolCalls: calls.map((call) => ({
      id: call.id ?? "",
      name: call.function?.name ?? "",
      arguments: argumentsText(call),
    })),
    finishReason: message.response_metadata.finish_reason as string | undefined,
    extra: fields.refusal ? { refusal: fields.refusal } : undefined,
    usage: usage && {
      prompt_tokens: usage.input_tokens,
      completion_tokens: usage.output_tokens,
      cached_tokens: usage.input_token_details?.cache_read,
    },
  };
}
