import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../loops/conformance/mock-provider.ts";
import { runCli, tempFolder } from "../../testing/cli.ts";

const COLD = "--no-warm-up";
const KEY = "sk-test-0123456789";

/** Searches, then speaks, and never says the same thing twice. */
function restlessModel(
  usage = { prompt_tokens: 1000, completion_tokens: 20, prompt_cache_hit_tokens: 640 },
) {
  let replies = 0;
  return (response, request) => {
    const { tools, messages } = request.body;
    const content = !tools
      ? { text: `{"reason":"Ballot ${++replies}","winner":"A"}` }
      : messages.at(-1).role === "user"
        ? { calls: [{ name: "search_evidence", args: { query: `week ${++replies}` } }] }
        : { text: `Speech ${++replies}, 第${replies}篇.`, extra: { reasoning_content: "Hm." } };
    return reply({ ...content, usage })(response, request);
  };
}

async function liveRun(responder, flags, env = {}) {
  const provider = await startMockProvider([responder]);
  onTestFinished(() => provider.close());
  const cwd = tempFolder();
  const args = ["run", "--quick", "--base-url", provider.baseUrl, "--model", "m", ...flags];
  const run = await runCli(args, { cwd, env: { LLM_API_KEY: KEY, ...env } });
  return { ...run, cwd, requests: provider.requests };
}

const stored = (cwd) => JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8"));

// The plain run warms up, which must cost no call to the provider.
test.each([[[]], [["--stream", COLD]]])(
  "a live run with %j is metered, and its recording holds both loops to parity",
  async (flags) => {
    const live = await liveRun(restlessModel(), [
      ...flags,
      "--max-tokens",
      "500000",
      "--record",
      "r.jsonl",
    ]);
    const { cwd } = live;
    expect(live.code, live.stderr).toBe(0);
    expect(live.stderr).toContain("Planned: about 40 calls");
    expect(live.requests).toHaveLength(36);
    expect(live.requests[0]).toMatchObject({
      headers: { authorization: `Bearer ${KEY}` },
      body: { max_tokens: 4096 },
    });
    const metrics = {
      modelCalls: 18,
      inputTokens: 18_000,
      cacheReadTokens: 11_520,
      cacheHitRate: 0.64,
    };
    expect(stored(cwd)).toMatchObject({
      provenance: { source: "live" },
      parity: [{ required: false, firstDifference: expect.any(String) }],
      rows: [{ metrics }, { metrics }],
    });

    const played = await runCli(["run", "--quick", COLD, "--recording", "r.jsonl"], { cwd });
    expect(played.code, played.stderr).toBe(0);
    expect(live.requests).toHaveLength(36);
    expect(stored(cwd)).toMatchObject({
      provenance: { source: "recorded" },
      parity: [{ required: true, runs: 2, firstDifference: null }],
      rows: [{ metrics, params: { stream: flags.length > 0 } }, { metrics }],
    });
  },
  120_000,
);

test.each([
  [["--max-tokens", "20000"], 20_000 / 1020],
  [["--max-cost", "0.025"], 0.025 / 0.00104],
])("the gateway keeps %j", async (cap, affordable) => {
  const prices = { LLM_PRICE_INPUT: "1", LLM_PRICE_OUTPUT: "2" };
  const { code, stderr, requests } = await liveRun(restlessModel(), [COLD, ...cap], prices);
  expect(stderr).toContain(`could have gone over ${cap.join(" ")}`);
  expect(code).toBe(1);
  expect(requests.length).toBeGreaterThan(0);
  expect(requests.length).toBeLessThan(affordable);
});

test("a provider that reports no usage is not free", async () => {
  const { code, requests } = await liveRun(restlessModel(null), [COLD, "--max-tokens", "40000"]);
  expect(code).toBe(1);
  expect(requests.length).toBeLessThan(6);
});

test("a refused key ends the run at once, and is never shown or stored", async () => {
  const refusal = status(401, { error: { message: `Incorrect API key: ${KEY}` } });
  const { code, stderr, cwd, requests } = await liveRun(refusal, [
    COLD,
    "--max-tokens",
    "99999",
    "--record",
    "r.jsonl",
  ]);
  expect(stderr).toMatch(/401.*Incorrect API key/);
  expect({ code, requests: requests.length }).toEqual({ code: 1, requests: 1 });
  expect(stderr + readFileSync(join(cwd, "r.jsonl"), "utf8")).not.toContain(KEY);
});
