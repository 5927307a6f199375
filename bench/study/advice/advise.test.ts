import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../../testing/cli.ts";
import { Store } from "../../core/store.ts";
import { HAND, TUNED } from "../answer/evidence.ts";
import { LOADED as STORED, search, withLoad } from "../answer/fixtures/loaded.ts";
import { results, reversed } from "../answer/fixtures/results.ts";
import { advise } from "./advise.ts";
import type { Question } from "./question.ts";

const NO_NEEDS = { restart: false, approval: false, handoff: false, machines: false };
const USUAL: Question = { concurrency: 10, latencyMs: 500, calls: 20, stream: false, ...NO_NEEDS };

test.each<[Partial<Question>, string, string, string]>([
  [{}, "loop", "either", "either"],
  [{ calls: 1, restart: true, machines: true }, "single-call", "either", "either"],
  [{ concurrency: 100, latencyMs: 50 }, "loop", "handwritten", "langgraph"],
  [{ concurrency: 600 }, "loop", "handwritten", "langgraph"],
  [{ concurrency: 150, latencyMs: 5000 }, "loop", "either", "either"],
  [{ concurrency: 1, latencyMs: 5 }, "loop", "handwritten", "langgraph"],
  [{ concurrency: 600, machines: true }, "loop", "langgraph", "handwritten"],
  [{ handoff: true }, "graph", "langgraph", "handwritten"],
  [{ handoff: true, concurrency: 600 }, "graph", "handwritten", "langgraph"],
  [{ handoff: true, restart: true }, "graph", "langgraph", "langgraph"],
])("%j gets a %s on %s, and with reversed results on %s", (change, shape, choice, opposite) => {
  const question = { ...USUAL, ...change };
  expect(advise(STORED, question)).toMatchObject({ shape, choice, settled: true });
  expect(advise(reversed(STORED), question)).toMatchObject({ choice: opposite, settled: true });
});

test.each<[Partial<Question>, string]>([
  [{ concurrency: 600, latencyMs: 5000 }, "take 50 to 500 ms a call"],
  [{ concurrency: 5000 }, "Plan for several"],
  [{ calls: 300 }, "a debate makes 20"],
  [{ machines: true }, "comes from one machine"],
  [{ stream: true }, "not measured with streamed replies"],
  [{ approval: true }, "--suite durability"],
])("%j lies outside what was measured", (change, words) => {
  expect(advise(STORED, USUAL).outside).toEqual([]);
  expect(advise(STORED, { ...USUAL, ...change }).outside.join()).toContain(words);
});

test.each<Partial<Question>>([
  { approval: true },
  { stream: true },
  { concurrency: 220 },
  { concurrency: 600, latencyMs: 5000 },
  { concurrency: 100, restart: true },
])("%j, which the results cannot answer, is left undecided", (change) => {
  expect(advise(STORED, { ...USUAL, ...change })).toMatchObject({
    choice: "either",
    settled: false,
  });
});

test.each([
  [{ latencyMs: 500 }, "220 (200 to 240)"],
  [{ latencyMs: 200 }, "88 (79 to 97)"],
  [{ latencyMs: 2000 }, "at least 200"],
  [{ latencyMs: 20 }, "under 24"],
  [{ stream: true }, "under 240"],
  [{ restart: true }, "under 240"],
])("with %j, the measured points give %s", (change, text) => {
  const { reasons } = advise(STORED, { ...USUAL, ...change });
  expect(reasons.find(({ suite }) => suite === "load").text).toContain(
    `${text} on tuned LangGraph`,
  );
});

test("only a measured speed and length of run count as measured", () => {
  const basis = (change) => advise(STORED, { ...USUAL, ...change }).reasons[0].basis;
  expect([{}, { latencyMs: 200 }, { calls: 5 }].map(basis)).toEqual([
    "measured",
    "estimate",
    "estimate",
  ]);
});

test("a capacity with streams and saved state is a lower bound for a lighter load, and a measure of its own", () => {
  const saved = { stream: true, store: "postgres" };
  const stored = withLoad([...search(HAND, 500, saved), ...search(TUNED, 100, saved)]);
  const on = (change) => advise(stored, { ...USUAL, restart: true, ...change });
  expect(on({}).reasons[1].text).toContain("on tuned LangGraph, saving to PostgreSQL");
  expect(on({ concurrency: 50 })).toMatchObject({ choice: "either", settled: true });
  expect(on({ concurrency: 300 })).toMatchObject({ choice: "either", settled: false });
  expect(on({ concurrency: 300, stream: true })).toMatchObject({ choice: HAND, settled: true });
});

test("a bound is never taken for a limit", () => {
  const rows = search(TUNED, 100).map((row) => ({ ...row, metrics: { capacityLow: 90 } }));
  const advice = advise(withLoad([...search(HAND, 5000), ...rows]), {
    ...USUAL,
    concurrency: 1000,
  });
  expect(advice).toMatchObject({ choice: "either", settled: false });
  expect(advice.reasons[0].text).toMatch(/at least 90 on tuned.*may or may not fit tuned/);
});

test("a user's own agent is judged by its own capacity, and not without one", () => {
  const params = { workload: "mine.jsonl" };
  const own = [results("load", search("support", 100, params))];
  const on = (stored, concurrency, ownWork) => advise(stored, { ...USUAL, concurrency }, ownWork);
  expect(on(own, 50).reasons[0].text).toMatch(
    /On mine.jsonl.* 100 \(90 to 110\) on `support`.*50 fits/,
  );
  expect(on(own, 200)).toMatchObject({
    settled: false,
    because: expect.stringContaining("too much for one process of `support`"),
  });
  const timed = [...STORED, results("workload", [{ loop: "support", params, metrics: {} }])];
  expect(on(timed, 200).outside.join()).toContain("--suite load --loops AGENT");
  expect(on(timed, 600, false).choice).toBe(HAND);
});

test("the command reads ./results, or else the published ones", async () => {
  const cwd = tempFolder();
  const store = new Store(join(cwd, "results"));
  store.prepare();
  for (const results of reversed(STORED)) store.write(results);
  const [own, published] = await Promise.all([
    runCli(["advise", "--concurrency", "100", "--latency", "50"], { cwd }),
    runCli(["advise", "--json"]),
  ]);
  expect(own.stdout).toMatch(
    /LangGraph\. It wins on latency.*\[measured: debate\].*From results:/s,
  );
  expect(JSON.parse(published.stdout)).toMatchObject({
    shape: "loop",
    results: join(ROOT, "results"),
  });
});

test("bad input is refused with its remedy", async () => {
  const damaged = tempFolder();
  writeFileSync(join(damaged, "debate.json"), "{");
  const cases: [string[], string][] = [
    [["--latency", "2s"], "Give a whole number"],
    [["--calls", "1", "--handoff"], "Raise --calls"],
    [["--results", "nowhere"], "nowhere holds no results"],
    [["--results", damaged], "Restore it"],
  ];
  const ends = await Promise.all(cases.map(([flags]) => runCli(["advise", ...flags])));
  expect(ends).toEqual(
    cases.map(([, words]) => ({ code: 2, stdout: "", stderr: expect.stringContaining(words) })),
  );
});
