// Between the contract's messages and events, and those of the AI SDK.
import type { ModelMessage, TextStreamPart, ToolLoopAgentSettings, ToolSet } from "ai";
import { Twins } from "../../../shared/agent/adapter.ts";
import type { Tally } from "../../../shared/agent/tally.ts";
import { isRecord } from "../../../shared/text/strings.ts";
import type { ReportRetry } from "../settings.ts";

export const twins = new Twins<ModelMessage>((message, toolName) => {
  const { role, text } = message;
  if (role === "user") return { role, content: text };
  if (role === "tool") {
    const output = { type: message.isError ? "error-text" : "text", value: text } as const;
    return {
      role,
      content: [{ type: "tool-result", toolCallId: message.callId, toolName, output }],
    };
  }
  const calls = message.toolCalls.map(({ id, name, arguments: json }) => ({
    type: "tool-call" as const,
    toolCallId: id,
    toolName: name,
    input: JSON.parse(json),
  }));
  return { role, content: text ? [{ type: "text", text }, ...calls] : calls };
});

export function reporters(
  tally: Tally,
  reportRetry: ReportRetry,
): Partial<ToolLoopAgentSettings<never, ToolSet>> {
  let attempts = 0;
  let failure: unknown;
  return {
    onStepStart(): void {
      [attempts, failure] = [0, undefined];
      tally.step();
    },
    // It takes the place of the default, which prints what is also thrown.
    onError({ error }): void {
      failure = error;
    },
    onLanguageModelCallStart(): void {
      if (attempts++ > 0) reportRetry(failure ?? "the request failed");
    },
    onLanguageModelCallEnd({ content, usage, finishReason }): void {
      tally.reply({
        text: content.map((part) => (part.type === "text" ? part.text : "")).join(""),
        toolCalls: content
          .filter((part) => part.type === "tool-call")
          .map(({ toolCallId: id, toolName: name, input }) => ({
            id,
            name,
            arguments: JSON.stringify(isRecord(input) ? input : {}),
          })),
        usage: {
          input: usage.inputTokens,
          output: usage.outputTokens,
          cacheRead: usage.inputTokenDetails.cacheReadTokens,
          cacheWrite: usage.inputTokenDetails.cacheWriteTokens,
        },
        cutOff: finishReason === "length",
      });
    },
    // The step's messages have each result as the model will read it, refused calls included.
    onStepEnd({ response }): void {
      const last = response.messages.at(-1);
      for (const part of last?.role === "tool" ? last.content : []) {
        if (part.type !== "tool-result" || !("value" in part.output)) continue;
        const { type, value } = part.output;
        const text = typeof value === "string" ? value : JSON.stringify(value);
        tally.result(part.toolCallId, text, type.startsWith("error"));
      }
    },
  };
}

export function reportPart(part: TextStreamPart<ToolSet>, tally: Tally): void {
  if (part.type === "text-delta") tally.delta("text", part.text);
  else if (part.type === "reasoning-delta") tally.delta("reasoning", part.text);
  else if (part.type === "tool-input-delta") tally.delta("tool_call", part.delta);
  else if (part.type === "error") throw part.error;
  else if (part.type === "abort") throw new Error(part.reason);
}
