// The gateway alone, for anyone's agent: it keeps sums and explains misses, in bounded memory.
import { parseJson } from "../../shared/text/strings.ts";
import { type OwnPrices, ownPricesIn } from "../core/settings.ts";
import { Account, type Statement } from "./account.ts";
import type { CacheName } from "./cache/models.ts";
import type { Backend } from "./call.ts";
import { MissWatch } from "./diagnosis/watch.ts";
import { priceListOf } from "./prices.ts";
import { Gateway, type GatewayOptions } from "./server.ts";

export interface StandaloneSettings
  extends Pick<GatewayOptions, "port" | "exposure" | "passOn" | "outside"> {
  readonly backend: Backend;
  /** The pace of the replies, which the ledger names. */
  readonly profile?: string;
  /** The one that `GET /v1/models` lists. Without it, that request is like any other. */
  readonly model?: string;
  /** Whose rules say what could have been cached. By default, they follow each request. */
  readonly cache?: CacheName;
  readonly prices?: OwnPrices;
}

export interface Standalone {
  readonly baseUrl: string;
  statement(): Statement;
  close(): Promise<void>;
}

export async function startStandalone(settings: StandaloneSettings): Promise<Standalone> {
  const {
    backend,
    port,
    exposure,
    profile,
    model,
    cache,
    prices: own = ownPricesIn({}),
  } = settings;
  const [account, prices] = [new Account(profile, own.currency), priceListOf(own)];
  const counts = settings.passOn ? "provider" : "simulated";
  const misses = new MissWatch(account, { cache, prices, counts });
  const watched: Backend = (call, response) =>
    misses.watch(call, backend(call, response), call.number);

  const { passOn: other } = settings;
  const passOn: typeof other =
    other &&
    (async (arrival, response) => {
      const served = await other(arrival, response);
      if (served.usage.output)
        account.spent(served, prices(String(Object(parseJson(String(arrival.body))).model)));
      return served;
    });

  const pages = new Map<string, () => unknown>([
    ["/ledger", () => account.statement],
    ["/v1/ledger", () => account.statement],
  ]);
  if (model !== undefined) pages.set("/v1/models", () => modelList(model));
  const gateway = await Gateway.start(watched, {
    port,
    exposure,
    pages,
    passOn,
    outside: settings.outside,
    meter: account.ended,
  });
  return {
    baseUrl: gateway.baseUrl,
    statement: () => account.statement,
    close: () => gateway.close(),
  };
}

/** It has the fields of both vendors' lists. */
export function modelList(id: string): object {
  const openai = { id, object: "model", created: 0, owned_by: "loop-bench" };
  const anthropic = { type: "model", display_name: id, created_at: new Date(0).toISOString() };
  return { object: "list", data: [{ ...openai, ...anthropic }], has_more: false };
}
