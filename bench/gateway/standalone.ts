// The gateway alone, for anyone's agent: it keeps sums and explains misses, in bounded memory.
import type { Prices } from "../../shared/agent/prices.ts";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import type { CacheName } from "./cache/models.ts";
import type { Backend } from "./call.ts";
import { Account, type Statement } from "./diagnosis/account.ts";
import { diagnose, rulesOf } from "./diagnosis/miss.ts";
import { outlineOf } from "./diagnosis/outline.ts";
import { RecentRequests } from "./diagnosis/recent.ts";
import { type Entry, Ledger } from "./ledger.ts";
import type { Prompt } from "./prompt.ts";
import { Gateway } from "./server.ts";

export interface StandaloneSettings {
  readonly backend: Backend;
  readonly port: number;
  /** The one that `GET /v1/models` lists. */
  readonly model: string;
  /** Whose rules say what could have been cached. */
  readonly cache: CacheName;
  /** The simulator honours fewer kinds of marker than some providers do. */
  readonly simulated: boolean;
  readonly prices: Prices | undefined;
}

export interface Standalone {
  readonly baseUrl: string;
  statement(): Statement;
  close(): Promise<void>;
}

/** The gateway's memory of prompts is sized for a benchmark. It is emptied after this much input. */
const REMEMBERED_BYTES = 16 * 2 ** 20;

/** Numbers the requests, and keeps none. */
class Counter extends Ledger {
  #calls = 0;

  override open(_conversation: string, prompt: Prompt): Entry {
    return { number: ++this.#calls, attempt: 1, prompt, usage: NO_USAGE };
  }
}

export async function startStandalone(settings: StandaloneSettings): Promise<Standalone> {
  const { backend, port, model, cache, simulated, prices } = settings;
  const rules = rulesOf(cache);
  const account = new Account(prices);
  const recent = new RecentRequests();
  let bytes = 0;

  const watched: Backend = async (call, response) => {
    bytes += call.body.length;
    if (bytes > REMEMBERED_BYTES) {
      bytes = 0;
      gateway.forgetPrompts();
    }
    const outline = outlineOf(call.request, (text) => call.tokenizer.count(text), simulated);
    const request = { ...outline, number: call.number };
    // Looked up now, among answered requests: a cache cannot serve what is still on its way.
    const match = recent.closestTo(request);
    const served = await backend(call, response).catch((error: unknown) => {
      account.failed();
      throw error;
    });
    if (served.unmatched) account.unmatched();
    const { input, cacheRead } = served.usage;
    // A client may hang up at a stream's last event. If the counts came, the call was answered.
    if (response.statusCode >= 300 || (!response.writableEnded && input === null)) {
      account.failed();
      return served;
    }
    account.answered(served.usage, performance.now() - call.receivedAt);
    recent.add(request);
    if (match && input !== null && cacheRead !== null) {
      const miss = diagnose(request, match, { input, cacheRead }, rules);
      if (miss) account.missed(miss);
    }
    return served;
  };

  const models = [{ id: model, object: "model", created: 0, owned_by: "loop-bench" }];
  const pages = new Map<string, () => unknown>([
    ["/ledger", () => account.statement],
    ["/v1/ledger", () => account.statement],
    ["/v1/models", () => ({ object: "list", data: models })],
  ]);
  const gateway = await Gateway.start(watched, { port, pages, ledger: new Counter() });
  return {
    baseUrl: gateway.baseUrl,
    statement: () => account.statement,
    close: () => gateway.close(),
  };
}
