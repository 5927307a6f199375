import { afterAll, describe, expect, test } from "vitest";
import { simulator } from "../../bench/gateway/backends/simulator.ts";
import { Gateway } from "../../bench/gateway/server.ts";
import { loadModule } from "../../bench/registry.ts";
import { STOCK_CHANGES } from "../../bench/study/suites/overhead/plan.ts";
import { userMessage } from "../../shared/agent/messages.ts";
import { prepareAudits } from "../../shared/workloads/overhead.ts";

const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
const endpoint = { baseUrl: gateway.baseUrl, model: "simulator" };
afterAll(() => gateway.close());

/** The second run, since the floor's first is a rehearsal. */
async function audit(name, stream) {
  const loop = (await loadModule(name)).createLoop(endpoint);
  const runOne = prepareAudits(loop);
  const id = crypto.randomUUID();
  await runOne({ id: "first", steps: 3, stream });
  const outcome = await runOne({ id, steps: 3, stream });
  await loop.close();
  const entries = gateway.ledger.conversationsOf(id).get(`${id}/audit`);
  return { outcome, prompts: entries.map(({ prompt }) => prompt.fingerprint) };
}

const CLIENTS = ["handwritten-fetch", "handwritten-sdk", "handwritten-chatopenai"];

describe.each([false, true])("with stream %s", (stream) => {
  test.each(["floor", ...CLIENTS, "langgraph-checkpoint"])(
    "%s sends the hand-written loop's prompts",
    async (name) => {
      const expected = await audit("handwritten", stream);
      expect(expected.outcome).toMatchObject({ stop: "answer", transcript: { results: 3 } });
      const { outcome, prompts } = await audit(name, stream);
      expect(prompts).toEqual(expected.prompts);
      // The floor runs no tool.
      const results = name === "floor" ? 0 : 3;
      expect(outcome.transcript).toEqual({ ...expected.outcome.transcript, results });
    },
    60_000,
  );

  test.each(STOCK_CHANGES)(
    "%s sends the stock loop's prompts",
    async (name) => {
      const expected = await audit("langgraph-stock", stream);
      expect(expected.outcome).toMatchObject({ stop: "answer", transcript: { results: 3 } });
      expect(await audit(name, stream)).toEqual(expected);
    },
    60_000,
  );

  test.each(CLIENTS)("%s names a refusal, and does not retry it", async (name) => {
    const loop = (await loadModule(name)).createLoop({
      ...endpoint,
      baseUrl: `${gateway.baseUrl}/wrong`,
    });
    const agent = loop.agent({ system: "Be brief.", tools: [] });
    const result = await agent.run({ key: "refused", messages: [userMessage("Why?")], stream });
    expect(result).toMatchObject({ stop: "error", retries: 0 });
    expect(result.error).toContain("answered 404");
  });
});
