// What the commands show of a debate on a weak model.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reply, status } from "../../loops/conformance/mock-provider.ts";
import { FORFEIT_MARK } from "../../shared/debate/referee.ts";
import { SEARCH_TOOL } from "../../shared/tools/search.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { ballot, everyTurnFor, SEARCH, SPEAK, startWeakModel } from "../../testing/weak-model.ts";

const motion = "Work should be four days a week";
const PROSE = [reply({ text: "A wins." })];
const FULL = status(400, { error: { message: "request exceeds the available context size" } });
const BAD_CALL = reply({ calls: [{ name: SEARCH_TOOL, args: { query: 7 } }] });
const WEAK = {
  "turn-1": [SEARCH],
  "turn-2": [BAD_CALL, SEARCH, FULL],
  "turn-3": [BAD_CALL, SPEAK],
  "judge-2": PROSE,
  "judge-2-repair": PROSE,
};

test.each([
  ["No verdict: the judge did not give two valid ballots.", WEAK, 0, "Forfeited turns: 2"],
  ["No verdict: a side gave no speech", everyTurnFor(SEARCH), 1, "Forfeited turns: 4"],
  [
    "No winner: the two ballots disagree.",
    { "judge-2": [reply({ text: ballot("A") })] },
    0,
    "disagree: 1",
  ],
])(
  "the terminal and the page say %j, and the trace replays to its end",
  async (ending, lapsing, code, count) => {
    const { baseUrl } = await startWeakModel(lapsing);
    const cwd = tempFolder();
    const held = await runCli(["debate", motion, "--base-url", baseUrl, "--trace", "t"], { cwd });
    expect(held.code).toBe(code);
    expect(held.stdout).toContain(count);
    const [replayed] = await Promise.all([
      runCli(["replay", "t", "--loop", "handwritten"], { cwd }),
      runCli(["replay", "t", "--html", "page.html"], { cwd }),
    ]);
    const read = (name: string) => readFileSync(join(cwd, name), "utf8");
    const events = read("t").match(/^\{"atMs":[^,]*,"run":"[^"]*","type":"(?!retry)/gm);
    expect(replayed).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${events.length} events`),
    });
    for (const shown of [held.stdout, read("page.html")]) {
      expect(shown).toContain(ending);
      expect(shown).not.toContain("Verdict:");
    }
    expect(read("page.html").includes(FORFEIT_MARK)).toBe(count.startsWith("Forfeited"));
  },
);

test.each(["handwritten", "langgraph"])(
  "on %s, a resume keeps the forfeits before it",
  async (loop) => {
    const { baseUrl } = await startWeakModel({
      "turn-1": [FULL, SPEAK],
      "turn-2": [...Array(6).fill(SEARCH), SPEAK],
      "turn-4": [status(401, "No."), SEARCH, SPEAK],
    });
    const cwd = tempFolder();
    const flags = ["--state", "state", "--json"];
    const first = await runCli(
      ["debate", motion, "--base-url", baseUrl, "--loop", loop, "--trace", "t", ...flags],
      { cwd },
    );
    const { id, stop, turns } = JSON.parse(first.stdout);
    expect([stop, turns.length]).toEqual(["error", 3]);
    const resumed = JSON.parse(
      (await runCli(["resume", id, "--max-steps", "9", ...flags], { cwd })).stdout,
    );
    expect(resumed.turns.slice(0, 3)).toEqual(turns);
    expect(resumed).toMatchObject({
      modelCalls: 20,
      verdict: { winner: "for" },
      lapses: { forfeitedTurns: 2 },
    });
  },
);

test("the service fails a debate in which a side never spoke", async () => {
  const { baseUrl } = await startWeakModel(everyTurnFor(SEARCH));
  const [url] = await startCli(["serve", "--port", "0", "--base-url", baseUrl]).printed(
    /http:\S+(?=\n)/,
  );
  const response = await fetch(`${url}/debate`, {
    method: "POST",
    body: JSON.stringify({ motion }),
  });
  expect(response.status).toBe(502);
  expect(await response.json()).toMatchObject({
    error: { code: "silent_side" },
    lapses: { stepCaps: 4 },
  });
});

test("the debate suite counts lapses live and from a recording, and fails no run for them", async () => {
  const { baseUrl } = await startWeakModel({ ...WEAK, "turn-2": [SEARCH, SPEAK] });
  const cwd = tempFolder();
  const run = [
    "run",
    "--suite",
    "debate",
    "--quick",
    "--loops",
    "handwritten",
    "--concurrency",
    "1",
    "--rounds",
    "1",
  ];
  for (const [out, source] of [
    ["live", ["--base-url", baseUrl, "--max-tokens", "1000000", "--record", "r.jsonl"]],
    ["recorded", ["--recording", "r.jsonl"]],
  ] as const) {
    const { code, stderr } = await runCli([...run, ...source, "--out", out], { cwd });
    expect(code, stderr).toBe(0);
    const [{ metrics }] = JSON.parse(readFileSync(join(cwd, out, "debate.json"), "utf8")).rows;
    const { runs } = metrics;
    expect(runs).toBeGreaterThan(0);
    expect(metrics).toMatchObject({
      failures: 0,
      stepCaps: runs,
      missingVerdicts: runs,
      unknownTools: 0,
    });
    const report = readFileSync(join(cwd, out, "REPORT.md"), "utf8");
    expect(report).toContain(`| Forfeited turns | ${runs} |`);
    expect(report).not.toContain("Calls of an unknown tool");
  }
});
