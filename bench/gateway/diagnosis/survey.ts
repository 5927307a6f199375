// What the prompts of one trial were made of, and why they missed the cache.

import { contentText } from "../../../shared/model/wire.ts";
import { hashText } from "../../../shared/random.ts";
import { Account, type MissGroup } from "../account.ts";
import type { Backend, Call, Served } from "../call.ts";
import { isSystem } from "../framing/framing.ts";
import { costOfCall } from "../prices.ts";
import { type ChatMessage, nameOf } from "../request.ts";
import { MAIN_ROLE } from "../turn-time.ts";
import { MissWatch, type WatchSettings } from "./watch.ts";

export interface Surveyed {
  readonly calls: number;
  readonly unreadCalls: number;
  /** The misses by cause, with the largest avoidable loss first and summaries last. */
  readonly misses: readonly MissGroup[];
  /** The calls of each part of the agent, by its role. */
  readonly askers: ReadonlyMap<string, AskerSurvey>;
  /** The tools that a recorded reply called, and that its request no longer offered. */
  readonly lackingTools: ReadonlySet<string>;
  /** What the tools gave, each under a name for its place in the work. */
  readonly results: ReadonlyMap<string, ToolResult>;
}

/** The numbers are sums over the calls. */
export interface AskerSurvey {
  calls: number;
  streamedCalls: number;
  toolChars: number;
  systemChars: number;
  /** The messages before the user's latest. */
  historyChars: number;
  /** The cost by model, which is NaN for one with no price. */
  readonly costs: Map<string, number>;
  readonly tools: Set<string>;
  /** The path of its latest call's protocol. */
  path?: string;
  /** A hash of each system prompt, and the beginning of each prompt that the recording has no place for. */
  readonly systemPrompts: Set<number>;
  readonly unmatched: Set<string>;
}

export interface ToolResult {
  readonly tool: string;
  readonly chars: number;
  readonly head: string;
  readonly isAsRecorded: boolean;
}

const HEAD_CHARS = { prompt: 60, result: 200 };

export function newAskerSurvey(): AskerSurvey {
  const sums = { calls: 0, streamedCalls: 0, toolChars: 0, systemChars: 0, historyChars: 0 };
  return {
    ...sums,
    costs: new Map(),
    tools: new Set(),
    systemPrompts: new Set(),
    unmatched: new Set(),
  };
}

export class Survey {
  readonly #account = new Account();
  readonly #settings: WatchSettings;
  readonly #askers = new Map<string, AskerSurvey>();
  readonly #lackingTools = new Set<string>();
  readonly #results = new Map<string, ToolResult>();
  #calls = 0;

  constructor(settings: WatchSettings) {
    this.#settings = settings;
  }

  around(model: Backend): Backend {
    const watch = new MissWatch(this.#account, this.#settings);
    return (call, response) => {
      const answering = model(call, response);
      const watched = watch.watch(call, answering, ++this.#calls).then((served) => {
        if (call.readable) this.#note(call, served);
        return served;
      });
      if (this.#settings.counts === "recorded") return watched;
      // The time of the look must not count as the model's. A refusal reaches the caller by `answering`.
      watched.catch(() => {});
      return answering;
    };
  }

  get surveyed(): Surveyed {
    const { causes, summaries, unreadCalls } = this.#account.statement;
    return {
      calls: this.#calls,
      unreadCalls,
      misses: [...causes, ...(summaries ? [summaries] : [])],
      askers: this.#askers,
      lackingTools: this.#lackingTools,
      results: this.#results,
    };
  }

  #note(call: Call, served: Served): void {
    const { request, place, role = MAIN_ROLE } = call;
    const { model, tools = [], messages, stream } = request;
    const texts = messages.map(({ content }) => contentText(content));
    this.#noteResults(call, texts);
    if (served.closes) return;
    const system = texts.filter((_, at) => isSystem(messages[at] as ChatMessage)).join("\n");
    const question = messages.findLastIndex((one) => one.role === "user");
    const offered = JSON.stringify(tools);
    const asker = this.#askers.get(role) ?? newAskerSurvey();
    this.#askers.set(role, asker);
    asker.calls++;
    asker.path = call.protocol.path;
    asker.streamedCalls += Number(Boolean(stream));
    asker.toolChars += offered.length;
    asker.systemChars += system.length;
    asker.historyChars += Math.max(0, texts.slice(0, question).join("\n").length - system.length);
    const cost = costOfCall(served, this.#settings.prices(model, served.usage.input));
    asker.costs.set(model, (asker.costs.get(model) ?? 0) + (cost ?? 0));
    for (const tool of tools) asker.tools.add(nameOf(tool));
    asker.systemPrompts.add(hashText(system));
    if (served.unmatched) asker.unmatched.add(String(texts[0]).slice(0, HEAD_CHARS.prompt));

    const { setup, reply } = place?.call ?? {};
    for (const { name } of reply?.message.toolCalls ?? []) {
      // A model may have made a tool up, and logs may lack the tools.
      const wasOffered = !setup?.tools.length || setup.tools.some((one) => one.name === name);
      if (wasOffered && !offered.includes(`"${name}"`)) this.#lackingTools.add(name);
    }
  }

  #noteResults({ request, place, delayKey, conversation, number }: Call, texts: string[]): void {
    const reply = request.messages.findLastIndex(({ role }) => role !== "tool");
    const calls = request.messages[reply]?.tool_calls ?? [];
    const headOf = (text: string): string => text.slice(0, HEAD_CHARS.result);
    const recorded = place?.thread.messages.slice(place.at - calls.length, place.at) ?? [];
    for (const [at, { tool_call_id: id }] of request.messages.entries()) {
      if (at <= reply) continue;
      const [text, index] = [String(texts[at]), calls.findIndex((one) => one.id === id)];
      this.#results.set(`${delayKey ?? `${conversation} ${number}`} ${index}`, {
        tool: String((Object(calls[index]).function ?? Object(calls[index]).custom)?.name),
        chars: text.length,
        head: headOf(text),
        isAsRecorded: recorded.some((one) => headOf(one.text) === headOf(text)),
      });
    }
  }
}
