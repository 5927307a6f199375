// A model and tools that do nothing but repeat what a trace says that they did.
import type { Tool } from "../../../shared/agent/tools.ts";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { lapseBehind } from "../../../shared/debate/lapses.ts";
import { replayedFields } from "../../../shared/model/wire.ts";
import { equalJson, parseJson } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import type { Backend } from "../../gateway/call.ts";
import { JSON_HEADERS } from "../../gateway/playback.ts";
import type { Trace, TraceLine } from "./format.ts";

type ReplyLine = Extract<TraceLine, { type: "reply" }>;

/**
 * Failed attempts are left out, but for an overflow, which changed what the model saw next, and a
 * lapse that ended a run.
 */
export function standInModel({ lines }: Trace): Backend {
  const answers = new Map<string, (ReplyLine | Refusal)[]>();
  const none = new Refusal(400, "not_in_trace", "The trace has no reply to this call.");
  for (const line of lines) {
    const queue = answers.get(line.run) ?? [];
    answers.set(line.run, queue);
    if (line.type === "step") queue.push(none);
    if (line.type === "reply") queue.splice(-1, 1, line);
    if (line.type === "end" && line.error && lapseBehind(line.error)) {
      queue.splice(-1, 1, new Refusal(400, "lapse", line.error));
    }
    if (line.type === "compaction" && line.cause === "overflow") {
      queue.splice(-1, 0, new Refusal(400, "context_length_exceeded", "The prompt is too long."));
    }
  }
  let served = 0;
  return async ({ conversation }, response) => {
    const answer = answers.get(conversation)?.shift() ?? none;
    if (answer instanceof Refusal) throw answer;
    const body = { id: `replay-${++served}`, object: "chat.completion", ...completionOf(answer) };
    response.writeHead(200, JSON_HEADERS).end(JSON.stringify(body));
    return { usage: NO_USAGE };
  };
}

function completionOf({ message, usage, cutOff }: ReplyLine): object {
  const toolCalls = message.toolCalls.map((call) => ({
    ...call,
    arguments: call.unreadable ?? call.arguments,
  }));
  const wire = {
    role: "assistant",
    content: message.text,
    ...replayedFields({ ...message, toolCalls }),
  };
  const finish = cutOff ? "length" : toolCalls.length > 0 ? "tool_calls" : "stop";
  return {
    choices: [{ index: 0, message: wire, finish_reason: finish }],
    usage: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      prompt_tokens_details: {
        cached_tokens: usage.cacheRead,
        cache_write_tokens: usage.cacheWrite,
      },
    },
  };
}

/** Each call takes the first unused result of a call with the same name and arguments. */
export function standInTools({ header, lines }: Trace): Tool[] {
  const unused = lines.flatMap((line, at) => {
    if (line.type !== "tool_call" || line.call.unreadable !== undefined) return [];
    const { id, name, arguments: json } = line.call;
    const result = lines.find(
      (later, index) => index > at && later.type === "tool_result" && later.message.callId === id,
    );
    return result?.type === "tool_result"
      ? [{ name, args: parseJson(json), ...result.message }]
      : [];
  });

  return header.tools.map((tool): Tool => {
    const find = (args: unknown): number =>
      unused.findIndex((result) => result.name === tool.name && equalJson(result.args, args));
    return {
      ...tool,
      check: (args) => {
        const { isError, text = "" } = unused[find(args)] ?? {};
        if (!isError || !text.startsWith("Error: invalid arguments")) return { args };
        return { problem: causeIn(text) };
      },
      run: (args) => {
        const at = find(args);
        const [result] = at < 0 ? [] : unused.splice(at, 1);
        if (!result) throw new Error("the trace has no result for this call.");
        if (result.isError) throw new Error(causeIn(result.text));
        return result.text;
      },
    };
  });
}

/** The loop puts its own words before the cause again. */
function causeIn(observation: string): string {
  return observation.replace(/^Error: .*?: /, "");
}
