import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../../loops/conformance/mock-provider.ts";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { forwardTo, json, post } from "../../../testing/upstream.ts";
import { providerFrom } from "../../runner/provider.ts";

const messages = [{ role: "user", content: "Hello" }];
const BAILIAN = "https://dashscope.aliyuncs.com/compatible-mode/v1";
const ELSEWHERE = "http://127.0.0.1:8080/v1";

/** As Bailian documents it, for a model that would think for 30,000 tokens. */
function usageOf({
  model,
  max_completion_tokens: whole,
  thinking_budget: budget,
  enable_thinking: thinks,
}) {
  const thought = thinks === false ? 0 : Math.min(30_000, budget ?? Infinity);
  const limit = model === "qwen3.5-plus" ? (whole ?? Infinity) : Infinity;
  return { prompt_tokens: 800, completion_tokens: Math.min(thought + 100, limit + 10) };
}

const answer = (usage) =>
  json({ choices: [{ message: { content: "Hi" }, finish_reason: "stop" }], usage });

test.each([
  ["handwritten", "qwen3.5-plus", []],
  ["langgraph", "qwen3-235b-a22b-thinking-2507", ["--stream"]],
  ["langgraph-stock", "qwen3.5-plus", []],
])(
  "a live run of %s on %s stays under its cap",
  async (loop, model, flags) => {
    let spent = 0;
    const provider = await startMockProvider([
      (response, request) => {
        const usage = usageOf(request.body);
        spent += usage.prompt_tokens + usage.completion_tokens;
        return reply({ text: `Speech ${spent}.`, usage })(response, request);
      },
    ]);
    onTestFinished(() => provider.close());
    const source = ["--base-url", provider.baseUrl, "--model", model, "--max-tokens", "15000"];
    const args = ["run", "--quick", "--no-warm-up", "--loops", loop, ...source, ...flags];
    const { stderr } = await runCli(args, { cwd: tempFolder() });
    expect(spent, stderr).toBeGreaterThan(0);
    expect(spent).toBeLessThanOrEqual(15_000);
    expect(stderr).toContain("could have gone over --max-tokens 15000");
  },
  60_000,
);

test.each([
  [BAILIAN, "qwen3.8-max", {}, { max_completion_tokens: 100, thinking_budget: 50 }],
  [ELSEWHERE, "qwen3.5-plus", {}, { max_completion_tokens: 100, thinking_budget: 50 }],
  [
    BAILIAN,
    "qwen3.5-27b",
    {},
    { max_tokens: 100, max_completion_tokens: 100, thinking_budget: 50 },
  ],
  [
    BAILIAN,
    "qwen-plus",
    { enable_thinking: true },
    { max_tokens: 100, max_completion_tokens: 100, thinking_budget: 50 },
  ],
  [BAILIAN, "kimi-k3", {}, { max_completion_tokens: 100 }],
  [BAILIAN, "qwen3.8-max", { reasoning_effort: "low" }, { max_completion_tokens: 100 }],
  [BAILIAN, "qwen3.8-max", { thinking_budget: 500 }, { max_tokens: 100 }],
  [BAILIAN, "qwen3.8-max", { enable_thinking: false }, { max_tokens: 100 }],
  [BAILIAN, "qwen-plus", {}, { max_tokens: 100 }],
  [BAILIAN, "deepseek-v4-pro", {}, { max_tokens: 100 }],
  [ELSEWHERE, "qwen3.5-27b", {}, { max_tokens: 100 }],
  [ELSEWHERE, "Qwen/Qwen3-0.6B-GGUF", {}, { max_tokens: 100 }],
])("at %s, %s with %j gets the limit %j", (baseUrl, model, extra, limit) => {
  const settings = { LLM_EXTRA_BODY: JSON.stringify(extra) };
  expect(providerFrom({ baseUrl, model, seed: 1 }, settings, 100).body).toEqual({
    ...limit,
    ...extra,
  });
});

test.each([
  [{ model: "qwen3.5-plus", max_tokens: 1000 }, 403],
  [{ model: "qwen3.5-plus", max_tokens: 1000, thinking_budget: 9000 }, 403],
  [{ model: "qwen3.5-plus", max_tokens: 1000, thinking_budget: 2000 }, 200],
  [{ model: "qwen3.5-plus", max_tokens: 1000, enable_thinking: false }, 200],
  [{ model: "qwen3.5-plus", max_completion_tokens: 1000 }, 200],
  [{ model: "qwen-plus", max_completion_tokens: 1000, enable_thinking: true }, 403],
  [{ model: "qwq-plus", max_tokens: 1000, thinking_budget: 10 }, 403],
  [{ model: "any", max_tokens: 1000, enable_thinking: true }, 403],
  [{ model: "any", max_tokens: 20_000, max_completion_tokens: 1000 }, 403],
])("a client's %j gets %i under a cap of 10,000 tokens", async (fields, status) => {
  const gateway = await forwardTo(answer(usageOf(fields)), { cap: { maxTokens: 10_000 } });
  expect((await post(`${gateway.baseUrl}/chat/completions`, { ...fields, messages })).status).toBe(
    status,
  );
  expect(gateway.provider.spending.spent.tokens).toBeLessThanOrEqual(10_000);
});

test("a call with no bound on its reasoning is told how to set one, and passes a cap that has room", async () => {
  const body = { model: "qwen3.5-plus", max_tokens: 1000, messages };
  const under = async (maxTokens) => {
    const gateway = await forwardTo(answer(usageOf(body)), { cap: { maxTokens } });
    return post(`${gateway.baseUrl}/chat/completions`, body);
  };
  expect((await under(10_000)).text).toContain("thinking_budget");
  expect((await under(500_000)).status).toBe(200);
});

test("once an unknown model has passed its output limit, calls go alone and hold back the excess", async () => {
  let [open, most] = [0, 0];
  const gateway = await forwardTo(
    async (response, received) => {
      most = Math.max(most, ++open);
      await setTimeout(10);
      open--;
      answer({ prompt_tokens: 800, completion_tokens: 30_100 })(response, received);
    },
    { cap: { maxTokens: 100_000 } },
  );
  const call = () =>
    post(`${gateway.baseUrl}/chat/completions`, { model: "m", max_tokens: 100, messages });
  await call();
  await Promise.all(Array.from({ length: 8 }, call));
  expect([most, gateway.provider.spending.spent.tokens]).toEqual([1, 92_700]);
});
