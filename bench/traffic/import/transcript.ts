// A chat transcript: the messages of one conversation, with no times and no usage.
import type { Addition, RecordedMessage, ToolSchema } from "../conversation.ts";
import { checkUsersWords, readMessages, readTools, type Skip, Unusable } from "../messages.ts";

export interface Transcript {
  readonly messages: readonly unknown[];
  readonly system?: unknown;
  readonly tools?: unknown;
  readonly model?: unknown;
}

/** `usualTools` stand in where the transcript has none of its own. */
export function additionsOf(
  transcript: Transcript,
  usualTools: readonly ToolSchema[],
  skip: Skip,
): Addition[] {
  const first = transcript.system ? [{ role: "system", content: transcript.system }] : [];
  const { system, messages } = readMessages([...first, ...transcript.messages], skip);
  checkUsersWords(messages);
  const tools = readTools(transcript.tools, skip);
  const setup = { system, tools: tools.length > 0 ? tools : usualTools };
  const model = typeof transcript.model === "string" ? transcript.model : undefined;

  const additions: Addition[] = [];
  let unanswered: RecordedMessage[] = [];
  let userSpoke = false;
  let turn = -1;
  for (const message of messages) {
    userSpoke ||= message.role === "user";
    // A greeting before the user's first message is history, since no turn led to it.
    if (message.role === "assistant" && userSpoke) {
      if (turn < 0 || unanswered.at(-1)?.role === "user") turn++;
      additions.push({ messages: unanswered, call: { setup, model, turn, reply: { message } } });
      unanswered = [];
    } else unanswered.push(message);
  }
  if (additions.length === 0) throw new Unusable("a transcript with no reply to a user message");
  const results = unanswered.filter(({ role }) => role === "tool");
  if (results.length < unanswered.length) skip("a last user message that has no reply");
  return results.length > 0 ? [...additions, { messages: results }] : additions;
}
