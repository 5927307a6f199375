// Each run here is on a newly opened store, which shares no message with the run before it.
import { describe, expect, onTestFinished, test } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { Sequence } from "../../shared/agent/sequence.ts";
import { LeaseHeld } from "../../shared/state/errors.ts";
import { openShelf } from "../../shared/state/shelf.ts";
import { tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";
import { createLoop as handwritten } from "../handwritten/index.ts";
import { createLoop as langgraph } from "../langgraph/index.ts";
import { ANSWER, CALL_ECHO, echo, never, observations, TASK, toolOf } from "./harness.ts";
import { reply, startMockProvider } from "./mock-provider.ts";

notePostgres("resume, approval and the lease");

const STORES = [
  { name: "the journal", createLoop: handwritten },
  { name: "SQLite", createLoop: langgraph },
  { name: "SQLite with delta messages", createLoop: langgraph, deltaMessages: true },
  { name: "PostgreSQL", createLoop: langgraph, postgres: true },
];
const PAY = reply({ calls: [{ name: "echo", args: { text: "a" } }, { name: "pay" }] });

async function stage({ createLoop, deltaMessages, postgres }, script, tools = [echo]) {
  const { baseUrl, requests, close } = await startMockProvider(script);
  const loop = createLoop({ baseUrl, model: "mock" });
  const place = { id: "task", dir: tempFolder(), database: postgres && tempDatabase() };
  onTestFinished(() => loop.close().then(close));
  let fresh = true;
  async function opened(use, settings = {}) {
    const saved = await loop.persistence.open({ ...place, fresh, deltaMessages, ...settings });
    fresh = false;
    return use(saved).finally(() => saved.close());
  }
  const runOn = (on, request) =>
    on.agent({ system: "Be brief.", tools }).run({ key: "run", messages: [TASK], ...request });
  const run = (request = {}, settings = {}) => opened((saved) => runOn(saved, request), settings);
  return { place, requests, opened, run, unsaved: (request) => runOn(loop, request) };
}

function payment() {
  const paid = [];
  return {
    paid,
    tools: [echo, { ...toolOf("pay", () => `paid ${paid.push(1)}`), needsApproval: true }],
  };
}

for (const store of STORES) {
  describe.skipIf(store.postgres && !DATABASE_URL)(store.name, () => {
    test("a run taken a step at a time sends what an unbroken one does, and counts the same", async () => {
      const odd = reply({
        calls: [
          { name: "echo", args: '{ "text":  "x\\u0000" }', extra: { signature: "s" } },
          { name: "echo", args: '{"te' },
          { name: "nope" },
        ],
        extra: { reasoning_content: "Hm." },
      });
      const script = [odd, CALL_ECHO, ANSWER];
      const { run, unsaved, requests } = await stage(store, [...script, ...script]);
      const prices = { input: 1, output: 2 };
      const whole = await unsaved({ prices });
      for (const maxSteps of [1, 1, 2]) {
        const stopped = await run({ prices, limits: { maxSteps } });
        expect(stopped).toMatchObject({ stop: "max_steps", modelCalls: maxSteps });
      }
      const { modelMs, ...expected } = whole;
      expect(await run({ prices })).toMatchObject(expected);
      expect(await run({ prices, limits: { maxSteps: 1 } })).toMatchObject(expected);
      const bodies = requests.map(({ body }) => body);
      expect(bodies.slice(3)).toEqual(bodies.slice(0, 3));
    });

    test("of parallel calls, only the unfinished one runs again, and results keep their order", async () => {
      const interrupt = new AbortController();
      const ran = [];
      const work = toolOf("work", ({ n }) => {
        ran.push(n);
        if (n !== 2 || interrupt.signal.aborted) return `done ${n}`;
        setTimeout(() => interrupt.abort(), 1_000); // The others' saves cannot be seen from here.
        return never();
      });
      const calls = Array.from({ length: 12 }, (_, n) => ({ name: "work", args: { n } }));
      const { run, requests } = await stage(store, [reply({ calls }), ANSWER], [work]);
      expect(await run({ signal: interrupt.signal })).toMatchObject({ stop: "aborted", added: [] });
      const result = await run();
      expect(observations(result)).toEqual(calls.map((_, n) => `done ${n}`));
      expect(ran.slice(12)).toEqual([2]);
      expect([requests.length, result.toolCalls]).toEqual([2, 12]);
    });

    test("a summary is not made again, and the model is shown the same window", async () => {
      const long = reply({ calls: [{ name: "echo", args: { text: "word ".repeat(100) } }] });
      const script = [
        (response, request) => {
          const isSummary = request.body.messages.at(-1).content.includes("Write a summary");
          return (isSummary ? reply({ text: "So far." }) : long)(response, request);
        },
      ];
      const context = { maxTokens: 900, strategy: "summarise" };
      const [a, b] = [await stage(store, script), await stage(store, script)];
      const whole = await a.unsaved({ context, limits: { maxSteps: 10 } });
      await b.run({ context, limits: { maxSteps: 6 } });
      const resumed = await b.run({ context, limits: { maxSteps: 10 } });
      expect(whole.history.length).toBeLessThan(whole.added.length);
      expect(resumed.history).toEqual(whole.history);
      expect(b.requests.map(({ body }) => body)).toEqual(a.requests.map(({ body }) => body));
    });

    test("the cost and the time that were spent count against a resume", async () => {
      const slow = (...args) => setTimeout(() => CALL_ECHO(...args), 60);
      const { run, requests } = await stage(store, [slow]);
      const prices = { input: 1e4, output: 0 };
      await run({ limits: { maxSteps: 1 } }); // Before the prices were known.
      expect(await run({ prices, limits: { maxCost: 1 } })).toMatchObject({
        stop: "max_cost",
        cost: 1,
      });
      expect((await run({ limits: { timeoutMs: 50 } })).stop).toBe("timeout");
      expect(requests).toHaveLength(1);
    });

    test("the time of a reused run counts against the runs after it", async () => {
      const { run, opened, requests } = await stage(store, [
        (...args) => setTimeout(() => ANSWER(...args), 300),
      ]);
      await run({ key: "s/1" });
      const totals = await opened((saved) => {
        const agent = saved.agent({ system: "Be brief.", tools: [] });
        const sequence = new Sequence("s", { limits: { timeoutMs: 250 } });
        return sequence.play(async () => {
          for (const name of ["1", "2"]) await sequence.run(agent, name, [TASK]);
        });
      });
      expect(totals).toMatchObject({ stop: "timeout", modelCalls: 1 });
      expect(requests).toHaveLength(1);
    });

    test("no call runs before a verdict, and an approved one runs once", async () => {
      const { paid, tools } = payment();
      const { run, requests } = await stage(store, [PAY, PAY, ANSWER], tools);
      const decide = () => "approve";
      const paused = { stop: "paused", toolCalls: 0, added: [], pending: [{ name: "pay" }] };
      expect(await run({ decide })).toMatchObject(paused);
      expect(await run()).toMatchObject(paused);
      expect(paid).toEqual([]);
      expect(await run({ decide })).toMatchObject({ stop: "paused", modelCalls: 2, toolCalls: 2 });
      const result = await run({ decide: () => "reject" });
      expect(observations(result)).toEqual([
        "a",
        "paid 1",
        "a",
        "Error: pay was denied, and did not run: a person rejected it.",
      ]);
      expect((await run({ decide })).added).toEqual(result.added);
      expect([paid.length, requests.length]).toEqual([1, 3]);
    });

    test("a verdict outlasts an interruption of its tool", async () => {
      const interrupt = new AbortController();
      const pay = toolOf("pay", () =>
        interrupt.signal.aborted ? "paid" : (interrupt.abort() ?? never()),
      );
      const { run } = await stage(store, [PAY, ANSWER], [echo, { ...pay, needsApproval: true }]);
      await run();
      expect((await run({ decide: () => "approve", signal: interrupt.signal })).stop).toBe(
        "aborted",
      );
      expect(observations(await run())).toEqual(["a", "paid"]);
    });

    test("a run with no state refuses a tool that needs approval", async () => {
      const { paid, tools } = payment();
      const { unsaved } = await stage(store, [PAY, ANSWER], tools);
      expect(observations(await unsaved({ decide: () => "approve" }))[1]).toMatch(/needs approval/);
      expect(paid).toEqual([]);
    });

    test("a key that was saved with other messages is refused", async () => {
      const { run } = await stage(store, [ANSWER]);
      await run();
      await expect(run({ messages: [userMessage("Another.")] })).rejects.toThrow(/other messages/);
    });

    /** Saves one finished run, and one that was paused and approved. */
    async function twoRuns() {
      const { paid, tools } = payment();
      const { run, opened, requests } = await stage(store, [ANSWER, CALL_ECHO, PAY, ANSWER], tools);
      await run({ key: "first" });
      await run();
      await run({ decide: () => "approve" });
      return { paid, run, opened, requests, steps: await opened((saved) => saved.steps()) };
    }

    test("steps are listed", async () => {
      const { steps } = await twoRuns();
      expect(steps.flatMap(({ key, added }) => added.map(({ role }) => `${key} ${role}`))).toEqual([
        "first assistant",
        ...["assistant", "tool", "assistant", "tool", "tool", "assistant"].map(
          (role) => `run ${role}`,
        ),
      ]);
    });

    test("a fork leaves its source as it was", async ({ skip }) => {
      skip(store.createLoop === handwritten, "the journal cannot fork");
      const { paid, run, opened, requests, steps } = await twoRuns();
      await opened((saved) => saved.fork(4, "fork"));
      expect((await run({ key: "first" }, { id: "fork" })).stop).toBe("answer");
      expect(await run({}, { id: "fork" })).toMatchObject({ stop: "paused", modelCalls: 2 });
      const forked = await run({ decide: () => "reject" }, { id: "fork" });
      expect(observations(forked)).toEqual(["hi", "a", expect.stringMatching(/rejected/)]);
      expect([paid.length, requests.length]).toEqual([1, 5]);
      expect(await opened((saved) => saved.steps())).toEqual(steps);
    });

    test("a lease keeps a second holder out until it is released", async () => {
      const { place } = await stage(store, []);
      const [first, second, third] = await Promise.all([1, 2, 3].map(() => openShelf(place)));
      await first.lease();
      await expect(second.lease()).rejects.toThrow(LeaseHeld);
      await Promise.all([first.close(), second.close()]);
      await third.lease();
      await third.close();
    });
  });
}
