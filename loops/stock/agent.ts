// createAgent with LangChain's own middleware and a small guard. Copy this file, and then:
//   const agent = stockAgent({ model: { model: "gpt-4.1" }, tools, systemPrompt: "Be brief." });
//   const { messages } = await agent.invoke({ messages: "Where is my order?" });
import { randomUUID } from "node:crypto";
import { getRetryable, ModelRefusalError } from "@langchain/core/errors";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import { RunnableBinding } from "@langchain/core/runnables";
import type { StructuredTool } from "@langchain/core/tools";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { ChatOpenAI, ChatOpenAICompletions, type ChatOpenAIFields } from "@langchain/openai";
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
  /** A tool that is named here is tried twice more when it fails, so it must be safe to run twice. */
  retriedTools: [] as string[],
  /** Otherwise an answer that met the output limit is a `CutOffError`, and such a summary is not used. */
  allowCutOff: false,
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
  const { maxModelCalls, modelRetries, initialDelayMs, retriedTools } = settings;
  // The retry middleware turns the client's own retries off, so those serve only the summaries.
  const model = chatModel({ timeout: settings.modelTimeoutMs, ...settings.model });
  const retries = { initialDelayMs, onFailure: "error" } as const;
  // LangChain takes an empty list for all tools.
  const toolRetries = { tools: retriedTools, maxRetries: retriedTools.length > 0 ? 2 : 0 };
  const isRetried = (e: Error): boolean => e.name !== "CutOffError" && (getRetryable(e) ?? true);
  const isBadCall = lc.ToolInvocationError.isInstance;
  const middleware: lc.AgentMiddleware[] = [
    // By default, a limit or a failure would become a message that looks like the model's answer.
    // A failed turn keeps its count, so on a saved thread put `runModelCallCount: 0` in each input.
    lc.modelCallLimitMiddleware({ runLimit: maxModelCalls, exitBehavior: "error" }),
    lc.toolCallLimitMiddleware({ runLimit: settings.maxToolCalls }),
    summariser(model, settings),
    lc.modelRetryMiddleware({ maxRetries: modelRetries, retryOn: isRetried, ...retries }),
    lc.toolErrorMiddleware({ onError: (error) => `${isBadCall(error) ? error.toolError : error}` }),
    lc.toolRetryMiddleware({ ...toolRetries, retryOn: (e) => !isBadCall(e), ...retries }),
    guard(settings),
    ...(settings.middleware ?? []),
  ];
  // Each hook before or after the model is a step of the graph, and the default allows only 25 steps.
  const recursionLimit = (maxModelCalls + 1) * 2 * middleware.length;
  const agent = lc.createAgent({ model, tools, systemPrompt, checkpointer, middleware });
  return agent.withConfig({ recursionLimit });
}

/** LangChain's own class drops the `refusal` of a streamed reply. */
export class Completions extends ChatOpenAICompletions {
  override _convertCompletionsDeltaToBaseMessageChunk(
    ...args: Parameters<ChatOpenAICompletions["_convertCompletionsDeltaToBaseMessageChunk"]>
  ): lc.BaseMessageChunk {
    const chunk = super._convertCompletionsDeltaToBaseMessageChunk(...args);
    if (args[0].refusal) chunk.additional_kwargs.refusal = args[0].refusal;
    return chunk;
  }
}

/** `ChatOpenAI` copies itself from its fields. Each copy gets its own `completions`, as it does by default. */
function chatModel(fields: ChatOpenAIFields): ChatOpenAI {
  const get = (): Completions => new Completions(fields);
  return new ChatOpenAI(Object.defineProperty(fields, "completions", { get }));
}

/** Keeps the history when no summary is to be had. LangChain would replace it with the error's text. */
function summariser(bound: ChatOpenAI, limits: typeof DEFAULTS): lc.AgentMiddleware {
  const { summariseAtTokens: tokens, allowCutOff } = limits;
  const model = new RunnableBinding({ bound, config: { callbacks: [keepFinish] } });
  const { beforeModel: summarise, ...middleware } = lc.summarizationMiddleware({
    model: model.pipe((reply) => checkReply(reply, allowCutOff)) as never,
    trigger: { tokens },
    keep: { tokens: tokens / 2 },
    trimTokensToSummarize: Infinity, // By default, it reads only the last 4,000 tokens of what it replaces.
  });
  const beforeModel = async (...args: unknown[]): Promise<Update> => {
    const update = await (summarise as (...args: unknown[]) => Promise<Update>)(...args);
    // The first message clears the history, and the second has the summary under a heading.
    const hasFailed = /^.*\n\n(Error generating summary: |$)/.test(update?.messages[1]?.text ?? "");
    return hasFailed ? undefined : update;
  };
  return { ...middleware, beforeModel };
}

type Update = { messages: lc.BaseMessage[] } | undefined;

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
        checkReply(reply, limits.allowCutOff);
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

function checkReply<Reply extends lc.AIMessage>(reply: Reply, allowCutOff: boolean): Reply {
  const { output = [], ...metadata } = reply.response_metadata;
  const details = metadata.incomplete_details as { reason?: string } | undefined;
  const finish = String(details?.reason ?? metadata.finish_reason ?? "");
  const isFiltered = /filter|refusal|safety|sensitive|recitation|prohibit|guardrail/i.test(finish);
  const refusal = reply.additional_kwargs.refusal || (isFiltered && finish);
  if (refusal || metadata.normalized_finish_reason === "refusal")
    throw new ModelRefusalError(refusal ? `The model refused: ${refusal}` : "The model refused.");
  const isCutOff = /length|max_.*tokens|context_window/i.test(finish);
  if (!isCutOff && !/^(stop|end|eos|complete|normal|tool_|function_call)/i.test(finish))
    throw new Error(`The reply is unfinished${finish && ` (${finish})`}.`);
  // In a stream, LangChain completes arguments that were cut off, so they are parsed strictly here.
  const written = reply.additional_kwargs.tool_calls ?? [];
  const calls = [...written.map((call) => call.function), ...(output as { arguments?: string }[])];
  if (reply.invalid_tool_calls?.length || !calls.every((call) => isJson(call.arguments || "{}")))
    throw new Error("A tool call is unreadable.");
  if (reply.tool_calls?.length) return reply;
  if (isCutOff && !allowCutOff) {
    const error = new Error("The answer met the output limit. Raise it, or set allowCutOff.");
    throw Object.assign(error, { name: "CutOffError" });
  }
  if (!isCutOff && !reply.text.trim()) throw new Error("The reply is empty.");
  return reply;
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
