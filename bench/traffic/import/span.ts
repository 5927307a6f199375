// What one OpenTelemetry span says of a model call, in any of three conventions: the current
// `gen_ai.*` attributes, the older ones, and OpenInference's.
import type { Usage } from "../../../shared/agent/usage.ts";
import { reconcileUsage } from "../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { reported } from "../response.ts";

export type Attributes = ReadonlyMap<string, unknown>;

type Tree = Record<string, unknown>;

const CHAT_OPERATIONS: readonly unknown[] = ["chat", "generate_content", "text_completion"];
const HIDDEN = "__REDACTED__";

/** Some conventions put the messages on an event, so the events' attributes count as the span's. */
export function attributesOf(span: Tree): Attributes {
  const owners = [...listOf(span.events), span];
  return new Map(owners.flatMap((owner) => entriesOf(owner.attributes)));
}

export function isModelCall(attributes: Attributes): boolean {
  const kind = attributes.get("openinference.span.kind");
  if (kind) return kind === "LLM";
  const operation = attributes.get("gen_ai.operation.name") ?? attributes.get("llm.request.type");
  if (operation) return CHAT_OPERATIONS.includes(operation) || operation === "completion";
  const telling = /^gen_ai\.(usage|prompt|completion|input|output|request\.model)/;
  return [...attributes.keys()].some((key) => telling.test(key));
}

export function usageOf(attributes: Attributes): Usage | undefined {
  const count = (...names: string[]): number[] =>
    names.map((name) => Number(attributes.get(name) ?? Number.NaN));
  const [genAi, llm] = ["gen_ai.usage.", "llm.token_count."];
  const { usage } = reconcileUsage({
    input: count(`${genAi}input_tokens`, `${genAi}prompt_tokens`, `${llm}prompt`),
    output: count(`${genAi}output_tokens`, `${genAi}completion_tokens`, `${llm}completion`),
    cacheRead: count(
      `${genAi}cache_read.input_tokens`,
      `${genAi}cache_read_input_tokens`,
      `${llm}prompt_details.cache_read`,
    ),
    cacheWrite: count(
      `${genAi}cache_creation.input_tokens`,
      `${genAi}cache_creation_input_tokens`,
      `${llm}prompt_details.cache_write`,
    ),
    total: count(`${genAi}total_tokens`, "llm.usage.total_tokens", `${llm}total`),
  });
  return reported(usage);
}

export interface SpanContent {
  readonly request: { messages: unknown[]; tools: unknown[]; model: unknown };
  readonly output: unknown[];
  readonly stream: boolean;
}

/** The messages are left for `readMessages`. Undefined where the span lacks either side. */
export function contentOf(attributes: Attributes): SpanContent | undefined {
  const messages = (...names: string[]): unknown[] =>
    firstList(attributes, names).flatMap((raw) => (isRecord(raw) ? (messageOf(raw) ?? []) : []));
  const input = messages("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages");
  const [reply] = messages("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages");
  if (input.length === 0 || !reply) return undefined;
  const instructions = attributes.get("gen_ai.system_instructions");
  const system = instructions ? [{ role: "system", content: partsOf(instructions) }] : [];
  const tools = firstList(attributes, [
    "gen_ai.tool.definitions",
    "llm.request.functions",
    "llm.tools",
  ]).map((raw) => {
    const schema = isRecord(raw) && isRecord(raw.tool) ? raw.tool.json_schema : raw;
    return parsed(schema);
  });
  const first = (...names: string[]): unknown =>
    names.map((name) => attributes.get(name)).find(Boolean);
  const model = first("gen_ai.request.model", "gen_ai.response.model", "llm.model_name");
  return {
    request: { messages: [...system, ...input], tools, model },
    output: [{ ...reply, role: "assistant" }],
    stream: first("gen_ai.request.stream", "llm.is_streaming") === true,
  };
}

/** Gives undefined for a message whose content was hidden or never captured. */
function messageOf(raw: Tree): Tree | undefined {
  const message = isRecord(raw.message) ? raw.message : raw;
  const inner = (list: unknown, name: string): unknown[] =>
    listOf(parsed(list)).map((one) => one[name] ?? one);
  const parts = inner(message.contents, "message_content");
  const content = parts.length > 0 ? parts : partsOf(message.parts ?? message.content);
  const calls = inner(message.tool_calls, "tool_call");
  if (content === HIDDEN || (content == null && calls.length === 0)) return undefined;
  return { ...message, role: message.role ?? "user", content, tool_calls: calls };
}

/** Attributes hold only text, so a list of parts may stand there as JSON. */
function partsOf(content: unknown): unknown {
  const parts = typeof content === "string" && content.startsWith("[{") && parseJson(content);
  const isPart = (part: unknown): boolean =>
    isRecord(part) && /^(text|image|tool)/.test(String(part.type));
  return Array.isArray(parts) && parts.every(isPart) ? parts : content;
}

/** The first of these lists that the span has, as one attribute or as `NAME.0.role` and so on. */
function firstList(attributes: Attributes, names: readonly string[]): unknown[] {
  for (const name of names) {
    const whole = parsed(attributes.get(name));
    const list = Array.isArray(whole) ? whole : listOf(treeUnder(attributes, `${name}.`));
    if (list.length > 0) return list;
  }
  return [];
}

function treeUnder(attributes: Attributes, prefix: string): Tree {
  const root: Tree = Object.create(null);
  for (const [key, value] of attributes) {
    if (!key.startsWith(prefix)) continue;
    const path = key.slice(prefix.length).split(".");
    const leaf = path.pop() as string;
    let node = root;
    for (const name of path) {
      if (!Object.hasOwn(node, name) || !isRecord(node[name])) node[name] = Object.create(null);
      node = node[name] as Tree;
    }
    node[leaf] = value;
  }
  return root;
}

/** An array, or an object whose keys are positions. */
function listOf(list: unknown): Tree[] {
  return typeof list === "object" && list ? Object.values(list).filter(isRecord) : [];
}

function parsed(value: unknown): unknown {
  return typeof value === "string" ? parseJson(value) : value;
}

function entriesOf(pairs: unknown): [string, unknown][] {
  return listOf(pairs).map(({ key, value }) => [String(key), plainValue(value)]);
}

/** OTLP wraps each value in an object that names its type, as in `{ "intValue": "7" }`. */
function plainValue(wrapped: unknown): unknown {
  if (!isRecord(wrapped)) return wrapped;
  const [[type, value] = []] = Object.entries(wrapped);
  if (!isRecord(value)) return type?.startsWith("int") ? Number(value) : value;
  return type?.startsWith("array")
    ? listOf(value.values).map(plainValue)
    : Object.fromEntries(entriesOf(value.values));
}
