// The gateway alone, for anyone's agent: it keeps sums and explains misses, in bounded memory.
import { setImmediate } from "node:timers/promises";
import type { Prices } from "../../shared/agent/prices.ts";
import { Account, type Statement } from "./account.ts";
import { CLIENT_LEFT } from "./backends/relay.ts";
import { type CacheName, cacheModelFor } from "./cache/models.ts";
import type { Backend, Call } from "./call.ts";
import { diagnose, dropsHistory } from "./diagnosis/miss.ts";
import { outlineOf } from "./diagnosis/outline.ts";
import { type Match, RecentRequests, type Seen, sharingText } from "./diagnosis/recent.ts";
import { Gateway, type GatewayOptions } from "./server.ts";

export interface StandaloneSettings extends Pick<GatewayOptions, "port" | "passOn"> {
  readonly backend: Backend;
  /** The one that `GET /v1/models` lists. Without it, that request is like any other. */
  readonly model?: string;
  /** Whose rules say what could have been cached. By default, they follow each request. */
  readonly cache?: CacheName;
  /** Without them, the simulator's calls cost the example prices of their cache. */
  readonly prices?: Prices;
}

export interface Standalone {
  readonly baseUrl: string;
  statement(): Statement;
  close(): Promise<void>;
}

/** The gateway's memory of prompts is sized for a benchmark. It is emptied after this much input. */
const REMEMBERED_BYTES = 16 * 2 ** 20;

export async function startStandalone(settings: StandaloneSettings): Promise<Standalone> {
  const { backend, port, model, cache, prices } = settings;
  const simulated = !settings.passOn;
  const account = new Account();
  const recent = new RecentRequests();
  let bytes = 0;

  /** Looks among the requests that are answered by now: a cache cannot serve what is on its way. */
  async function lookUp(call: Call): Promise<{ request: Seen; match?: Match } | undefined> {
    await setImmediate(); // The call goes first.
    try {
      const { vendor } = call.protocol;
      const outline = outlineOf(call.read, {
        marksEnd: cacheModelFor(call.request, vendor, cache).markers?.marksEnd,
        onlyPartMarkers: simulated && vendor === "openai",
      });
      const request = { ...outline, number: call.number };
      const match = recent.closestTo(request);
      if (!match) return { request };
      const parts = sharingText(request.parts, match);
      return { request: { ...request, parts, dropped: dropsHistory(request, match) }, match };
    } catch {
      return undefined; // A provider may accept what we cannot read. The account counts such calls.
    }
  }

  const watched: Backend = async (call, response) => {
    bytes += call.body.length;
    if (bytes > REMEMBERED_BYTES) {
      bytes = 0;
      gateway.forgetPrompts();
    }
    const [served, seen] = await Promise.all([backend(call, response), lookUp(call)]);
    const { input, cacheRead } = served.usage;
    const rules = seen ? cacheModelFor(call.request, call.protocol.vendor, cache) : undefined;
    const longWritePrice = rules?.longWritePrice;
    const own = prices ?? (simulated ? rules?.prices : undefined);
    account.spent(served, own, longWritePrice);
    // A client may hang up at a stream's last event. If the counts came, the call was answered.
    const failure = served.failure ?? (simulated && input === null ? CLIENT_LEFT : undefined);
    if (failure) return { ...served, failure };

    account.examined(seen && rules && { model: seen.request.model, cache: rules.name });
    if (seen) recent.add(seen.request);
    if (seen?.match && rules && input !== null && cacheRead !== null) {
      const miss = diagnose(seen.request, seen.match, { input, cacheRead }, rules);
      if (miss) account.missed(miss, served.usage, own);
    }
    return served;
  };

  const { passOn: other } = settings;
  const passOn: typeof other =
    other &&
    (async (arrival, response) => {
      const served = await other(arrival, response);
      if (served.usage.output) account.spent(served, prices);
      return served;
    });

  const pages = new Map<string, () => unknown>([
    ["/ledger", () => account.statement],
    ["/v1/ledger", () => account.statement],
  ]);
  if (model !== undefined) pages.set("/v1/models", () => modelList(model));
  const gateway = await Gateway.start(watched, { port, pages, passOn, meter: account.ended });
  return {
    baseUrl: gateway.baseUrl,
    statement: () => account.statement,
    close: () => gateway.close(),
  };
}

/** It has the fields of both vendors' lists. */
function modelList(id: string): object {
  const openai = { id, object: "model", created: 0, owned_by: "loop-bench" };
  const anthropic = { type: "model", display_name: id, created_at: new Date(0).toISOString() };
  return { object: "list", data: [{ ...openai, ...anthropic }], has_more: false };
}
