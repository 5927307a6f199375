// Tracing tools keep a request and its reply as each library had them. This gives them the form of
// chat messages: from LangChain's classes, Responses' items, Gemini's parts and the AI SDK's.
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { type Skip, Unusable } from "../messages.ts";
import { type Fields, recordsOf } from "../response.ts";
import { type Content, fieldOf, fieldsIn, unpacked } from "./logged.ts";

export interface Chat {
  readonly request: {
    messages: Fields[];
    tools: unknown[];
    model: unknown;
    response_format: unknown;
  };
  readonly output: Fields[];
}

const KNOWN_ROLE = /^(system|developer|user|human|assistant|ai|model|tool|function)$/i;
/** LangChain joins a chat into one text with these, for a tracer that takes no messages. */
const SPEAKER = /^(System|Human|AI|Tool): /m;
const PYTHON_TOKEN = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:True|False|None)\b/gs;

/** `doubt` is told where the form leaves a guess. */
export function chatOf({ input, output, system, tools, model }: Content, doubt: Skip): Chat {
  const request = unpacked(input);
  const config = fieldOf(request, "config") ?? request;
  const instructions =
    system ??
    fieldOf(config, "system", "instructions", "systemInstruction") ??
    fieldOf(unpacked(output), "instructions");
  const all = messagesIn(request, "user", doubt);
  // Langfuse's handler for LangChain appends the tools as messages.
  const isTool = ({ role, content }: Fields): boolean =>
    role === "tool" && isRecord(content) && isRecord(content.function ?? content.input_schema);
  const messages = all.filter((one) => !isTool(one));
  const hasSystem = messages.some(({ role }) => role === "system" || role === "developer");
  const offered = [unpacked(tools ?? fieldOf(config, "tools")) ?? []].flat().map(unpacked);
  return {
    request: {
      messages:
        instructions && !hasSystem
          ? [
              ...messageOf({
                role: "system",
                content: fieldOf(instructions, "parts") ?? instructions,
              }),
              ...messages,
            ]
          : messages,
      tools: [
        ...offered.flatMap((tool) => fieldOf(tool, "functionDeclarations") ?? tool),
        ...all.filter(isTool).map(({ content }) => content),
      ],
      model: model ?? fieldOf(request, "model"),
      response_format: fieldOf(request, "responseFormat"),
    },
    output: messagesIn(replyIn(unpacked(output)), "assistant", doubt).map((one) => ({
      ...one,
      role: "assistant",
    })),
  };
}

/** The user's latest words in what a root was given, if it has any. */
export function wordsIn(input: unknown): string | undefined {
  const given = unpacked(input);
  try {
    const named = fieldOf(given, "question", "query", "text") ?? given;
    const { content } =
      messagesIn(named, "user", () => {}).findLast(({ role }) =>
        /^(user|human)$/.test(String(role)),
      ) ?? {};
    return typeof content === "string"
      ? content
      : recordsOf(content)
          .map((part) => part.text ?? part.content ?? "")
          .join("");
  } catch (error) {
    if (error instanceof Unusable) return undefined;
    throw error;
  }
}

function replyIn(output: unknown): unknown {
  const [first] = [fieldOf(output, "choices", "candidates", "generations") ?? []].flat(2);
  if (first) return fieldOf(first, "message", "content", "text");
  if (isRecord(output) && isRecord(output.content)) return output.content;
  return fieldOf(output, "output", "message", "messages") ?? output;
}

function messagesIn(value: unknown, role: string, doubt: Skip): Fields[] {
  if (typeof value === "string") return value ? [{ role, content: value }] : [];
  if (Array.isArray(value)) {
    const [first, second] = value;
    if (value.length === 2 && typeof first === "string" && KNOWN_ROLE.test(first))
      return [{ role: first, content: second }];
    // A list of parts is one message.
    if (recordsOf(value).some((one) => !one.role && (one.toolName || one.type === "text")))
      return messageOf({ role, content: value });
    return value.flatMap((one) => messagesIn(one, role, doubt));
  }
  if (!isRecord(value)) return [];
  const [flat] = [value.prompts].flat();
  if (typeof flat === "string" && flat.search(SPEAKER) === 0) {
    doubt("a chat that was logged as one text, and was split at the names of its roles");
    return splitChat(flat);
  }
  const isMessage =
    ["role", "kwargs", "content", "parts", "call_id"].some((name) => name in value) ||
    /^(human|ai|system|tool)$/.test(String(value.type));
  if (isMessage) return messageOf(value, role);
  return messagesIn(
    fieldOf(value, "messages", "contents", "input", "prompt", "prompts", "message"),
    role,
    doubt,
  );
}

function messageOf(raw: Fields, usualRole = "user"): Fields[] {
  const message = fieldsIn(raw.kwargs ?? raw.data ?? raw);
  const kind = String(raw.kwargs ? (message.type ?? [raw.id].flat().at(-1)) : raw.type);
  if (kind === "reasoning") return [];
  if (kind === "function_call")
    return [{ role: "assistant", tool_calls: [{ ...raw, id: raw.call_id }] }];
  if (kind === "function_call_output")
    return [{ role: "tool", tool_call_id: raw.call_id, content: raw.output }];

  const named = String(message.role ?? kind.replace(/Message(Chunk)?$/, "")).toLowerCase();
  // A tool's result may have the tool's name for its role.
  const role = KNOWN_ROLE.test(named) ? named : message.role ? "tool" : usualRole;
  const given = message.content ?? message.parts;
  const content = Array.isArray(given) ? given.flatMap(partOf) : given;
  const calls = [message.tool_calls, fieldsIn(message.additional_kwargs).tool_calls]
    .map((list) => recordsOf(unpacked(list)))
    .find(({ length }) => length > 0);
  return [{ ...message, role, content, tool_calls: calls }];
}

function partOf(part: unknown): unknown[] {
  if (typeof part === "string") return [{ text: part }];
  if (!isRecord(part)) return [part];
  const [call, result] = [fieldOf(part, "functionCall"), fieldOf(part, "functionResponse")];
  if (call || (part.toolName && !part.type))
    return [{ ...fieldsIn(call ?? part), type: "tool_call" }];
  if (result) return [{ ...fieldsIn(result), type: "tool_result" }];
  if (part.thought || /reasoning|thinking/i.test(String(part.type))) return [];
  return [
    part.type === "tool-result"
      ? { ...part, output: fieldOf(part.output, "value") ?? part.output }
      : part,
  ];
}

function splitChat(text: string): Fields[] {
  const pieces = text.split(SPEAKER).slice(1);
  return pieces.flatMap((role, at) => {
    if (at % 2 === 1) return [];
    const content = String(pieces[at + 1]).replace(/\n$/, "");
    const start = role === "AI" ? content.search(/\[\{'(name|id)': /) : -1;
    const calls =
      start < 0 ? undefined : parseJson(content.slice(start).replace(PYTHON_TOKEN, pythonToJson));
    return {
      role: role.toLowerCase(),
      content: calls ? content.slice(0, start) : content,
      tool_calls: calls,
    };
  });
}

function pythonToJson(token: string): string {
  if (!/^['"]/.test(token)) return token === "None" ? "null" : token.toLowerCase();
  const escapes: Record<string, string> = { "\\'": "'", '"': '\\"', "\\x": "\\u00" };
  return `"${token.slice(1, -1).replace(/\\.|"/gs, (one) => escapes[one] ?? one)}"`;
}
