import { isRecord } from "../../../shared/text/strings.ts";
import type { MediaRules } from "../media.ts";
import type { ChatMessage, ChatTool } from "../request.ts";
import { digest, encryptedTokens } from "./blocks.ts";
import { declarationOf } from "./declarations.ts";
import { byType, callsOf, type Framing, isDeferred, type Piece } from "./framing.ts";
import type { ModelName } from "./model-name.ts";

const MESSAGE_TOKENS = 3;
/** A tool_choice that names a function opens the call for the model. */
const NAMED_CHOICE_TOKENS = 9;
const FORMAT_TOKENS = 6;
const ENVELOPE_BYTES = 700;
/** The instructions of a hosted tool, by the start of its type. OpenAI does not publish them. */
const HOSTED_TOKENS = { custom: 0, namespace: 0, mcp: 100, tool_search: 100, web_search: 280 };
const USUAL_HOSTED_TOKENS = 600;

export function openAiFraming(model: ModelName, name: string, path: string): Framing {
  const reasons = model.line === "o" || model.version >= 5;
  const isChat = path !== "/responses";
  const isGpt5 = model.line === "gpt" && model.version >= 5;
  const toolsTokens = 10 + (reasons ? 4 : 0) + (isChat ? (isGpt5 ? 82 : 2) : 0);
  const callTokens = (reasons ? 6 : 0) + (isChat ? 6 : isGpt5 ? 6 : 3);
  // These models wrap parallel calls in one call of a tool of their own.
  const wraps = isChat ? !reasons : isGpt5 && model.version >= 5.2;
  // Each call after a message's first has a head of its own.
  const parallelTokens = (isChat ? 8 : 4) + (wraps ? 8 : 0);

  function head(message: ChatMessage & { name?: unknown }): Piece {
    const { role, name, content, encrypted_reasoning: encrypted } = message;
    const calls = callsOf(message);
    const texts: unknown[] = [role === "developer" ? "system" : role];
    if (role !== "tool" && name) texts.push(name);
    // A summary stands for the reasoning that the provider has stored.
    if (!isChat && !encrypted && message.reasoning_content) texts.push(message.reasoning_content);
    // A function's name heads both its call and its result. Ids never reach the model.
    for (const call of calls) texts.push(call.name, call.name + call.input);

    let extraTokens = MESSAGE_TOKENS + encryptedTokens(encrypted, ENVELOPE_BYTES);
    if (role === "tool") extraTokens--;
    if (role === "assistant" && content?.length) {
      // A reasoning model names the channel of its text. Calls after a text are a second message.
      extraTokens += (reasons ? 2 : 0) + (calls.length > 0 ? MESSAGE_TOKENS + 1 : 0);
    }
    extraTokens += calls.length * callTokens + Math.max(0, calls.length - 1) * parallelTokens;
    return { text: texts.join(" "), extraTokens, identity: digest(encrypted) };
  }

  return {
    tools: (tools) => [toolsPiece(tools, toolsTokens)],
    head,
    steering: ({ format }) => ({
      text: format ? `${format.name ?? ""}\n\n${JSON.stringify(format.schema ?? {}, shown)}` : "",
      extraTokens: format ? FORMAT_TOKENS : 0,
    }),
    keepsReasoning: isGpt5 && model.version >= 5.6,
    partTokens: 0,
    closingTokens: (choice) => (reasons ? 2 : 3) + (isRecord(choice) ? NAMED_CHOICE_TOKENS : 0),
    contextTokens: contextOf(model),
    media: { image: imageRule(model, name), pageTokens: 800 },
  };
}

/** The decoder enforces these two keywords, and the model is not shown them. */
function shown(key: string, value: unknown): unknown {
  const isEnforced = key === "required" ? Array.isArray(value) : key === "additionalProperties";
  return isEnforced ? undefined : value;
}

function toolsPiece(tools: readonly ChatTool[], frameTokens: number): Piece {
  let text = "";
  let extraTokens = tools.length > 0 ? frameTokens : 0;
  for (const tool of tools) {
    if (isDeferred(tool)) continue;
    text += tool.function ? declarationOf(tool.function) : JSON.stringify(tool);
    if (!tool.function) extraTokens += byType(HOSTED_TOKENS, tool) ?? USUAL_HOSTED_TOKENS;
  }
  return { text, extraTokens };
}

/** The largest window in each generation, so that no prompt is refused which a provider takes. */
function contextOf({ line, version }: ModelName): number {
  if (line === "o") return 200_000;
  if (version >= 5.4 || version === 4.1) return 1_050_000;
  return version >= 5 ? 400_000 : 128_000;
}

function imageRule({ line, version }: ModelName, name: string): MediaRules["image"] {
  const [isMini, isNano] = [name.includes("mini"), name.includes("nano")];
  if (line === "o") return version >= 4 ? byPatches(1.72) : byTiles(75, 150);
  if (version <= 4) return isMini ? byTiles(2833, 5667) : byTiles(85, 170);
  if (version >= 5.4) return byPatches(1.2, 2500);
  if (isMini || isNano) return byPatches(version >= 5 ? 1.2 : isMini ? 1.62 : 2.46);
  if (version >= 5.2) return byPatches(1.2);
  return version >= 5 ? byTiles(70, 140) : byTiles(85, 170);
}

/** The picture is shrunk to fit 2,048 pixels, then to 768 on its short side, and cut into squares. */
function byTiles(baseTokens: number, tileTokens: number): MediaRules["image"] {
  return ({ width, height }, detail) => {
    if (detail === "low") return baseTokens;
    const scale = Math.min(1, 2048 / Math.max(width, height), 768 / Math.min(width, height));
    const tiles = (side: number): number => Math.ceil(Math.round(side * scale) / 512);
    return baseTokens + tileTokens * tiles(width) * tiles(height);
  };
}

function byPatches(tokensPerPatch: number, mostPatches = 1536): MediaRules["image"] {
  return ({ width, height }) =>
    Math.ceil(
      Math.min(mostPatches, Math.ceil(width / 32) * Math.ceil(height / 32)) * tokensPerPatch,
    );
}
