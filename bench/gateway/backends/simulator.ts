import type { Script, ScriptedReply } from "../../../shared/agent/script.ts";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { contentText } from "../../../shared/model/wire.ts";
import { hashText } from "../../../shared/random.ts";
import { Refusal } from "../../core/http.ts";
import type { Pace, RecordedReply } from "../../traffic/conversation.ts";
import type { Clock, Lookup } from "../cache/cache.ts";
import { Customers } from "../cache/customers.ts";
import { type CacheSettings, createCache } from "../cache/index.ts";
import { cacheModelFor } from "../cache/models.ts";
import type { Backend, Call } from "../call.ts";
import { completionOf, timed, writesOf } from "../completion.ts";
import { play } from "../playback.ts";
import { type Profile, type ProfileName, paceOf, profileOf, SIMULATED_MODEL } from "../profiles.ts";
import type { Completion } from "../protocols/protocol.ts";
import type { Answer, Counted } from "../rehearsal.ts";
import type { ChatRequest } from "../request.ts";
import { checkToolResults } from "../request.ts";
import type { Replay } from "./replay.ts";
import { ownContextTokens, SCRIPTS } from "./scripts.ts";

const REASONING = "This is simulated reasoning.";

export interface SimulatorSettings extends CacheSettings {
  readonly profile: ProfileName | Profile;
  readonly seed: number;
  /** These scripts take the place of the usual ones. */
  readonly scripts?: readonly Script[];
  /** Answers the calls that have a place in a recording. The scripts answer the others. */
  readonly replay?: Replay;
  /** Whether a reply that has a recorded pace keeps it. */
  readonly paced?: boolean;
  /** Every reply comes this many times as fast. */
  readonly speed?: number;
  /** Is told of each reply that went out whole. */
  readonly onReply?: (call: Call, reply: RecordedReply) => void;
}

/** A provider with scripted models, seeded delays and a prefix cache, which starts cold. */
export function simulator(settings: SimulatorSettings, cacheClock?: Clock): Backend {
  const { seed, replay, paced, speed = 1 } = settings;
  const profile = profileOf(settings.profile);
  let cacheMs = 0;
  const cache = createCache(settings, cacheClock ?? (() => cacheMs));
  const customers = replay && new Customers();

  /** However late the work is done, the cache sees the time at which it was asked for. */
  function later(call: Call, work: () => void): void {
    const askedMs = performance.now();
    call.later(() => {
      cacheMs = askedMs;
      work();
    });
  }

  function count(
    call: Call,
    { completion, recorded }: Pick<Answer, "completion" | "recorded">,
  ): Counted & { lookup: Lookup } {
    const model = cacheModelFor(call.request, call.protocol.vendor, settings.cache);
    const prompt = call.promptAt(model);
    const lookup = cache.lookUp(customers?.promptOf(prompt, call) ?? prompt, model, call.tokenizer);
    const { readTokens, writtenTokens, longWrittenTokens } = lookup;
    const input = recorded?.usage?.input ?? prompt.tokenCount;
    // Where the input is a provider's count, the cache serves the same share of that.
    const scale = input / prompt.tokenCount;
    const usage = {
      input,
      output: completion.outputTokens,
      cacheRead: Math.round(readTokens * scale),
      cacheWrite: writtenTokens && Math.floor(writtenTokens * scale),
    };
    const longWriteTokens = longWrittenTokens ? Math.floor(longWrittenTokens * scale) : undefined;
    return { usage, longWriteTokens, lookup };
  }

  function answerTo(call: Call): { answer: Answer; lookup: Lookup } {
    const { place } = call;
    const recorded = place && replay?.replyAt(place, call);
    // This comes first, so that a refused request leaves the cache alone.
    const reply = recorded ? completionOf(recorded, call) : complete(call, 0, settings.scripts);
    cacheMs = performance.now();
    const { lookup, ...counted } = count(call, { completion: reply, recorded });
    const completion = {
      ...reply,
      cachedTokens: counted.usage.cacheRead,
      writtenTokens: counted.usage.cacheWrite ?? undefined,
      longWrittenTokens: counted.longWriteTokens,
    };
    const answer = { completion, recorded, place, counted, texts: new Map() };
    call.rehearsal?.notice(call.read);
    // What a script says to a call that the recording lacks may depend on the play.
    if (recorded || !replay) call.rehearsal?.keep(call, answer);
    return { answer, lookup };
  }

  return async (call, response) => {
    const { cue, protocol } = call;
    if (call.delayKey === undefined) call.place ??= replay?.find(call);
    call.play = customers?.playOf(call) ?? 0;
    let { answer, lookup } = cue ? { answer: cue.answer, lookup: undefined } : answerTo(call);
    const { completion, recorded, counted, texts } = answer;
    const usage = { ...counted.usage };
    if (cue) {
      later(call, () => {
        const own = count(call, answer);
        lookup = own.lookup;
        Object.assign(usage, own.usage);
      });
    }

    const { request } = cue?.read ?? call;
    const tokensPerDelta = profile.tokensPerDelta?.[protocol.vendor];
    const writes =
      texts.get(tokensPerDelta) ??
      writesOf({ ...completion, tokensPerDelta }, { request, protocol });
    texts.set(tokensPerDelta, writes);
    const key = `${seed} ${call.delayKey ?? `${call.conversation} ${call.number}`} ${call.attempt}`;
    const pace = faster(
      (paced && recorded?.pace) ||
        paceOf(profile, key, usage.input - usage.cacheRead, usage.output),
      speed,
    );
    const playback = timed(writes, Boolean(request.stream), pace);
    const latenessMs = await play(playback, call.receivedAt, response, () => {
      // Anthropic documents that an entry can be read once its response has begun.
      if (protocol.vendor === "anthropic") later(call, () => lookup?.store?.());
    });
    const unmatched = replay && !recorded;
    if (latenessMs === null) return { usage: NO_USAGE, unmatched };

    const { reasoning, text, calls } = completion;
    later(call, () => lookup?.store?.(reasoning ? undefined : text));
    customers?.answered(call);
    settings.onReply?.(call, {
      message: { role: "assistant", text, toolCalls: calls },
      reasoning,
      stream: request.stream || undefined,
    });
    return {
      usage,
      longWriteTokens: counted.longWriteTokens,
      latenessMs,
      plannedMs: pace.totalMs,
      rehearsed: Boolean(cue),
      unmatched,
      closes: call.place && !call.place.call,
      endsTurn: call.place && call.place === call.place.turn.answeredAt,
      tools: replay && calls.map(({ name }) => name),
    };
  };
}

function faster({ totalMs, firstMs = totalMs }: Pace, speed: number): Pace {
  return { totalMs: totalMs / speed, firstMs: firstMs / speed };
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
  const stem = hashText(`${JSON.stringify(calls)} ${request.messages.length}`).toString(36);
  const toolCalls = calls.map(({ name, args }, index) => ({
    id: `call_${stem}_${index}`,
    name,
    arguments: JSON.stringify(args),
  }));
  const message = { role: "assistant" as const, text, toolCalls };
  const whole = { ...completionOf({ message, reasoning }, call), cachedTokens };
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
