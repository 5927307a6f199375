// From a chat completions response, plain or streamed, to the reply that a recording keeps.
import { createParser } from "eventsource-parser";
import type { Usage } from "../../shared/agent/usage.ts";
import { CallPositions } from "../../shared/model/fragments.ts";
import { noteCompletion, type RawReply } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  readUsage,
  reasoningText,
  type WireCompletion,
  type WireMessage,
} from "../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import type { RecordedReply } from "./conversation.ts";
import type { RawResponse } from "./format.ts";
import { EMPTY_REPLY, isEmpty, toolName } from "./messages.ts";

type Response = Omit<RawResponse, "usage">;

export const FAILED_CALL = "a call that failed";

/** The one body of a plain reply, or the chunks of a streamed one, each with its time. */
export function completionsIn(response: Response): { atMs: number; body: WireCompletion }[] {
  const { writes } = response;
  const found: { atMs: number; body: WireCompletion }[] = [];
  let atMs = writes.at(-1)?.atMs ?? 0;
  const take = (text: string): void => {
    const body = parseJson(text);
    if (isRecord(body)) found.push({ atMs, body });
  };
  if (!isStream(response)) take(writes.map(({ text }) => text).join(""));
  else {
    const parser = createParser({ onEvent: ({ data }) => take(data) });
    for (const write of writes) {
      atMs = write.atMs;
      parser.feed(write.text);
    }
    parser.feed("\n\n");
  }
  return found;
}

export function isStream({ headers }: Response): boolean {
  return headers["content-type"]?.includes("text/event-stream") ?? false;
}

/** Gives the reason where the response holds no whole reply. */
export function replyIn(response: Response): RecordedReply | string {
  if (response.status >= 300) return FAILED_CALL;
  const notes: Pick<RawReply, "finishReason" | "usage" | "extra"> = {};
  const positions = new CallPositions();
  const toolCalls: { id: string; name: string; arguments: string }[] = [];
  const piecesMs: number[] = [];
  const stream = isStream(response);
  let [text, reasoning] = ["", ""];
  for (const { atMs, body } of completionsIn(response)) {
    if (body.choices?.[0]?.index) continue; // A request for several choices keeps the first.
    let part: WireMessage | undefined;
    try {
      part = noteCompletion(notes, body);
    } catch {
      return FAILED_CALL;
    }
    if (!part) continue;
    const [said, thought] = [contentText(part.content || part.refusal), reasoningText(part)];
    text += said;
    reasoning += thought;
    for (const fragment of part.tool_calls ?? []) {
      const position = stream ? positions.of(fragment) : toolCalls.length;
      const call = toolCalls[position] ?? { id: "", name: "", arguments: "" };
      toolCalls[position] = call;
      call.id ||= fragment.id ?? "";
      call.name ||= fragment.function?.name ?? "";
      call.arguments += argumentsText(fragment);
    }
    if (said || thought || part.tool_calls?.length) piecesMs.push(atMs);
  }
  // A client may hang up at a stream's last event, which leaves the reply whole.
  if (response.broken && !notes.finishReason) return FAILED_CALL;
  for (const call of toolCalls) call.name = toolName(call.name);
  const message = { role: "assistant" as const, text, toolCalls };
  // A model can use up its output limit on reasoning. Loops accept that, and no other empty reply.
  const cutOff = notes.finishReason === "length";
  if (isEmpty(message) && !cutOff) return EMPTY_REPLY;
  const totalMs = response.writes.at(-1)?.atMs ?? 0;
  return {
    message,
    ...(reasoning && { reasoning }),
    ...(cutOff && { cutOff }),
    ...(stream && { stream, chunks: piecesMs.length }),
    pace: stream ? { totalMs, firstMs: piecesMs[0] } : { totalMs },
    usage: reported(readUsage(notes.usage)),
  };
}

export function reported(usage: Usage): Usage | undefined {
  return usage.input === null && usage.output === null ? undefined : usage;
}
