// In format 1, the gateway kept each turn as a run of its own. Each becomes one conversation.

import { readChatReply } from "./chat-reply.ts";
import { type Addition, NO_RESULT, type RecordedReply } from "./conversation.ts";
import type { RawResponse, Task } from "./format.ts";
import { readMessages } from "./messages.ts";
import { ResponseMeter } from "./response.ts";

/** Takes the run's responses out of `replies`, so that their framing does not stay in memory. */
export function additionsOfTask(
  runId: string,
  task: Task,
  replies: Map<string, readonly (RawResponse | RecordedReply)[]>,
): Addition[] {
  const setup = { system: task.system, tools: task.tools };
  const results = task.results.values();
  const additions: Addition[] = [];
  let { messages } = readMessages(
    task.messages.map((message) => ({
      ...message,
      content: message.text,
      tool_call_id: "callId" in message ? message.callId : undefined,
    })),
  );
  for (let number = 1; number <= task.calls; number++) {
    const key = `${runId}/task ${number}`;
    const response = replies.get(key)?.at(-1);
    replies.delete(key);
    const reply = response && "writes" in response ? replyIn(response) : undefined;
    if (typeof reply !== "object") break;
    additions.push({ messages, call: { setup, reply, turn: 0 } });
    messages = reply.message.toolCalls.map(() => {
      return { role: "tool", text: results.next().value?.text ?? NO_RESULT };
    });
  }
  // Without its first reply, the run is still played, and the simulator answers it.
  return messages.length > 0 ? [...additions, { messages, setup }] : additions;
}

function replyIn({ status, headers, writes, broken }: RawResponse): RecordedReply | string {
  const stream = headers["content-type"]?.includes("text/event-stream") ?? false;
  const meter = new ResponseMeter(readChatReply, status, stream);
  for (const { text, atMs } of writes) meter.feed(text, atMs);
  return meter.end(broken ? "It was cut off." : undefined, true).reply;
}
