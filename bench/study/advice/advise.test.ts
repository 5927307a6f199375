import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../../testing/cli.ts";
import { Store } from "../../core/store.ts";
import { LOADED as STORED, steady } from "../answer/fixtures/loaded.ts";
import { results, reversed } from "../answer/fixtures/results.ts";
import { advise } from "./advise.ts";
import type { Question } from "./question.ts";

const NO_NEEDS = { restart: false, approval: false, handoff: false, machines: false };
const USUAL: Question = { concurrency: 10, latencyMs: 500, calls: 20, stream: false, ...NO_NEEDS };

test.each<[Partial<Question>, string, string, string]>([
  [{}, "loop", "either", "either"],
  [{ calls: 1, restart: true, machines: true }, "single-call", "either", "either"],
  [{ concurrency: 1, restart: true }, "loop", "either", "either"],
  [{ concurrency: 100, latencyMs: 50 }, "loop", "handwritten", "langgraph"],
  [{ concurrency: 600 }, "loop", "handwritten", "langgraph"],
  [{ concurrency: 600, latencyMs: 5000 }, "loop", "either", "either"],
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
  [{ concurrency: 5000 }, "the most measured is 1,400"],
  [{ concurrency: 5000 }, "Plan for several"],
  [{ calls: 300 }, "the longest timed make 21"],
  [{ machines: true }, "comes from one machine"],
  [{ stream: true }, "--suite debate,load --stream"],
  [{ approval: true }, "--suite durability"],
])("%j lies outside what was measured", (change, words) => {
  expect(advise(STORED, USUAL).outside).toEqual([]);
  expect(advise(STORED, { ...USUAL, ...change }).outside.join()).toContain(words);
});

test.each<Partial<Question>>([
  { approval: true },
  { stream: true },
  { concurrency: 220 },
  { concurrency: 100, restart: true },
])("%j, which the results cannot answer, is left undecided", (change) => {
  expect(advise(STORED, { ...USUAL, ...change })).toMatchObject({
    choice: "either",
    settled: false,
  });
});

test("only the very load that was run counts as measured", () => {
  const basis = (concurrency: number): string | undefined =>
    advise(STORED, { ...USUAL, concurrency, latencyMs: 50 }).reasons[0]?.basis;
  expect([basis(100), basis(150)]).toEqual(["measured", "estimate"]);
});

test("a user's own agent is judged by its own CPU time, and is too slow only if it was seen full", () => {
  const params = { workload: "mine.jsonl", profile: "fast", concurrency: 10, stream: false };
  const on = (loopBusyShare, concurrency, ownWork = true) => {
    const own = results("workload", [
      steady("support", params, { cpuMsPerCall: 20, loopBusyShare }),
    ]);
    return advise([...STORED, own], { ...USUAL, concurrency, latencyMs: 2000 }, ownWork).reasons[0]
      .text;
  };
  expect(on(1, 50)).toMatch(/On mine.jsonl.* 100 on `support` .*50 fits `support`/);
  expect(on(1, 200)).toContain("too much for one process of `support`");
  expect(on(0.3, 200)).toMatch(/100 or more on `support`.*may be near the limit/);
  const alone = [
    results("workload", [steady("support", params, { cpuMsPerCall: 20, loopBusyShare: 1 })]),
  ];
  expect(advise(alone, { ...USUAL, concurrency: 200 })).toMatchObject({
    settled: false,
    because: expect.stringContaining("too much for one process of `support`"),
  });
  expect(on(1, 200, false)).not.toContain("support");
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
