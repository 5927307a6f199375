import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import {
  ANSWER,
  CALL_ECHO,
  eventsOf,
  observations,
  play,
  type Subject,
  shownText,
  toolOf,
} from "../conformance/harness.ts";
import {
  chunk,
  event,
  events,
  type Responder,
  reply,
  status,
} from "../conformance/mock-provider.ts";

const KEY = "sk-Zq7Zq7Zq7Zq7";
const HALF = chunk({ role: "assistant", content: "The ans" });
const BROKEN = events(HALF, event({ error: { message: `Overloaded, for ${KEY}.`, code: 503 } }));
const BUSY = status(503, { error: { message: "Overloaded." } }, { "retry-after-ms": "1" });
const SILENT: Responder = () => {};

/** What each framework has of its own. */
const HAS = {
  pi: ["streamRetry", "silenceRetry"],
  "openai-agents": ["silenceRetry", "toolTimeout"],
  strands: ["streamRetry", "silenceRetry", "summariser"],
  deepagents: ["streamRetry", "silenceRetry", "toolTimeout", "summariser"],
  "ai-sdk": ["streamRetry", "toolTimeout"],
};

// conformance.test.ts fails for a peer that is required and not installed.
for (const [name, has] of Object.entries(HAS)) {
  const folder = join(import.meta.dirname, name);
  if (!existsSync(join(folder, "node_modules"))) {
    test.skip(`${name} is not installed`);
    continue;
  }
  const subject: Subject = { name, ...(await import(join(folder, "index.ts"))), stream: true };

  describe(name, () => {
    test.each([1, 2])("makes %i attempts when the limits say so", async (maxAttempts) => {
      const { result, requests } = await play(subject, [BUSY], { limits: { maxAttempts } });
      expect(result).toMatchObject({ stop: "error", modelCalls: 1 });
      expect(requests).toHaveLength(maxAttempts);
    });

    test.runIf(has.includes("streamRetry"))(
      "reports a retried stream, without the key",
      async () => {
        const { result, events } = await play(subject, [BROKEN, ANSWER], {
          endpoint: () => ({ apiKey: KEY }),
        });
        expect(result).toMatchObject({ text: "The answer.", modelCalls: 1, retries: 1 });
        expect(shownText(events)).toBe("The answer.");
        expect(eventsOf(events, "retry")[0]?.reason).toContain("Overloaded");
        expect(JSON.stringify(events)).not.toContain(KEY);
      },
    );

    test("gives up a request that gets no response", async () => {
      const limits = { stallMs: 1_000, toolTimeoutMs: 1 };
      const { result, requests } = await play(subject, [SILENT, ANSWER], { limits });
      expect(result.stop).toBe(has.includes("silenceRetry") ? "answer" : "error");
      expect(await requests[0]?.hungUp).toBe(true);
    });

    test.runIf(has.includes("toolTimeout"))(
      "tells the model of a tool that took too long",
      async () => {
        const slow = toolOf(
          "echo",
          (_args, signal) =>
            new Promise((_, reject) =>
              signal.addEventListener("abort", () => reject(signal.reason)),
            ),
        );
        const { result } = await play(subject, [CALL_ECHO, ANSWER], {
          tools: [slow],
          limits: { toolTimeoutMs: 50 },
        });
        expect(result.stop).toBe("answer");
        expect(observations(result)).toEqual([expect.stringMatching(/timed? ?out/i)]);
        expect(result.added[1]).toMatchObject({ isError: true });
      },
    );

    test.runIf(has.includes("summariser"))(
      "goes on from its summary in the next turn",
      async () => {
        const earlier = Array.from({ length: 20 }, (_, day) => [
          userMessage(`Day ${day}. ${"Nothing happened. ".repeat(60)}`),
          { role: "assistant" as const, text: "Noted.", toolCalls: [] },
        ]).flat();
        const { result, requests, events, run } = await play(
          subject,
          [reply({ text: "All was calm." }), ANSWER],
          {
            messages: [...earlier, userMessage("And now?")],
            context: { strategy: "summarise", maxTokens: 4_000 },
          },
        );
        expect(result).toMatchObject({ text: "The answer.", modelCalls: 2 });
        expect(eventsOf(events, "compaction")).toHaveLength(1);
        expect(shownText(events)).toBe("The answer.");

        await run({ messages: [...result.history, userMessage("And then?")] });
        const [, summarised, next] = requests.map(({ body }) => body.messages);
        expect(JSON.stringify(summarised)).toContain("All was calm.");
        expect(JSON.stringify(summarised)).not.toContain("Day 0.");
        expect(next?.slice(0, -2)).toEqual(summarised);
      },
    );
  });
}
