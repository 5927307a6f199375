// The same calls are counted as a run counts them, as the gateway command does, and as merge does.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { tempFolder } from "../../testing/cli.ts";
import { rounded } from "../core/metrics.ts";
import { ownPricesIn } from "../core/settings.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { Survey } from "../gateway/diagnosis/survey.ts";
import { Ledger } from "../gateway/ledger.ts";
import { priceListOf } from "../gateway/prices.ts";
import { Gateway } from "../gateway/server.ts";
import { startStandalone } from "../gateway/standalone.ts";
import { USAGE_METRICS } from "../gateway/totals.ts";
import { summarise } from "../runner/figures.ts";
import { rowOf } from "../suites/gateway/row.ts";
import { ledgerMetrics, readLedger } from "./ledgers.ts";

const RUNS = 2;
const RULES = "Answer in one short sentence. ".repeat(400);
/** The second call hits the cache, and the third misses it because its system prompt changed. */
const SYSTEM_PROMPTS = [`At 9:00. ${RULES}`, `At 9:00. ${RULES}`, `At 9:01. ${RULES}`];

/** A model that reports these counts, one for each call. */
function modelReporting(usages) {
  const model = simulator({ profile: "instant", seed: 1 });
  const left = [...usages];
  return async (call, response) => {
    const usage = left.shift();
    return { ...(await model(call, response)), usage };
  };
}

async function call({ baseUrl }, systemPrompts) {
  for (const content of systemPrompts) {
    const messages = [
      { role: "system", content },
      { role: "user", content: "Why?" },
    ];
    const body = JSON.stringify({ model: "gpt-5", messages });
    await (await fetch(`${baseUrl}/chat/completions`, { method: "POST", body })).text();
  }
}

async function throughRun(usages) {
  const prices = priceListOf(ownPricesIn({}));
  const survey = new Survey({ counts: "provider", prices });
  const gateway = await Gateway.start(survey.around(modelReporting(usages)));
  gateway.ledger = new Ledger(prices);
  onTestFinished(() => gateway.close());
  await call(gateway, SYSTEM_PROMPTS);
  const sample = { ms: 1, firstTokenMs: [], firstTextMs: [], outcome: { stop: "answer" } };
  const timing = {
    samples: Array(RUNS).fill(sample),
    untimedFailures: [],
    wire: gateway.ledger.totals(gateway.ledger.runIds),
    surveyed: survey.surveyed,
    gateway: {},
  };
  return summarise([timing]).metrics;
}

async function statementOf(usages, systemPrompts) {
  const backend = modelReporting(usages);
  // With `passOn`, the gateway takes the counts for a provider's, which may be missing.
  const gateway = await startStandalone({ backend, profile: "live", passOn: backend });
  onTestFinished(() => gateway.close());
  await call(gateway, systemPrompts);
  return gateway.statement();
}

async function throughGateway(usages) {
  const statement = await statementOf(usages, SYSTEM_PROMPTS);
  return rowOf(statement, { name: "mine", runs: RUNS, params: {} }).metrics;
}

async function throughMerge(usages) {
  const statements = [
    await statementOf(usages.slice(0, 1), SYSTEM_PROMPTS.slice(0, 1)),
    await statementOf(usages.slice(1), SYSTEM_PROMPTS.slice(1)),
  ];
  const ledgers = statements.map((statement) => {
    const path = join(tempFolder(), "ledger.json");
    writeFileSync(path, JSON.stringify(statement));
    return readLedger(path);
  });
  return ledgerMetrics(ledgers, RUNS);
}

const used = (cacheRead) => ({ input: 2400, output: 10, cacheRead, cacheWrite: null });

test.each([
  [
    "every call reports its cache",
    [used(0), used(2304), used(0)],
    { inputTokens: 3600, cacheHitRate: 0.32, avoidableMisses: 0.5, systemChangedMisses: 0.5 },
  ],
  [
    "no call reports its cache",
    [used(null), used(null), used(null)],
    { inputTokens: 3600, cacheReadTokens: null, cacheHitRate: null, avoidableMisses: null },
  ],
  [
    "one call reports no tokens",
    [NO_USAGE, used(2304), used(0)],
    { inputTokens: null, cacheHitRate: 0.48, avoidableMisses: null, systemChangedMisses: 0.5 },
  ],
])("a run, the gateway and merge agree when %s", async (_, usages, expected) => {
  const ofRun = await throughRun(usages);
  expect(ofRun).toMatchObject({ modelCalls: 1.5, cacheWriteTokens: null, ...expected });
  const names = [...USAGE_METRICS, "cacheReportShare", "lostTokens", ...Object.keys(expected)];
  const same = Object.fromEntries(names.map((name) => [name, ofRun[name]]));
  expect(rounded(await throughGateway(usages))).toMatchObject(same);
  expect(rounded(await throughMerge(usages))).toMatchObject(same);
});
