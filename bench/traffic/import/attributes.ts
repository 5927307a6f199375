// What a span's attributes say, in any of four conventions: the current `gen_ai.*` attributes, the
// older ones, OpenInference's and the AI SDK's.
import { type Reconciled, reconcileUsage } from "../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { type Fields, recordsOf } from "../response.ts";
import { type Content, CUT_SHORT, fieldsIn, type Logged, NO_CONTENT, unpacked } from "./logged.ts";
import { type Attributes, listOf } from "./otel-values.ts";

/** An event of a span, or a log record. */
export interface Event {
  readonly name: string;
  readonly fields: Fields;
}

interface About {
  readonly name: string;
  readonly failed: boolean;
  readonly hasDropped: boolean;
  readonly events: readonly Event[];
}

type Setup = Omit<Content, "input" | "output">;

const CHAT_OPERATIONS: readonly unknown[] = [
  "chat",
  "generate_content",
  "text_completion",
  "completion",
];
const INPUTS = [
  "gen_ai.input.messages",
  "gen_ai.prompt",
  "llm.input_messages",
  "ai.prompt.messages",
];
const OUTPUTS = ["gen_ai.output.messages", "gen_ai.completion", "llm.output_messages"];
const SESSIONS = [
  "gen_ai.conversation.id",
  "session.id",
  "langfuse.session.id",
  "langsmith.metadata.thread_id",
  "traceloop.association.properties.session_id",
  "traceloop.association.properties.thread_id",
  "ai.telemetry.metadata.sessionId",
  "ai.telemetry.metadata.threadId",
];
const HIDDEN = "__REDACTED__";
const SETTINGS = {
  genAi:
    "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or TRACELOOP_TRACE_CONTENT=true for OpenLLMetry, or import its log records too",
  openInference: "set OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS to false",
  aiSdk: "set recordInputs and recordOutputs in the AI SDK's telemetry",
};
/** Two different values of exactly the greatest length were cut to it, unless they are shorter than this. */
const LEAST_CUT_CHARS = 128;

export function readAttributes(
  attributes: Attributes,
  about: About,
): Pick<Logged, "session" | "input" | "tool" | "call"> & { setup?: Setup } {
  const first = firstIn(attributes);
  const session = first(...SESSIONS)?.toString();
  const operation = first("openinference.span.kind", "gen_ai.operation.name", "ai.operationId");
  if (["TOOL", "execute_tool", "ai.toolCall"].includes(String(operation))) {
    const name = String(
      first("gen_ai.tool.name", "tool.name", "ai.toolCall.name") ??
        about.name.replace(/^execute_tool /, ""),
    );
    return {
      session,
      tool: { name, callId: first("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")?.toString() },
    };
  }
  if (!isModelCall(attributes))
    return {
      session,
      input: first("input.value", "gen_ai.input.messages", "ai.prompt", "traceloop.entity.input"),
    };

  const setting = attributes.has("openinference.span.kind")
    ? "openInference"
    : attributes.has("ai.operationId")
      ? "aiSdk"
      : "genAi";
  const call = {
    ...usageOf(attributes),
    source: about.name,
    failed: about.failed,
    responseId: first("gen_ai.response.id", "ai.response.id")?.toString(),
    firstChunkMs: Number(
      first("ai.response.msToFirstChunk") ??
        1000 * Number(first("gen_ai.response.time_to_first_chunk")),
    ),
    content:
      cutReason(attributes, about) ??
      contentIn(attributes, about.events) ??
      NO_CONTENT + SETTINGS[setting],
  };
  return { session, call, setup: setupIn(attributes) };
}

