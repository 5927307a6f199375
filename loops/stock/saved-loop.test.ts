// Each run here is on a newly opened store, which shares no message with the run before it.
import { describe, expect, onTestFinished, test } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";
import {
  ANSWER,
  CALL_ECHO,
  echo,
  never,
  observations,
  TASK,
  toolOf,
} from "../conformance/harness.ts";
import { reply, startMockProvider } from "../conformance/mock-provider.ts";
import { createLoop } from "./index.ts";

notePostgres("saved runs of stock LangGraph");

for (const store of ["SQLite", "PostgreSQL"]) {
  const postgres = store === "PostgreSQL";

  async function stage(script, tools = [echo]) {
    const { baseUrl, requests, close } = await startMockProvider(script);
    const loop = createLoop({ baseUrl, model: "mock" });
    const place = { id: "task", dir: tempFolder(), database: postgres && tempDatabase() };
    onTestFinished(close);
    let fresh = true;
    async function run(request = {}) {
      const saved = await loop.persistence.open({ ...place, fresh });
      fresh = false;
      const agent = saved.agent({ system: "Be brief.", tools });
      return agent.run({ key: "run", messages: [TASK], ...request }).finally(() => saved.close());
    }
    return { requests, run };
  }

  describe.skipIf(postgres && !DATABASE_URL)(store, () => {
    test.for([false, true])(
      "a resume repeats no call and no event (stream: %s)",
      async (stream) => {
        const { run, requests } = await stage([CALL_ECHO, CALL_ECHO, ANSWER]);
        const stopped = await run({ stream, limits: { maxSteps: 2 } });
        expect(stopped).toMatchObject({ stop: "max_steps", modelCalls: 2 });
        const events = [];
        const result = await run({ stream, onEvent: ({ type }) => events.push(type) });
        expect(result).toMatchObject({ stop: "answer", modelCalls: 3, toolCalls: 2 });
        expect(events.filter((type) => type !== "delta")).toEqual(["step", "reply", "end"]);
        expect({ ...(await run({ stream })), modelMs: 0 }).toEqual({ ...result, modelMs: 0 });
        expect(requests).toHaveLength(3);
      },
    );

    test("of parallel calls, only the unfinished one runs again", async () => {
      const interrupt = new AbortController();
      const ran = [];
      const work = toolOf("work", ({ n }) => {
        ran.push(n);
        if (n !== 0 || interrupt.signal.aborted) return `done ${n}`;
        setTimeout(() => interrupt.abort(), 1_000);
        return never();
      });
      const calls = [0, 1, 2].map((n) => ({ name: "work", args: { n } }));
      const { run } = await stage([reply({ calls }), ANSWER], [work]);
      expect((await run({ signal: interrupt.signal })).stop).toBe("aborted");
      expect(observations(await run())).toEqual(["done 0", "done 1", "done 2"]);
      expect(ran.slice(3)).toEqual([0]);
    });

    test("a call waits for its verdict, and a rejected one never runs", async () => {
      let paid = 0;
      const pay = { ...toolOf("pay", () => `paid ${++paid}`), needsApproval: true };
      const both = reply({ calls: [{ name: "echo", args: { text: "a" } }, { name: "pay" }] });
      const { run, requests } = await stage([both, both, ANSWER], [echo, pay]);
      const paused = { stop: "paused", toolCalls: 0, added: [], pending: [{ name: "pay" }] };
      expect(await run({ decide: () => "approve" })).toMatchObject(paused);
      expect(await run()).toMatchObject(paused);
      expect(await run({ decide: () => "approve" })).toMatchObject({
        stop: "paused",
        toolCalls: 2,
      });
      const result = await run({ decide: () => "reject" });
      expect(observations(result)).toEqual(["a", "paid 1", "a", expect.stringMatching(/rejected/)]);
      expect([paid, requests.length]).toEqual([1, 3]);
    });

    test("other messages and a summariser are refused", async () => {
      const { run } = await stage([ANSWER]);
      await run();
      await expect(run({ messages: [userMessage("Another.")] })).rejects.toThrow(/other messages/);
      const context = { maxTokens: 900, strategy: "summarise" };
      expect((await run({ key: "long", context })).error).toMatch(/not supported/);
    });
  });
}
