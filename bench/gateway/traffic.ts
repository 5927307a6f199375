// Records any client's requests as agent runs. A run ends with a reply that calls no tool.
import type { Message } from "../../shared/agent/messages.ts";
import { contentText } from "../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { type RecordedTask, TASK_KEY } from "../../shared/workloads/one-agent.ts";
import type { Heard } from "./live.ts";
import { completionsIn } from "./playback.ts";
import { recordReplies, recordRun } from "./recording.ts";
import type { ChatMessage, ChatRequest } from "./request.ts";
import type { Call } from "./server.ts";

interface OpenRun {
  readonly id: string;
  readonly task: RecordedTask;
  /** Of the calls in its latest reply. */
  readonly callIds: readonly string[];
}

/** A run that waits for its tools while this many later ones do is taken to be abandoned. */
const MAX_OPEN_RUNS = 5_000;

export class TrafficRecorder {
  /** The runs that came to their end. */
  finished = 0;
  #begun = 0;
  readonly #open: OpenRun[] = [];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Failed attempts are left out: another client would not retry as this one did. */
  readonly heard = (call: Call, heard: Heard): void => {
    const choices = completionsIn(heard).flatMap(({ choices }) => choices?.[0] ?? []);
    // A client may hang up at a stream's last event, which leaves the reply whole.
    const whole = heard.broken ? choices.some((one) => one.finish_reason) : choices.length > 0;
    if (heard.status >= 300 || !whole) return;
    const { request } = call;
    const run = this.#continued(request) ?? { id: `t${++this.#begun}`, task: taskOf(request) };
    const task = { ...run.task, calls: run.task.calls + 1 };
    const key = { ...call, conversation: `${run.id}/${TASK_KEY}`, number: task.calls };
    recordReplies(this.#path)(key, { ...heard, broken: undefined });

    const calls = choices.flatMap((one) => (one.delta ?? one.message)?.tool_calls ?? []);
    if (calls.length === 0) {
      const stream = Boolean(request.stream);
      recordRun(this.#path, { id: run.id, number: this.finished++, stream, task });
    } else {
      this.#open.push({ id: run.id, task, callIds: calls.flatMap(({ id }) => id || []) });
      if (this.#open.length > MAX_OPEN_RUNS) this.#open.shift();
    }
  };

  /** The run whose tool calls this request answers, with those results. */
  #continued({ messages }: ChatRequest): Omit<OpenRun, "callIds"> | undefined {
    const at = messages.findLastIndex(({ role }) => role === "assistant");
    const calls = messages[at]?.tool_calls ?? [];
    if (calls.length === 0) return undefined;
    const said = new Set(messages.map(({ content }) => contentText(content)));
    const sameIds = ({ callIds }: OpenRun): boolean => calls.some(({ id }) => callIds.includes(id));
    const samePrompt = ({ task }: OpenRun): boolean => said.has(task.messages.at(-1)?.text ?? "");
    // Some servers give every call the same id, and some give none.
    const run =
      this.#open.find((one) => sameIds(one) && samePrompt(one)) ??
      this.#open.find(sameIds) ??
      this.#open.find(samePrompt);
    if (!run) return undefined;
    this.#open.splice(this.#open.indexOf(run), 1);
    const answers = messages.slice(at + 1);
    const results = calls.map(({ id, function: { name, arguments: args } }) => {
      const answer = answers.find(({ tool_call_id }) => tool_call_id === id);
      return { name, arguments: args, text: contentText(answer?.content) };
    });
    return { id: run.id, task: { ...run.task, results: [...run.task.results, ...results] } };
  }
}

function taskOf({ messages, tools = [] }: ChatRequest): RecordedTask {
  const isSystem = ({ role }: ChatMessage): boolean => role === "system" || role === "developer";
  return {
    system: messages
      .filter(isSystem)
      .map(({ content }) => contentText(content))
      .join("\n\n"),
    tools: tools.map(({ function: tool }) => ({
      name: tool.name,
      description: "description" in tool ? contentText(tool.description) : "",
      parameters: isRecord(tool.parameters) ? tool.parameters : { type: "object", properties: {} },
    })),
    messages: messages.filter((message) => !isSystem(message)).map(messageOf),
    results: [],
    calls: 0,
  };
}

function messageOf({
  role,
  content,
  tool_call_id: callId,
  tool_calls: calls,
}: ChatMessage): Message {
  const text = contentText(content);
  if (role === "tool") return { role, callId: callId ?? "", text, isError: false };
  if (role !== "assistant") return { role: "user", text };
  const toolCalls = (calls ?? []).map(({ id, function: { name, arguments: args } }) => {
    return { id, name, arguments: isRecord(parseJson(args)) ? args : "{}" };
  });
  return { role, text, toolCalls };
}