export function usageOf(attributes: Attributes): Reconciled {
  const count = (...names: string[]): number[] =>
    names.map((name) => Number(attributes.get(name) ?? Number.NaN));
  const [genAi, llm, ai] = ["gen_ai.usage.", "llm.token_count.", "ai.usage."];
  return reconcileUsage({
    input: count(
      `${genAi}input_tokens`,
      `${genAi}prompt_tokens`,
      `${llm}prompt`,
      `${ai}inputTokens`,
      `${ai}promptTokens`,
    ),
    output: count(
      `${genAi}output_tokens`,
      `${genAi}completion_tokens`,
      `${llm}completion`,
      `${ai}outputTokens`,
      `${ai}completionTokens`,
    ),
    cacheRead: count(
      `${genAi}cache_read.input_tokens`,
      `${genAi}cache_read_input_tokens`,
      `${llm}prompt_details.cache_read`,
      `${ai}cachedInputTokens`,
    ),
    cacheWrite: count(
      `${genAi}cache_write.input_tokens`,
      `${genAi}cache_creation.input_tokens`,
      `${genAi}cache_creation_input_tokens`,
      `${llm}prompt_details.cache_write`,
      `${ai}inputTokenDetails.cacheWriteTokens`,
    ),
    total: count(
      `${genAi}total_tokens`,
      "llm.usage.total_tokens",
      `${llm}total`,
      `${ai}totalTokens`,
    ),
    reasoning: count(`${genAi}reasoning_tokens`, `${llm}completion_details.reasoning`).find(
      Boolean,
    ),
  });
}

/** Gives undefined where either side is missing. */
export function contentIn(attributes: Attributes, given: readonly Event[]): Content | undefined {
  const first = firstIn(attributes);
  // Logfire keeps the events in an attribute.
  const events = [
    ...given,
    ...recordsOf(unpacked(first("events"))).map((fields) => ({
      name: String(fields["event.name"]),
      fields,
    })),
  ];
  const asked = events.flatMap(({ name, fields }) => {
    const [, role] = /^gen_ai\.(\w+)\.message$/.exec(name) ?? [];
    return role ? { role, tool_call_id: fields.id, ...fields } : [];
  });
  const choice = events.find(({ name }) => name === "gen_ai.choice")?.fields;
  const replied =
    choice &&
    (isRecord(unpacked(choice.message))
      ? unpacked(choice.message)
      : { ...choice, content: choice.message ?? choice.content });
  const [text, calls] = [
    first("ai.response.text", "ai.response.object"),
    first("ai.response.toolCalls"),
  ];
  const [input = [], output = []] = [
    [firstList(attributes, INPUTS), asked],
    [
      firstList(attributes, OUTPUTS),
      replied ? [replied] : [],
      text || calls ? [{ content: text, tool_calls: calls }] : [],
    ],
  ].map((lists) => lists.find(({ length }) => length > 0)?.map(messageOf));
  const isHidden = ({ content }: Fields): boolean => content === HIDDEN;
  const isBlank = ({ content, tool_calls: uses }: Fields): boolean =>
    content == null && listOf(uses).length === 0;
  if ([input, output].some((side) => side.every(isBlank) || side.some(isHidden))) return undefined;
  return {
    input,
    output: output.map((one) => ({ ...one, role: "assistant" })),
    ...setupIn(attributes),
  };
}

/** The fields of an event may stand in its body, or as JSON in one attribute. */
export function eventOf(name: unknown, attributes: Attributes, body?: unknown): Event {
  const fields = {
    ...Object.fromEntries(attributes),
    ...fieldsIn(attributes.get("gen_ai.event.content")),
    ...fieldsIn(body),
  };
  return { name: String(name), fields };
}

function firstIn(attributes: Attributes): (...names: string[]) => unknown {
  return (...names) => names.map((name) => attributes.get(name)).find(Boolean);
}

function isModelCall(attributes: Attributes): boolean {
  const [kind, own] = [attributes.get("openinference.span.kind"), attributes.get("ai.operationId")];
  if (own) return /\.do(Generate|Stream)$/.test(String(own));
  if (kind) return kind === "LLM";
  const operation = attributes.get("gen_ai.operation.name") ?? attributes.get("llm.request.type");
  if (operation) return CHAT_OPERATIONS.includes(operation);
  const telling = /^gen_ai\.(usage|prompt|completion|input|output|request\.model)/;
  return [...attributes.keys()].some((key) => telling.test(key));
}

