import { request } from "undici";
import { reconcileUsage } from "../../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import type { Row } from "../../../core/results.ts";
import { sum } from "../../../core/statistics.ts";
import { simulator } from "../../../gateway/backends/simulator.ts";
import type { Served } from "../../../gateway/call.ts";
import { Gateway } from "../../../gateway/server.ts";
import { type Cassette, type Exchange, isCounted, PATHS } from "./exchanges.ts";
import { withHistories } from "./history.ts";

/** Rows need a loop's name, and no loop is measured here. */
const LOOP = "simulator";

interface Tokens {
  readonly input: number;
  readonly read: number | null;
}

interface Checked {
  readonly params: { source: string; model: string; hostedTools: boolean };
  readonly cassette: string;
  readonly call: number;
  readonly isLater: boolean;
  /** This is absent for a call that the provider gave no count for, which is not sent. */
  readonly reported?: Tokens;
  readonly simulated?: Tokens;
  readonly refusal?: string;
}

/** Gives a row for each source and model, and then one for each call that was refused or disagrees. */
export async function checkCounts(cassettes: readonly Cassette[]): Promise<Row[]> {
  const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
  const calls: Checked[] = [];
  try {
    for (const { source, name, exchanges } of cassettes) {
      let nowMs = 0;
      const cold = simulator({ profile: "instant", seed: 0 }, () => nowMs);
      // The reply can arrive before the simulator has stored the prompt, so that is awaited too.
      let served: Promise<Served> | undefined;
      gateway.reset((call, response) => (served = cold(call, response)));
      let sent = 0;
      for (const exchange of withHistories(exchanges)) {
        const { call, usage } = exchange;
        const known = {
          params: paramsOf(source, exchange),
          cassette: name,
          call,
          isLater: sent > 0,
        };
        if (!isCounted(exchange)) {
          calls.push(known);
          continue;
        }
        sent++;
        nowMs = Math.max(nowMs, createdMs(exchange));
        const refusal = await refusalOf(gateway, exchange);
        const outcome = refusal ? { refusal } : { simulated: tokensOf((await served)?.usage) };
        calls.push({ ...known, reported: tokensOf(usage), ...outcome });
      }
    }
  } finally {
    await gateway.close();
  }
  const groups = Map.groupBy(calls, ({ params }) => JSON.stringify(params));
  const sorted = [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
  const odd = calls.filter((call) => call.refusal || (isJudged(call) && !agrees(call)));
  return [...sorted.map(([, group]) => groupRow(group)), ...odd.map(callRow)];
}

/** The cache's clock follows the recording, where a reply says when it was made. */
function createdMs({ response }: Exchange): number {
  const text = typeof response === "string" ? response : JSON.stringify(response ?? null);
  return 1000 * Number(/"created(?:_at)?": *(\d+)/.exec(text)?.[1] ?? 0);
}

function tokensOf(usage: Exchange["usage"]): Tokens {
  const claims = { input: [usage?.input], cacheRead: [usage?.cacheRead] };
  const { input, cacheRead } = reconcileUsage(claims).usage;
  return { input: input ?? 0, read: cacheRead };
}

/** Sends the call. An error's message can quote the request, so only its status and code are kept. */
async function refusalOf(gateway: Gateway, exchange: Exchange): Promise<string | undefined> {
  const { statusCode, body } = await request(gateway.baseUrl + PATHS[exchange.api], {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(exchange.request),
  });
  const text = await body.text();
  if (statusCode === 200) return undefined;
  const { error } = (parseJson(text) ?? {}) as { error?: { code?: string; type?: string } };
  return `${statusCode} ${error?.code ?? error?.type ?? ""}`.trim();
}

function paramsOf(source: string, { api, request }: Exchange): Checked["params"] {
  const tools = Array.isArray(request.tools) ? request.tools.filter(isRecord) : [];
  const isOwn = ({ type = "custom" }: Record<string, unknown>): boolean =>
    type === "custom" || (type === "function" && api !== "messages");
  return {
    source,
    model: request.model.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, ""),
    hostedTools: !tools.every(isOwn) || Boolean(request.mcp_servers ?? request.web_search_options),
  };
}

/** A cassette's first call may have met a warm cache. */
function isJudged({ isLater, reported }: Checked): boolean {
  return isLater && reported?.read != null;
}

function agrees({ simulated, reported }: Checked): boolean {
  return simulated !== undefined && Boolean(simulated.read) === Boolean(reported?.read);
}

function groupRow(group: readonly Checked[]): Row {
  const answered = group.flatMap(({ simulated, reported }) =>
    simulated && reported ? { simulated, reported } : [],
  );
  const errors = answered.map(({ simulated, reported }) => simulated.input / reported.input - 1);
  const later = group.filter(isJudged);
  const uncounted = group.filter(({ reported }) => !reported).length;
  return {
    loop: LOOP,
    params: (group[0] as Checked).params,
    metrics: {
      calls: group.length - uncounted,
      callsWithoutUsage: uncounted,
      refusedCalls: group.filter(({ refusal }) => refusal).length,
      simulatorInputTokens: sum(answered.map(({ simulated }) => simulated.input)),
      reportedInputTokens: sum(answered.map(({ reported }) => reported.input)),
      worstError: errors.toSorted((a, b) => Math.abs(b) - Math.abs(a))[0] ?? null,
      laterCalls: later.length,
      agreeingCalls: later.filter(agrees).length,
    },
  };
}

function callRow({ params, cassette, call, simulated, reported, refusal }: Checked): Row {
  return {
    loop: LOOP,
    params: { ...params, cassette, call },
    metrics: {
      simulatorReadTokens: simulated?.read ?? null,
      reportedReadTokens: reported?.read ?? null,
    },
    ...(refusal && { note: refusal }),
  };
}
