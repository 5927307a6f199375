// Whether the part of an agent that sent a request may have a recorded reply.
import { parseJson } from "../../shared/text/strings.ts";
import { areAlike, askerOf, resemblance } from "./askers.ts";
import type { RecordedMessage, Setup } from "./conversation.ts";
import { isMain, type Place } from "./turns.ts";

/**
 * Who may have the main agent's reply with another system prompt than the recorded one, and none of
 * its tools. A guard looks the same, so "unwrapped" is for a client of which nothing more is known.
 */
export type OtherPrompts = "none" | "unwrapped" | "all";

export interface FinderRequest {
  readonly setup: Setup;
  /** The tool that the reply must call. */
  readonly forcedTool?: string;
  /** Work is remembered for each message object, so a caller does well to pass the same again. */
  readonly messages: readonly RecordedMessage[];
  readonly otherPrompts?: OtherPrompts;
}

/** Gives undefined where it may not, and otherwise up to 1 for the very part that was recorded. */
export function fitOf(
  request: FinderRequest,
  place: Place,
  isWrapped: boolean,
): number | undefined {
  const { call, before, thread } = place;
  const setup = (call ?? before?.call)?.setup ?? thread.setup;
  const [asker, recorded] = [askerOf(request.setup), askerOf(setup)];
  const { toolCalls = [], text = "{}" } = call?.reply.message ?? {};
  const hasTools = asker.tools.length > 0;
  if (toolCalls.length > 0 && !hasTools) return undefined;
  if (call && request.forcedTool && !toolCalls.some(({ name }) => name === request.forcedTool))
    return undefined;
  const wantsJson = asker.format && asker.format !== recorded.format && toolCalls.length === 0;
  if (wantsJson && typeof parseJson(text) !== "object") return undefined;

  const { otherPrompts = "unwrapped", messages } = request;
  const lacksTools =
    !hasTools &&
    messages.at(-1)?.role === "user" &&
    (recorded.tools.length > 0 || thread.messages.some(({ role }) => role === "tool"));
  // With no tools, only a system prompt shows that a wrapped message is the agent's own question.
  const mayQuote = isWrapped && !hasTools && (lacksTools || !asker.ends);
  if (!mayQuote && areAlike(asker, recorded)) {
    return place.turn.places.every((one) => one.thread === thread)
      ? 0.5 + Number(asker.systemKey === recorded.systemKey) / 100
      : resemblance(asker, recorded);
  }
  // Logs often lack the tools, or have another system prompt than the agent's.
  const isAllowed =
    (hasTools && recorded.tools.length === 0) ||
    (otherPrompts === "all" && !(isWrapped && lacksTools)) ||
    (otherPrompts === "unwrapped" && !lacksTools && (hasTools || !isWrapped));
  return isAllowed && isMain(place) ? 0 : undefined;
}
