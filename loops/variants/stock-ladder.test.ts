import { MemorySaver } from "@langchain/langgraph";
import { tool } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { reply, startMockProvider, status, unfinished } from "../conformance/mock-provider.ts";
import { stockAgent } from "../stock/agent.ts";
import { changed } from "./stock-ladder.ts";

const read = tool(() => "A long page. ".repeat(40), { name: "read", schema: z.object({}) });
const CALL = reply({ calls: [{ name: "read" }] });
const TWO_CALLS = reply({ calls: [{ name: "read" }, { name: "read" }] });
const SUMMARY = reply({ text: "In short." });
const ANSWER = reply({ text: "Done." });

/** Plays two turns on one thread, and gives what the provider and the caller saw. */
async function twoTurns(changes, script, { summary = SUMMARY, ...given }, stream) {
  let at = 0;
  // Only the summariser's calls offer no tools.
  const next = ({ tools }) => (tools ? script[Math.min(at++, script.length - 1)] : summary);
  const provider = await startMockProvider([(response, sent) => next(sent.body)(response, sent)]);
  onTestFinished(() => provider.close());
  const { baseUrl } = provider;
  const limits = { maxModelCalls: 9, maxToolCalls: 9, modelTimeoutMs: 20_000, ...given };
  const original = stockAgent({
    model: { model: "mock", apiKey: "none", configuration: { baseURL: baseUrl } },
    tools: [read],
    systemPrompt: "Be brief.",
    checkpointer: new MemorySaver(),
    initialDelayMs: 1,
    ...limits,
  });
  const endpoint = { baseUrl, model: "mock" };
  const agent = changes ? changed(original, changes, { endpoint, ...limits }) : original;
  const config = { configurable: { thread_id: "one" } };
  const endings = [];
  for (const messages of ["First?", "Second?"]) {
    const streamMode = stream ? "messages" : "values";
    const turn = agent
      .stream({ messages }, { ...config, streamMode })
      .then((all) => Array.fromAsync(all));
    endings.push(
      await turn.then(
        () => "answer",
        ({ name }) => name,
      ),
    );
  }
  const kept = (await agent.getState(config)).values.messages.map(({ text }) => text);
  // The order in which a reply's tools are answered is not part of the behaviour.
  const prompts = provider.requests.map(({ body }) =>
    body.messages.map(({ role, content }) => `${role}: ${JSON.stringify(content)}`).sort(),
  );
  return { endings, kept: kept.sort(), prompts };
}

const CASES = [
  {
    what: "refuses each turn's tool calls beyond the limit",
    script: [TWO_CALLS, TWO_CALLS, ANSWER, TWO_CALLS, ANSWER],
    limits: { maxToolCalls: 3 },
    check: ({ kept }) => expect(kept.filter((text) => /limit exceeded/.test(text))).toHaveLength(1),
  },
  {
    what: "retries a failed and a broken call as often",
    script: [
      status(500, {}),
      unfinished((response) => response.destroy()),
      status(500, {}),
      ANSWER,
    ],
    limits: { modelRetries: 2 },
    check: ({ endings }) => expect(endings.map((one) => one === "answer")).toEqual([false, true]),
  },
  {
    what: "retries a stalled call",
    script: [unfinished(), ANSWER],
    limits: { modelTimeoutMs: 1_000 },
    check: ({ endings }) => expect(endings).toEqual(["answer", "answer"]),
  },
  {
    what: "summarises a long history, and keeps the summary",
    script: [CALL, CALL, CALL, ANSWER, CALL, ANSWER],
    limits: { summariseAtTokens: 350 },
    check: ({ kept }) => expect(kept.join()).toContain("In short."),
  },
  {
    what: "keeps the history when the summary fails",
    script: [CALL, CALL, CALL, ANSWER],
    limits: { summariseAtTokens: 350, summary: status(400, {}) },
    check: ({ kept }) => expect(kept).toContain("First?"),
  },
  {
    what: "ends a turn at a refusal",
    script: [reply({ extra: { refusal: "I cannot." } }), ANSWER],
    limits: {},
    check: ({ endings }) => expect(endings).toEqual(["ModelRefusalError", "answer"]),
  },
];

describe.each([false, true])("with stream %s, like the stock agent, the changed one", (stream) => {
  test.each(CASES)(
    "$what",
    async ({ script, limits, check }) => {
      const expected = await twoTurns(0, script, limits, stream);
      check(expected);
      expect(await twoTurns(3, script, limits, stream)).toEqual(expected);
    },
    30_000,
  );
});

test("the limit of model calls ends a turn where the stock agent's does, and holds anew in the next", async () => {
  const stock = await twoTurns(0, [CALL], { maxModelCalls: 2 }, false);
  const { endings, prompts } = await twoTurns(3, [CALL], { maxModelCalls: 2 }, false);
  expect(endings).toEqual(Array(2).fill(stock.endings[0]));
  expect(endings[0]).toBe("ModelCallLimitMiddlewareError");
  expect(prompts.slice(0, 2)).toEqual(stock.prompts.slice(0, 2));
  expect(prompts.map((prompt) => prompt.join().includes("Second?"))).toEqual([
    false,
    false,
    true,
    true,
  ]);
});
