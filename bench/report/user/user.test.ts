import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, startCli, TINY_RUN, tempFolder } from "../../../testing/cli.ts";
import { storeResults } from "../../cli/storing.ts";
import { Store } from "../../core/store.ts";
import { STORED } from "../../study/answer/fixtures/results.ts";
import { userReport } from "../report.ts";
import { changeOf } from "./change.ts";
import { ownRun, turns } from "./fixtures/runs.ts";
import { withoutQuotes } from "./quotes.ts";
import { verdictOf } from "./verdict.ts";

const SECRET = "Ines Okafor";
const renderReport = (entries) => userReport(entries, { folderFromReport: "" }).front;
const MINE = turns("mine", { cpuMs: 5, p95Ms: 2000 });

test.each([
  [{ cpuMs: 1.8, p95Ms: 2000 }, "64% less CPU, the same tokens, and no difference in p95."],
  [
    { cpuMs: 15, p95Ms: 3000, inputTokens: 6100 },
    "3.0 times the CPU, 20% more tokens, and a p95 50% longer.",
  ],
  [
    { cpuMs: 5, p95Ms: 1000, cacheHitRate: 0.2 },
    "no difference in CPU, the same tokens, and a p95 50% shorter. It reads 20% of its input from the cache, against 80%.",
  ],
  [
    { cpuMs: 1, p95Ms: 9, failures: 3 },
    "not compared, since 3 of 50 conversations failed on other.",
  ],
])("a contestant with %j is set against the baseline", (figures, sentence) => {
  const { lead, findings } = verdictOf(ownRun([MINE, turns("other", figures)]));
  expect(lead).toBe("Compared with mine, with 10 conversations at once at your model's speed:");
  expect(findings).toEqual([`other: ${sentence}`]);
});

test("one round gives no verdict on time, and says how to get one", () => {
  const rows = [MINE, turns("other", { cpuMs: 1, p95Ms: 4000 })];
  const { findings, caveats } = verdictOf(
    ownRun(rows.map((row) => ({ ...row, rounds: row.rounds.slice(0, 1) }))),
  );
  expect(findings[0]).toMatch(/80% less CPU \(not confirmed\).*99% longer \(not confirmed\)/);
  expect(caveats[0]).toContain("--rounds 5");
});

test("a before and after gives the change, and reverses with the two runs", () => {
  const [before, after] = [ownRun([MINE]), ownRun([turns("mine", { cpuMs: 4, p95Ms: 2000 })])];
  expect(changeOf(before, after).findings[0]).toMatch(/^mine: 20% less CPU, the same tokens/);
  expect(changeOf(after, before).findings[0]).toMatch(/^mine: 25% more CPU, the same tokens/);
  expect(changeOf(before, ownRun([{ ...MINE, loop: "renamed" }]))).toBeUndefined();
});

test("one run of a user's makes the report theirs, unless the store is the published one", async () => {
  const own = ownRun([MINE, turns("other", { cpuMs: 1.8, p95Ms: 2000 })]);
  const titleIn = async (store) => {
    for (const results of [STORED[0], { ...STORED[0], suite: "soak", rows: [] }])
      store.write(results);
    await storeResults(store, own);
    return readFileSync(store.reportPath, "utf8").split("\n")[0];
  };
  expect(await titleIn(new Store(tempFolder()))).toBe(
    "# loop-bench report: other against mine on chats.jsonl",
  );
  const root = tempFolder();
  const published = new Store(root, join(root, "REPORT.md"), join(root, "README.md"));
  expect(await titleIn(published)).toBe("# loop-bench report");
});

test("an error or a difference keeps its place and its count, and loses its words", () => {
  const failing = { ...turns("other", { cpuMs: 1, p95Ms: 1, failures: 2 }), note: SECRET };
  const results = { ...ownRun([MINE, failing]), problem: `The tool said ${SECRET}.` };
  const difference = { place: "turn-1, call 2", excerpts: [SECRET, "x"], parts: ["the tools"] };
  Object.assign(results.parity[0], { difference, firstDifference: SECRET });
  expect(JSON.stringify(withoutQuotes(results))).not.toContain(SECRET);
  expect(renderReport([results])).toContain(SECRET);
  const report = renderReport([withoutQuotes(results)]);
  expect(report).not.toContain(SECRET);
  expect(report).toContain("On other, 2 conversations failed.");
  expect(report).toContain("differ at `turn-1, call 2`. In all, they differ only in the tools.");
});

/** Each page that the command writes, without and then with `--quote`. */
async function pagesIn(cwd) {
  const read = (...names) => names.map((name) => readFileSync(join(cwd, "out", name), "utf8"));
  const pages = [];
  for (const flags of [[], ["--quote"]]) {
    await runCli(["report", "--out", "out", ...flags], { cwd });
    await runCli(["report", "--out", "out", "--html", ...flags], { cwd });
    pages.push(read("REPORT.md", "report.html"));
  }
  return { plain: pages[0], quoted: pages[1] };
}

test("a gateway's report explains a miss, and quotes the prompt only when asked", async () => {
  const cwd = tempFolder();
  const gateway = startCli(["gateway", "--port", "0", "--out", "out", "--quote"], { cwd });
  const [url] = await gateway.printed(/http:\/\/127\.0\.0\.1:\d+\/v1/);
  for (const second of [101, 102]) {
    const system = `${SECRET} ${second}. ${"Follow the rules of the shop. ".repeat(400)}`;
    const messages = [
      { role: "system", content: system },
      { role: "user", content: "Hello" },
    ];
    const body = JSON.stringify({ model: "gpt-4.1", messages });
    await (await fetch(`${url}/chat/completions`, { method: "POST", body })).text();
  }
  gateway.child.kill("SIGINT");
  await gateway.ended;
  const { plain, quoted } = await pagesIn(cwd);
  for (const page of plain) expect(page).toMatch(/system prompt/i);
  for (const page of plain) expect(page).not.toContain("Okafor");
  for (const page of quoted) expect(page).toContain("Okafor");
});

test("an agent that fails on a customer's words does not put them in the report", async () => {
  const cwd = tempFolder();
  const messages = [
    { role: "user", content: `I am ${SECRET}.` },
    { role: "assistant", content: "Hello." },
  ];
  writeFileSync(join(cwd, "logs.jsonl"), JSON.stringify({ messages }));
  await runCli(["import", "logs.jsonl", "--out", "chats.jsonl"], { cwd });
  const command = ["sh", "-c", 'echo "Cannot serve: $0" >&2; exit 1', "$" + "{MESSAGE}"];
  writeFileSync(join(cwd, "agent.json"), JSON.stringify({ format: 1, name: "mine", command }));
  const loops = ["--loops", "handwritten,./agent.json", "--recording", "chats.jsonl"];
  const { stderr } = await runCli([...TINY_RUN, ...loops, "--out", "out", "--quote"], { cwd });
  expect(stderr).toContain(SECRET);
  const { plain, quoted } = await pagesIn(cwd);
  for (const page of plain) expect(page).not.toContain(SECRET);
  for (const page of quoted) expect(page).toContain(SECRET);
});
