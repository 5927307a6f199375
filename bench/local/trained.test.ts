// One short exchange on each loop with a trained model, as the hub serves it and we convert it.
import { expect, onTestFinished, test } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { trainedSkipReason } from "../../testing/llama.ts";
import { loadLoop } from "../registry.ts";
import { startLocal, stopLocal } from "./index.ts";
import { SMALLEST_MODEL } from "./models.ts";

const skipReason = trainedSkipReason();
if (skipReason) process.stderr.write(`Skipped: ${skipReason}\n`);

test.skipIf(skipReason)(
  "each loop gets a right answer, and the later ones meet the cache",
  async () => {
    process.env.LLAMA_ARG_THREADS = "1"; // Its threads would spin while other tests hold the cores.
    onTestFinished(stopLocal);
    const { baseUrl, name } = await startLocal(SMALLEST_MODEL);
    const cached = [];
    const loops = [
      ["handwritten"],
      ["langgraph"],
      ["langgraph-stock"],
      ["handwritten", "responses"],
    ];
    for (const [loopName, api] of loops) {
      const body = { temperature: 0, max_tokens: 16 };
      const loop = (await loadLoop(loopName))({ baseUrl, model: name, api, body });
      const { text, usage } = await loop.agent({ system: "Answer briefly.", tools: [] }).run({
        key: "trained",
        messages: [userMessage("What is the capital of France?")],
      });
      await loop.close();
      expect(text).toContain("Paris");
      cached.push(usage.cacheRead > 0);
    }
    expect(cached).toEqual([false, true, true, true]);
  },
  180_000,
);
