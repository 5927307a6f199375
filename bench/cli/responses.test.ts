// LLM_API=responses, as a user meets it on each command.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../loops/conformance/mock-provider.ts";
import { reasoningItem } from "../../loops/conformance/mock-responses.ts";
import { ROOT, runCli, startCli, TINY_RUN, tempFolder } from "../../testing/cli.ts";

const env = { LLM_API: "responses", DATABASE_URL: "" };
const extra = { reasoning_content: "Hm." };
const SEARCH = reply({ calls: [{ name: "search_evidence", args: { query: "tea" } }], extra });

const stored = (cwd) => JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8"));

async function provider(...script) {
  const mock = await startMockProvider(script);
  onTestFinished(() => mock.close());
  return mock;
}

function debater(response, request) {
  const { tools, messages } = request.body;
  if (!tools) return reply({ text: '{"reason":"Clearer.","winner":"A"}' })(response, request);
  return (messages.at(-1).role === "user" ? SEARCH : reply({ text: "A speech.", extra }))(
    response,
    request,
  );
}

test("a simulated run proves parity, names the API, and leaves out the loops that lack it", async () => {
  const cwd = tempFolder();
  const loops = `handwritten,langgraph,handwritten-sdk,${join(ROOT, "examples/my-loop.ts")}`;
  const run = await runCli([...TINY_RUN, "--loops", loops], { cwd, env });
  expect(run.code, run.stderr).toBe(0);
  const results = stored(cwd);
  expect(results).toMatchObject({
    provenance: { api: "responses", command: expect.stringMatching(/^LLM_API=responses /) },
    parity: [{ required: true, firstDifference: null }],
    unsupported: [{ loop: "handwritten-sdk", lacks: ["responses"] }, { lacks: ["responses"] }],
  });
  expect(results.parity[0].runs).toBeGreaterThan(0);
});

test.each([[[]], [["--stream"]]])(
  "a capped live run with %j is recorded, and plays on its API",
  async (flags) => {
    const { baseUrl, requests } = await provider(debater);
    const cwd = tempFolder();
    const small = ["run", "--quick", "--no-warm-up", "--rounds", "1", "--concurrency", "1"];
    const live = ["--base-url", baseUrl, "--max-tokens", "500000", "--record", "r.jsonl"];
    const recorded = await runCli([...small, ...live, ...flags], { cwd, env });
    expect(recorded.code, recorded.stderr).toBe(0);
    for (const { url, body } of requests) {
      expect([url, body.max_output_tokens, body.max_tokens]).toEqual([
        "/v1/responses",
        4096,
        undefined,
      ]);
    }
    // A debater's last call holds the reasoning of the seven before it, over four turns.
    const carried = requests.map(
      ({ body }) => body.input.filter(({ type }) => type === "reasoning").length,
    );
    expect(Math.max(...carried)).toBe(7);

    const played = await runCli([...small, "--recording", "r.jsonl"], { cwd });
    expect(played.code, played.stderr).toBe(0);
    expect(stored(cwd)).toMatchObject({
      provenance: { source: "recorded", api: "responses" },
      parity: [{ required: true, firstDifference: null }],
    });
  },
);

test.each(["handwritten", "langgraph", "langgraph-stock"])(
  "a saved run on %s resumes on its API with its reasoning, though the setting is gone",
  async (loop) => {
    const { baseUrl, requests } = await provider(SEARCH, reply({ text: "Green." }));
    const cwd = tempFolder();
    const flags = ["--loop", loop, "--base-url", baseUrl, "--needs-approval", "search_evidence"];
    const { stderr } = await runCli(["ask", "Which tea?", ...flags], { cwd, env });
    const id = /Saving as ([\w-]+)/.exec(stderr)[1];
    const resumed = await runCli(["resume", id, "--approve"], { cwd, env: { DATABASE_URL: "" } });
    expect(resumed.code, resumed.stderr).toBe(0);
    expect(requests.map(({ url }) => url)).toEqual(["/v1/responses", "/v1/responses"]);
    expect(requests[1].body.input[2]).toEqual(reasoningItem("rs_1", "Hm."));
  },
);

test("serve holds its debates on that API", async () => {
  const { baseUrl, requests } = await provider(debater);
  const cli = startCli(["serve", "--port", "0", "--base-url", baseUrl], { env });
  const [origin] = await cli.printed(/http:\/\/127\.0\.0\.1:\d+/);
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({ motion: "Tea is best" });
  expect((await fetch(`${origin}/debate`, { method: "POST", headers, body })).status).toBe(200);
  expect(new Set(requests.map(({ url }) => url))).toEqual(new Set(["/v1/responses"]));
});

test.each([
  [["ask", "Why?"], { LLM_API: "response" }, "Choose from: chat, responses"],
  [["ask", "Why?", "--loop", "handwritten-fetch"], {}, "handwritten-fetch does not speak"],
  [["ask", "Why?"], { LLM_CACHE_BREAKPOINTS: "true" }, "only on chat completions"],
  [["ask", "Why?"], { LLM_EXTRA_BODY: '{"store":true}' }, 'sets "store"'],
  [["run", "--suite", "overhead", "--max-tokens", "9"], {}, "does not run on the Responses API"],
])("%j with %j is refused before any call", async (args, more, words) => {
  const { baseUrl, requests } = await provider(status(500, "Never."));
  const { code, stderr } = await runCli([...args, "--base-url", baseUrl], {
    env: { ...env, ...more },
  });
  expect(stderr).toContain(words);
  expect(code).toBe(2);
  expect(requests).toEqual([]);
});
