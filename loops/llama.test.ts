// Both loops against a real llama.cpp server. The model is a toy. The protocol, the parsing of
// tool calls and the prefix cache are real.
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { ANSWER, QUERY } from "../bench/local/tiny-model.ts";
import type { CreateLoop } from "../shared/agent/loop.ts";
import { userMessage } from "../shared/agent/messages.ts";
import type { Usage } from "../shared/agent/usage.ts";
import { prepareDebates } from "../shared/debate/debate.ts";
import type { Api } from "../shared/model/endpoint.ts";
import { loadCorpus } from "../shared/tools/corpus.ts";
import { evidenceSearch } from "../shared/tools/search.ts";
import { type Llama, llamaSkipReason, startLlama } from "../testing/llama.ts";
import { createLoop as handwritten } from "./handwritten/index.ts";
import { createLoop as langgraph } from "./langgraph/index.ts";

const search = evidenceSearch(loadCorpus());
const skipReason = llamaSkipReason();

// The default reporter shows only how many tests were skipped.
if (skipReason) process.stderr.write(`Skipped: ${skipReason}\n`);
beforeEach(({ skip }) => skip(skipReason !== undefined, skipReason));

async function start(createLoop: CreateLoop, api?: Api) {
  const llama = await startLlama();
  onTestFinished(llama.stop);
  const loop = createLoop({ baseUrl: llama.baseUrl, model: llama.model, api });
  onTestFinished(() => loop.close());
  return { llama, loop };
}

async function expectServersCount(usage: Usage, llama: Llama): Promise<void> {
  const { cached, processed } = await llama.promptTokens();
  expect(cached).toBeGreaterThan(0);
  expect(usage).toMatchObject({ cacheRead: cached, input: cached + processed });
}

describe.each(Object.entries({ handwritten, langgraph }))("%s on llama.cpp", (_, createLoop) => {
  it.each([
    ["plain", false, "chat"],
    ["streamed", true, "chat"],
    ["plain on Responses", false, "responses"],
    ["streamed on Responses", true, "responses"],
  ] as const)("uses a tool, %s, and reports the server's cached tokens", async (_, stream, api) => {
    const { llama, loop } = await start(createLoop, api);
    const agent = loop.agent({ system: "Search before you answer.", tools: [search] });
    const result = await agent.run({
      key: "llama",
      stream,
      messages: [userMessage("Is it safe?")],
    });

    expect(result).toMatchObject({ stop: "answer", text: ANSWER, modelCalls: 2, retries: 0 });
    expect(result.added).toMatchObject([
      { toolCalls: [{ name: search.name, arguments: JSON.stringify({ query: QUERY }) }] },
      { role: "tool", isError: false, text: expect.stringContaining("[nuclear-power.md#") },
      { text: ANSWER },
    ]);
    await expectServersCount(result.usage, llama);
  });

  it("holds a whole debate, with a search in each turn", async () => {
    const { llama, loop } = await start(createLoop);
    const debate = prepareDebates(loop, { tools: [search], hiddenNames: [] });
    const result = await debate({ id: "1", motion: "We should build reactors", casting: 0 });

    expect(result).toMatchObject({ stop: "answer", toolCalls: 8, retries: 0 });
    expect(result.turns).toHaveLength(8);
    await expectServersCount(result.usage, llama);
  });
});
