// What the prompts of one trial were made of, and why they missed the cache.

import { contentText } from "../../../shared/model/wire.ts";
import { hashText } from "../../../shared/random.ts";
import { Account, type MissGroup } from "../account.ts";
import type { Backend, Call } from "../call.ts";
import { isSystem } from "../framing/framing.ts";
import { nameOf } from "../request.ts";
import { MissWatch, type WatchSettings } from "./watch.ts";

export interface Surveyed {
  readonly calls: number;
  readonly unreadCalls: number;
  /** The misses by cause, with the largest avoidable loss first and summaries last. */
  readonly misses: readonly MissGroup[];
  readonly models: readonly string[];
  /** The rest leaves out calls with no place in the recording, such as a summariser's. */
  readonly placedCalls: number;
  readonly tools: readonly string[];
  /** These two are means for a call. */
  readonly toolChars: number;
  readonly systemChars: number;
  /** How many different system prompts there were. */
  readonly systemPrompts: number;
}

export class Survey {
  readonly #account = new Account();
  readonly #settings: WatchSettings;
  readonly #tools = new Set<string>();
  readonly #systemPrompts = new Set<number>();
  readonly #totals = { calls: 0, placedCalls: 0, toolChars: 0, systemChars: 0 };

  constructor(settings: WatchSettings) {
    this.#settings = settings;
  }

  around(model: Backend): Backend {
    const watch = new MissWatch(this.#account, this.#settings);
    return (call, response) => {
      const answering = model(call, response);
      const watched = watch.watch(call, answering, ++this.#totals.calls).then((served) => {
        if (!served.unmatched) this.#note(call);
        return served;
      });
      if (this.#settings.counts === "recorded") return watched;
      // The time of the look must not count as the model's. A refusal reaches the caller by `answering`.
      watched.catch(() => {});
      return answering;
    };
  }

  get surveyed(): Surveyed {
    const { causes, summaries, models, unreadCalls } = this.#account.statement;
    const { calls, placedCalls, toolChars, systemChars } = this.#totals;
    return {
      calls,
      unreadCalls,
      misses: [...causes, ...(summaries ? [summaries] : [])],
      models,
      placedCalls,
      tools: [...this.#tools],
      toolChars: toolChars / Math.max(1, placedCalls),
      systemChars: systemChars / Math.max(1, placedCalls),
      systemPrompts: this.#systemPrompts.size,
    };
  }

  #note({ request: { tools, messages } }: Call): void {
    const system = messages
      .filter(isSystem)
      .map(({ content }) => contentText(content))
      .join("\n");
    for (const tool of tools ?? []) this.#tools.add(nameOf(tool));
    this.#systemPrompts.add(hashText(system));
    this.#totals.placedCalls++;
    this.#totals.toolChars += JSON.stringify(tools ?? []).length;
    this.#totals.systemChars += system.length;
  }
}
