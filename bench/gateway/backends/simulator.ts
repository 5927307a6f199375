import type { Script, ScriptedReply } from "../../../shared/agent/script.ts";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { contentText } from "../../../shared/model/wire.ts";
import { hashOnward, hashText } from "../../../shared/random.ts";
import { Refusal } from "../../core/http.ts";
import type { Clock } from "../cache/cache.ts";
import { type CacheSettings, createCache } from "../cache/index.ts";
import { cacheModelFor } from "../cache/models.ts";
import type { Backend, Call } from "../call.ts";
import { completionOf, layOut } from "../completion.ts";
import { play } from "../playback.ts";
import { PROFILES, type Profile, type ProfileName, paceOf, SIMULATED_MODEL } from "../profiles.ts";
import type { Completion } from "../protocols/protocol.ts";
import type { ChatMessage, ChatRequest } from "../request.ts";
import { checkToolResults } from "../request.ts";
import type { Replay } from "./replay.ts";
import { ownContextTokens, SCRIPTS } from "./scripts.ts";

const REASONING = "This is simulated reasoning.";

/** A first message can be long, and comes again in each call as the same object. */
const textHashes = new WeakMap<ChatMessage, number>();

export interface SimulatorSettings extends CacheSettings {
  readonly profile: ProfileName;
  readonly seed: number;
  /** These scripts take the place of the usual ones. */
  readonly scripts?: readonly Script[];
  /** Answers the calls that have a place in a recording. The scripts answer the others. */
  readonly replay?: Replay;
  /** Whether a reply that has a recorded pace keeps it. */
  readonly paced?: boolean;
}

/** A provider with scripted models, seeded delays and a prefix cache, which starts cold. */
export function simulator(settings: SimulatorSettings, cacheClock?: Clock): Backend {
  const { seed, replay, paced } = settings;
  const profile: Profile = PROFILES[settings.profile];
  const cache = createCache(settings, cacheClock);
  return async (call, response) => {
    const recorded = replay?.replyTo(call);
    // This comes first, so that a refused request leaves the cache alone.
    const reply = recorded ? completionOf(recorded, call) : complete(call, 0, settings.scripts);
    const model = cacheModelFor(call.request, call.protocol.vendor, settings.cache);
    const lookup = cache.lookUp(call.prompt, model, call.tokenizer);
    const { readTokens, writtenTokens, longWrittenTokens, store } = lookup;
    // Where the input is a provider's count, the cache serves the same share of that.
    const scale = reply.inputTokens / call.prompt.tokenCount;
    const usage = {
      input: reply.inputTokens,
      output: reply.outputTokens,
      cacheRead: Math.round(readTokens * scale),
      cacheWrite: writtenTokens && Math.floor(writtenTokens * scale),
    };
    const longWriteTokens = longWrittenTokens ? Math.floor(longWrittenTokens * scale) : undefined;
    const completion = {
      ...reply,
      cachedTokens: usage.cacheRead,
      writtenTokens: usage.cacheWrite ?? undefined,
      longWrittenTokens: longWriteTokens,
      tokensPerDelta: profile.tokensPerDelta?.[call.protocol.vendor],
    };
    const key = `${seed} ${call.conversation} ${call.number} ${call.attempt}`;
    const pace =
      (paced && recorded?.pace) ||
      paceOf(profile, key, usage.input - usage.cacheRead, usage.output);
    const latenessMs = await play(layOut(completion, call, pace), call.receivedAt, response);
    const unmatched = replay && !recorded;
    if (latenessMs === null) return { usage: NO_USAGE, unmatched };

    store?.(reply.reasoning ? undefined : reply.text);
    const replyKey = recorded && replay?.keyOf(recorded);
    return {
      usage,
      longWriteTokens,
      latenessMs,
      plannedMs: pace.totalMs,
      unmatched,
      replyKey,
      endsTurn: recorded?.endsTurn,
    };
  };
}

/** The scripted reply to a call. Refuses what a provider would. */
export function complete(call: Call, cachedTokens: number, scripts = SCRIPTS): Completion {
  const { request, prompt } = call;
  checkToolResults(request.messages);
  const contextTokens =
    (request.model === SIMULATED_MODEL &&
      ownContextTokens(contentText(request.messages[0]?.content))) ||
    prompt.content.framing.contextTokens;
  if (prompt.tokenCount > contextTokens) {
    const message = `The maximum context length is ${contextTokens} tokens, and this prompt has ${prompt.tokenCount}.`;
    throw new Refusal(400, "context_length_exceeded", message);
  }
  const scripted = scriptedReply(request, scripts);
  const {
    reasoning = call.showsReasoning ? REASONING : undefined,
    text = "",
    calls = [],
  } = scripted;
  // Ids go back into later prompts, so they may depend on the conversation's text and nothing else.
  const stem = hashOnward(textHashOf(request.messages[1]), ` ${request.messages.length}`).toString(
    36,
  );
  const toolCalls = calls.map(({ name, args }, index) => ({
    id: `call_${stem}_${index}`,
    name,
    arguments: JSON.stringify(args),
  }));
  const message = { role: "assistant" as const, text, toolCalls };
  const whole = { ...completionOf({ message, reasoning }, call), cachedTokens };
  return withinLimit(whole, request.max_completion_tokens ?? request.max_tokens);
}

function textHashOf(message: ChatMessage | undefined): number {
  if (!message) return hashText("");
  const hash = textHashes.get(message) ?? hashText(contentText(message.content));
  textHashes.set(message, hash);
  return hash;
}

function scriptedReply(body: ChatRequest, scripts: readonly Script[]): ScriptedReply {
  const { messages, tools = [], tool_choice: toolChoice, response_format: responseFormat } = body;
  const all = messages.map(({ role, content }) => ({ role, text: contentText(content) }));
  const hasSystem = all[0]?.role === "system" || all[0]?.role === "developer";
  const system = hasSystem ? (all.shift()?.text ?? "") : "";
  const request = {
    system,
    messages: all,
    tools: tools.flatMap((tool) => tool.function ?? []),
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
  if (limit == null || whole.outputTokens <= limit) return whole;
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
