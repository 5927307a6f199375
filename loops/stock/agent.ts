// createAgent with LangChain's own middleware and a small guard. Copy this file, and then:
//   const agent = stockAgent({ model: { model: "gpt-4.1" }, tools, systemPrompt: "Be brief." });
//   const { messages } = await agent.invoke({ messages: "Where is my order?" });
import { randomUUID } from "node:crypto";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import { RunnableBinding } from "@langchain/core/runnables";
import type { StructuredTool } from "@langchain/core/tools";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { ChatOpenAI, type ChatOpenAIFields } from "@langchain/openai";
import * as lc from "langchain";

const DEFAULTS = {
  maxModelCalls: 20,
  maxToolCalls: 200,
  modelRetries: 4,
  initialDelayMs: 500,
  modelTimeoutMs: 180_000,
  toolTimeoutMs: 60_000,
  maxResultChars: 16_000,
  summariseAtTokens: 100_000,
};

export interface StockOptions extends Partial<typeof DEFAULTS> {
  /** Leave `streaming` off, or a tokenizer is downloaded. `agent.stream` streams without it. */
  model: ChatOpenAIFields;
  tools: StructuredTool[];
  systemPrompt: string;
  checkpointer?: BaseCheckpointSaver;
  middleware?: lc.AgentMiddleware[];
}

export function stockAgent(options: StockOptions): lc.ReactAgent {
  const { tools, systemPrompt, checkpointer, ...settings } = { ...DEFAULTS, ...options };
  const { maxModelCalls, modelRetries, initialDelayMs, summariseAtTokens: tokens } = settings;
  // The retry middleware turns the client's own retries off, so those serve only the summaries.
  const model = new ChatOpenAI({ timeout: settings.modelTimeoutMs, ...settings.model });
  const summaries = { trigger: { tokens }, keep: { tokens: tokens / 2 } };
  const isBadCall = lc.ToolInvocationError.isInstance;
  const middleware: lc.AgentMiddleware[] = [
    // By default, a limit or a failure would become a message that looks like the model's answer.
    // A failed turn keeps its count, so on a saved thread put `runModelCallCount: 0` in each input.
    lc.modelCallLimitMiddleware({ runLimit: maxModelCalls, exitBehavior: "error" }),
    lc.toolCallLimitMiddleware({ runLimit: settings.maxToolCalls }),
    // By default, the summariser would read only the last 4,000 tokens of what it replaces.
    lc.summarizationMiddleware({ model, ...summaries, trimTokensToSummarize: Infinity }),
    lc.modelRetryMiddleware({ maxRetries: modelRetries, initialDelayMs, onFailure: "error" }),
    lc.toolErrorMiddleware({ onError: (error) => `${isBadCall(error) ? error.toolError : error}` }),
    // Name the `tools` to retry here if some of yours are not safe to run twice.
    lc.toolRetryMiddleware({ initialDelayMs, retryOn: (e) => !isBadCall(e), onFailure: "error" }),
    guard(settings),
    ...(settings.middleware ?? []),
  ];
  // Each hook before or after the model is a step of the graph, and the default allows only 25 steps.
  const recursionLimit = (maxModelCalls + 1) * 2 * middleware.length;
  const agent = lc.createAgent({ model, tools, systemPrompt, checkpointer, middleware });
  return agent.withConfig({ recursionLimit });
}

/** Adds what LangChain has no middleware for: timeouts, a check of each reply, and clipped results. */
function guard(limits: typeof DEFAULTS): lc.AgentMiddleware {
  return lc.createMiddleware({
    name: "guard",
    async wrapModelCall(request, handler) {
      try {
        const reply = await within(limits.modelTimeoutMs, (signal) => {
          const config = { signal, callbacks: [keepFinish] };
          const model = new RunnableBinding({ bound: request.model as ChatOpenAI, config });
          return handler({ ...request, model });
        });
        checkReply(reply);
        // A reply overwrites a message with the same id. With a new id, it would be streamed again.
        for (const earlier of request.messages)
          if (earlier.id === reply.id) earlier.id = randomUUID();
        return reply;
      } catch (error) {
        // It tells a reader of the "custom" stream to discard the text of this attempt.
        request.runtime.writer?.({ failedAttempt: String(error) });
        throw error;
      }
    },
    async wrapToolCall(request, handler) {
      const result = await within(limits.toolTimeoutMs, (signal) => {
        const tool = (request.tool as StructuredTool | undefined)?.withConfig({ signal });
        return handler({ ...request, tool: tool as never });
      });
      if (lc.ToolMessage.isInstance(result) && result.text.length > limits.maxResultChars) {
        result.content = `${result.text.slice(0, limits.maxResultChars).toWellFormed()} [clipped]`;
      }
      return result;
    },
  });
}

/** A streamed message lacks its `finish_reason`, which only a callback is told. */
const keepFinish = {
  awaitHandlers: true,
  handleLLMEnd({ generations }: LLMResult): void {
    for (const { message, generationInfo } of generations.flat() as ChatGeneration[]) {
      (message as lc.AIMessage).response_metadata.finish_reason ??= generationInfo?.finish_reason;
    }
  },
};

/** An answer that met the output limit passes, with "length" or "incomplete" as its `finish_reason`. */
function checkReply(reply: lc.AIMessage): void {
  const { finish_reason: finish, output = [] } = reply.response_metadata;
  if (!finish) throw new Error("The reply is unfinished.");
  // In a stream, LangChain completes arguments that were cut off, so they are parsed strictly here.
  const written = reply.additional_kwargs.tool_calls ?? [];
  const calls = [...written.map((call) => call.function), ...(output as { arguments?: string }[])];
  if (reply.invalid_tool_calls?.length || !calls.every((call) => isJson(call.arguments || "{}")))
    throw new Error("A tool call is unreadable.");
  const isEmpty = !reply.text.trim() && !reply.tool_calls?.length;
  if (isEmpty && finish !== "length" && finish !== "incomplete")
    throw new Error("The reply is empty.");
}

function isJson(text: string): boolean {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

async function within<T>(ms: number, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), ms);
  try {
    return await work(controller.signal);
  } catch (error) {
    // LangChain never retries an abort, so a timeout gets an error of its own.
    throw controller.signal.aborted ? new Error(`Timed out after ${ms} ms.`) : error;
  } finally {
    clearTimeout(timer);
  }
}
