// Reads a provider's reply in chat completions, which is also what recordings of format 1 hold.
import { CallPositions } from "../../shared/model/fragments.ts";
import {
  argumentsText,
  contentText,
  finishOf,
  readUsage,
  reasoningText,
  type WireCompletion,
} from "../../shared/model/wire.ts";
import { type Fields, hasOnly, type ReplyReader, reasoningTokensIn, stringOf } from "./response.ts";

export const readChatReply: ReplyReader = (draft, stream) => {
  const positions = new CallPositions();
  return (body): boolean => {
    const { choices, usage } = body as WireCompletion;
    const choice = choices?.[0];
    // Some servers repeat running totals on every chunk, so the last usage stands: never a sum.
    const counts = usage ?? choice?.usage;
    if (counts)
      [draft.reported, draft.reasoningTokens] = [readUsage(counts), reasoningTokensIn(counts)];
    if (!choice || choice.index) return false; // A request for several choices keeps the first.

    const { finish_reason: finishReason } = choice;
    const finish = finishReason ? (finishOf(finishReason) ?? "failed") : undefined;
    draft.error ??= choice.error ?? undefined;
    if (finish === "failed") draft.error ??= `It ended with the finish reason "${finishReason}".`;
    draft.ended ||= !stream || Boolean(finishReason);
    draft.cutOff ||= finish === "cut_off";
    const part = choice.delta ?? choice.message ?? {};
    const [said, thought] = [contentText(part.content || part.refusal), reasoningText(part)];
    if (!stream && !isPlain(part as Fields))
      draft.native = { path: "/chat/completions", parts: [part as Fields] };
    draft.text += said;
    draft.reasoning += thought;
    for (const fragment of part.tool_calls ?? []) {
      const position = stream ? positions.of(fragment) : draft.toolCalls.length;
      const call = draft.toolCalls[position] ?? { id: "", name: "", arguments: "" };
      draft.toolCalls[position] = call;
      call.id ||= stringOf(fragment.id);
      call.name ||= stringOf(fragment.function?.name);
      call.arguments += argumentsText(fragment);
    }
    return Boolean(said || thought || part.tool_calls?.length);
  };
};

/** Another message has a refusal, a signed thought, a citation or a call of a custom tool. */
function isPlain(message: Fields): boolean {
  const calls = [message.tool_calls ?? []].flat() as Fields[];
  return (
    hasOnly(message, ["role", "content", "reasoning_content", "tool_calls"]) &&
    calls.every((call) => hasOnly(call, ["id", "type", "function", "index"]))
  );
}
