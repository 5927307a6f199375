// Three changes that make the stock agent cheaper. Each can be copied alone: see docs/cheaper-langgraph.md.
// The bench's adapter cannot report a summary from a wrap hook, so those loops refuse a context budget.
import type { BaseMessage } from "@langchain/core/messages";
import { Command } from "@langchain/langgraph";
import { type AgentMiddleware, AIMessage, createMiddleware, ToolMessage } from "langchain";
import { type Dispatcher, request } from "undici";
import { z } from "zod";

/** Replaces `modelCallLimitMiddleware` and `toolCallLimitMiddleware`, which add three steps to each call. */
export function callLimits(maxModelCalls: number, maxToolCalls: number): AgentMiddleware {
  return createMiddleware({
    name: "callLimits",
    stateSchema: z.object({ modelCalls: z.number().default(0), toolCalls: z.number().default(0) }),
    beforeAgent: () => ({ modelCalls: 0, toolCalls: 0 }),
    async wrapModelCall(request, handler) {
      const { modelCalls, toolCalls } = request.state;
      if (modelCalls >= maxModelCalls) throw new CallLimitError("Model call limit reached.");
      const asked = (await handler(request)).tool_calls?.length ?? 0;
      return new Command({ update: { modelCalls: modelCalls + 1, toolCalls: toolCalls + asked } });
    },
    wrapToolCall(request, handler) {
      const { id = "", name } = request.toolCall;
      const calls = request.state.messages.findLast(AIMessage.isInstance)?.tool_calls ?? [];
      const earlier = request.state.toolCalls - calls.length + calls.findIndex((c) => c.id === id);
      if (earlier < maxToolCalls) return handler(request);
      const content = "Tool call limit exceeded. Do not make additional tool calls.";
      return new ToolMessage({ content, name, tool_call_id: id, status: "error" });
    },
  });
}

/** It has the name of LangChain's own error, so a caller that catches that one needs no change. */
class CallLimitError extends Error {
  override name = "ModelCallLimitMiddlewareError";
}

type Summarise = (
  state: object,
  runtime: object,
) => Promise<{ messages: BaseMessage[] } | undefined>;

/** Runs `summarizationMiddleware` within the model's step, and not in a step of its own. */
export function withinModelStep({ beforeModel, ...summariser }: AgentMiddleware): AgentMiddleware {
  return createMiddleware({
    ...summariser,
    async wrapModelCall(request, handler) {
      const update = await (beforeModel as Summarise)(request.state, request.runtime);
      if (!update) return handler(request);
      // The update's first message only clears the history.
      const reply = await handler({ ...request, messages: update.messages.slice(1) });
      return new Command({ update: { messages: [...update.messages, reply] } });
    },
  });
}

/** As much of `fetch` as the SDK needs for a model call. It follows no redirect, and asks for no compression. */
export async function leanFetch(
  url: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  const { statusCode, headers, body } = await request(
    String(url),
    init as Dispatcher.RequestOptions,
  );
  return new Response(body as never, {
    status: statusCode,
    headers: headers as Record<string, string>,
  });
}
