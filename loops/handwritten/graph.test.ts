import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { END, parallel, reflect, runGraph } from "./graph.ts";

const counter = {
  start: "add",
  nodes: { add: async ({ n }, { by }) => ({ n: n + by }), label: ({ n }) => ({ text: `${n}!` }) },
  routes: { add: ({ n }) => (n < 6 ? "add" : "label"), label: END },
};
const count = (options, graph = counter) =>
  runGraph(graph, Object.freeze({ n: 0 }), { context: { by: 2 }, ...options });

test("a graph follows its routes, merges each update, and serves several runs at a time", async () => {
  expect(await Promise.all([count(), count({ context: { by: 7 } })])).toEqual([
    { stop: "end", state: { n: 6, text: "6!" }, path: ["add", "add", "add", "label"] },
    { stop: "end", state: { n: 7, text: "7!" }, path: ["add", "label"] },
  ]);
});

test("the step limit counts nodes, and stops an endless cycle by default", async () => {
  expect(await count({ maxSteps: 4 })).toMatchObject({ stop: "end" });
  expect(await count({ maxSteps: 3 })).toMatchObject({ stop: "max_steps", state: { n: 6 } });
  expect((await count({ context: { by: 0 } })).path).toHaveLength(25);
});

test("no node starts after an abort", async () => {
  const controller = new AbortController();
  const running = count({ signal: controller.signal });
  controller.abort();
  expect(await running).toEqual({ stop: "aborted", state: { n: 2 }, path: ["add"] });
});

test.each([
  [{ add: () => "constructor" }, 'no node "constructor". It has: add, label.'],
  [{ add: "label" }, 'no route from "label"'],
])("a route that leads nowhere is named", async (routes, message) => {
  await expect(count({}, { ...counter, routes })).rejects.toThrow(message);
});

test.each([
  [undefined, 5],
  [2, 2],
])("parallel with concurrency %s runs %i at once, in order", async (concurrency, most) => {
  const seen = { now: 0, most: 0 };
  async function work(ticks, index) {
    seen.most = Math.max(seen.most, ++seen.now);
    for (let i = 0; i < ticks; i++) await tick();
    seen.now--;
    return index;
  }
  expect(await parallel([5, 1, 4, 2, 3], work, { concurrency })).toEqual([0, 1, 2, 3, 4]);
  expect(seen.most).toBe(most);
  expect(await parallel([], work, { concurrency })).toEqual([]);
});

test("after a failure, parallel starts no more and leaves nothing running", async () => {
  const ended = [];
  async function work(item) {
    if (item === "bad") throw new Error("broken");
    await tick();
    ended.push(item);
  }
  await expect(parallel(["slow", "bad", "late"], work, { concurrency: 2 })).rejects.toThrow(
    "broken",
  );
  expect(ended).toEqual(["slow"]);
  await expect(parallel(["a"], work, { concurrency: 0 })).rejects.toThrow("at least 1");
});

test.each([
  [5, { draft: "a12", accepted: true, rounds: 3 }],
  [3, { draft: "a12", accepted: true, rounds: 3 }],
  [2, { draft: "a1", accepted: false, rounds: 2 }],
])("reflect passes feedback on, for at most %i rounds", async (maxRounds, result) => {
  const write = (rejected) => (rejected ? rejected.draft + rejected.feedback : "a");
  const review = (draft) => (draft.length < 3 ? String(draft.length) : null);
  expect(await reflect({ write, review, maxRounds })).toEqual(result);
});