function cutReason(attributes: Attributes, { hasDropped }: About): string | undefined {
  const wholes = [...INPUTS, ...OUTPUTS].flatMap((name) => attributes.get(name) ?? []);
  if (hasDropped && wholes.length < 2)
    return `${CUT_SHORT}raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, which is 128 unless you set it`;
  const texts = new Set([...attributes.values()].filter((value) => typeof value === "string"));
  const longest = [...texts].reduce((most, { length }) => Math.max(most, length), LEAST_CUT_CHARS);
  const isRound = longest % 50 === 0 || Number.isInteger(Math.log2(longest));
  const isCut =
    (isRound && [...texts].filter(({ length }) => length === longest).length > 1) ||
    wholes.some(
      (one) =>
        typeof one === "string" &&
        /^\[\s*\{\s*"/.test(one) &&
        !one.trimEnd().endsWith("}]") &&
        !parseJson(one),
    );
  return isCut
    ? `${CUT_SHORT}raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or your backend's limit on a value`
    : undefined;
}

function setupIn(attributes: Attributes): Setup {
  const first = firstIn(attributes);
  const listed = firstList(attributes, [
    "gen_ai.tool.definitions",
    "llm.request.functions",
    "llm.tools",
    "ai.prompt.tools",
  ]);
  const { function_tools: own, output_tools: last } = fieldsIn(first("model_request_parameters"));
  const pydantics = [own, last]
    .flatMap(recordsOf)
    .map((tool) => ({ ...tool, parameters: tool.parameters_json_schema }));
  const tools =
    listed.length > 0
      ? listed.map((raw) => (isRecord(raw) && isRecord(raw.tool) ? raw.tool.json_schema : raw))
      : pydantics;
  return {
    system: partsOf(first("gen_ai.system_instructions")),
    tools: tools.length > 0 ? tools : undefined,
    model: first("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id"),
    stream: first("gen_ai.request.stream", "llm.is_streaming") === true,
  };
}

function messageOf(raw: unknown): Fields {
  const outer = isRecord(raw) ? raw : {};
  const message = isRecord(outer.message) ? outer.message : outer;
  const inner = (list: unknown, name: string): unknown[] =>
    listOf(unpacked(list)).map((one) => one[name] ?? one);
  const parts = inner(message.contents, "message_content");
  const content = parts.length > 0 ? parts : partsOf(message.parts ?? message.content);
  return {
    role: message.role ?? "user",
    content,
    tool_call_id: message.tool_call_id,
    tool_calls: inner(message.tool_calls, "tool_call"),
  };
}

/** Attributes hold only text, so a list of parts may stand there as JSON. */
function partsOf(content: unknown): unknown {
  const parts = typeof content === "string" && /^\[\s*\{/.test(content) && parseJson(content);
  const isPart = (part: unknown): boolean =>
    isRecord(part) &&
    /^(text|image|tool|input_|output_)/.test(String(part.type ?? Object.keys(part)));
  return Array.isArray(parts) && parts.every(isPart) ? parts : content;
}

/** The first of these lists that the span has, as one attribute or as `NAME.0.role` and so on. */
function firstList(attributes: Attributes, names: readonly string[]): unknown[] {
  for (const name of names) {
    const whole = unpacked(attributes.get(name));
    const list = Array.isArray(whole) ? whole : listOf(treeUnder(attributes, `${name}.`));
    if (list.length > 0) return list;
  }
  return [];
}

function treeUnder(attributes: Attributes, prefix: string): Fields {
  const root: Fields = Object.create(null);
  for (const [key, value] of attributes) {
    if (!key.startsWith(prefix)) continue;
    const path = key.slice(prefix.length).split(".");
    const leaf = path.pop() as string;
    let node = root;
    for (const name of path) {
      if (!Object.hasOwn(node, name) || !isRecord(node[name])) node[name] = Object.create(null);
      node = node[name] as Fields;
    }
    node[leaf] = value;
  }
  return root;
}
