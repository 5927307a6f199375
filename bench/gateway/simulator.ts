import type { Script, ScriptedReply } from "../../shared/agent/script.ts";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { contentText } from "../../shared/model/wire.ts";
import { hashText } from "../../shared/random.ts";
import type { Clock } from "./cache/cache.ts";
import { type CacheSettings, createCache } from "./cache/index.ts";
import { type Completion, plainBody, streamWrites } from "./completion.ts";
import { JSON_HEADERS, type Playback, play, STREAM_HEADERS } from "./playback.ts";
import {
  callTimeMs,
  PROFILES,
  type Profile,
  type ProfileName,
  prefillShiftMs,
} from "./profiles.ts";
import { type ChatRequest, checkToolResults, Refusal } from "./request.ts";
import { SCRIPTS } from "./scripts.ts";
import type { Backend, Call } from "./server.ts";

const CONTEXT_TOKENS = 128_000;

export interface SimulatorSettings extends CacheSettings {
  readonly profile: ProfileName;
  readonly seed: number;
  /** In place of the usual ones. */
  readonly scripts?: readonly Script[];
}

let completions = 0;

/** A provider with scripted models, seeded delays and a prefix cache, which starts cold. */
export function simulator(settings: SimulatorSettings, cacheClock?: Clock): Backend {
  const { seed } = settings;
  const profile = PROFILES[settings.profile];
  const cache = createCache(settings, cacheClock);
  return async (call, response) => {
    const reply = complete(call, 0, settings.scripts); // First, so that a refused request leaves the cache alone.
    const { readTokens, writtenTokens, store } = cache.lookUp(call.prompt, call.tokenizer);
    const completion = {
      ...reply,
      cachedTokens: readTokens,
      writtenTokens: writtenTokens ?? undefined,
    };
    const totalMs = callTimeMs(
      profile,
      `${seed} ${call.conversation} ${call.number} ${call.attempt}`,
    );
    const latenessMs = await play(
      layOut(completion, call.request, profile, totalMs),
      call.receivedAt + prefillShiftMs(profile, completion.inputTokens - readTokens),
      response,
    );
    if (latenessMs === null) return { usage: NO_USAGE };

    store?.();
    const { inputTokens: input, outputTokens: output } = completion;
    return {
      usage: { input, output, cacheRead: readTokens, cacheWrite: writtenTokens },
      latenessMs,
    };
  };
}

/** The scripted reply to a call. Refuses what a provider would. */
export function complete(
  { request, prompt, tokenizer }: Call,
  cachedTokens: number,
  scripts = SCRIPTS,
): Completion {
  checkToolResults(request.messages);
  if (prompt.tokenCount > CONTEXT_TOKENS) {
    const message = `The maximum context length is ${CONTEXT_TOKENS} tokens, and this prompt has ${prompt.tokenCount}.`;
    throw new Refusal(400, "context_length_exceeded", message);
  }
  const { reasoning, text = "", calls = [] } = scriptedReply(request, scripts);
  // Ids go back into later prompts, so they may depend on the conversation's text and nothing else.
  const stem = hashText(
    `${contentText(request.messages[1]?.content)} ${request.messages.length}`,
  ).toString(36);
  const toolCalls = calls.map(({ name, args }, index) => ({
    id: `call_${stem}_${index}`,
    name,
    arguments: JSON.stringify(args),
  }));
  const written = [text, ...toolCalls.flatMap((call) => [call.name, call.arguments])];
  if (reasoning) written.push(reasoning);
  const whole: Completion = {
    id: `chatcmpl-${process.pid}-${++completions}`,
    reasoning,
    text,
    calls: toolCalls,
    finishReason: calls.length > 0 ? "tool_calls" : "stop",
    inputTokens: prompt.tokenCount,
    cachedTokens,
    outputTokens: written.reduce((sum, part) => sum + tokenizer.count(part), 0),
  };
  return withinLimit(whole, request.max_completion_tokens ?? request.max_tokens);
}

function scriptedReply(body: ChatRequest, scripts: readonly Script[]): ScriptedReply {
  const { messages, tools = [], tool_choice: toolChoice, response_format: responseFormat } = body;
  const all = messages.map(({ role, content }) => ({ role, text: contentText(content) }));
  const hasSystem = all[0]?.role === "system" || all[0]?.role === "developer";
  const system = hasSystem ? (all.shift()?.text ?? "") : "";
  const request = {
    system,
    messages: all,
    tools: tools.map((tool) => tool.function),
    toolChoice,
    responseFormat,
  };
  for (const script of scripts) {
    const reply = script(request);
    if (reply) return reply;
  }
  throw new Error("no script answered");
}

function withinLimit(whole: Completion, limit: number | null | undefined): Completion {
  if (!limit || whole.outputTokens <= limit) return whole;
  const cut = (text: string): string =>
    text.slice(0, Math.floor((text.length * limit) / whole.outputTokens)).toWellFormed();
  const reasoning = whole.reasoning && cut(whole.reasoning);
  const calls = whole.calls.map((call) => ({ ...call, arguments: cut(call.arguments) }));
  return {
    ...whole,
    reasoning,
    text: cut(whole.text),
    calls,
    finishReason: "length",
    outputTokens: limit,
  };
}

function layOut(
  completion: Completion,
  request: ChatRequest,
  profile: Profile,
  totalMs: number,
): Playback {
  if (!request.stream) {
    return {
      status: 200,
      headers: JSON_HEADERS,
      writes: [{ atMs: totalMs, text: plainBody(completion, request) }],
    };
  }
  const texts = streamWrites(completion, request);
  const gapMs = (totalMs * (1 - profile.firstDeltaShare)) / Math.max(1, texts.length - 1);
  const writes = texts.map((text, index) => ({
    atMs: totalMs - (texts.length - 1 - index) * gapMs,
    text,
  }));
  return { status: 200, headers: STREAM_HEADERS, writes };
}
