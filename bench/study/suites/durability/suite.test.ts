import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectWith, ROOT, runCli, tempFolder } from "../../../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../../../testing/postgres.ts";
import { where } from "../../../core/rows.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import { withGateway } from "../../../runner/processes.ts";
import { forkRuns } from "./forks.ts";
import { durabilitySuite } from "./index.ts";
import { killMetrics, killRuns } from "./kills.ts";
import { planFor } from "./plan.ts";
import { SetUpProcesses } from "./processes.ts";
import { waitsForDisk } from "./run.ts";
import { timingMetrics } from "./timing.ts";
import { brokenPromises } from "./view.ts";

notePostgres("the durability suite's fsync label");

async function quick(flags, root = ROOT) {
  const cwd = tempFolder();
  const args = ["run", "--suite", "durability", "--quick", "--rounds", "1", ...flags];
  const ended = await runCli(args, { cwd, root });
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  const { rows, parity } = JSON.parse(read("durability.json"));
  const metricsOf = ({ loop, ...wanted }) =>
    where(rows, wanted).find((row) => row.loop === loop && row.params.store !== "none").metrics;
  const left = readdirSync(join(cwd, "scratch")).filter((name) => name.startsWith("state-"));
  return { ...ended, rows, parity, metricsOf, left, report: read("REPORT.md") };
}

test("killed runs finish on each loop, and only a lease stops a double resume", async () => {
  const { code, stderr, rows, parity, metricsOf, left, report } = await quick([]);
  expect([code, left], stderr).toEqual([0, []]);
  expect(parity.filter(({ required }) => required)).toMatchObject([
    { runs: 6, firstDifference: null },
  ]);
  for (const loop of ["handwritten", "langgraph-stock", "langgraph"]) {
    const crash = metricsOf({ loop, part: "crash" });
    expect(crash).toMatchObject({ kills: 5, finished: 5, beyondInFlight: 0 });
    expect(crash.killPoints).toBeGreaterThan(1);
    expect(crash.modelCallsSavedPerKill).toBeGreaterThan(0);
    expect(crash.bytesAt10Steps).toBeGreaterThan(10_000);
    expect(metricsOf({ loop, part: "approval" })).toMatchObject({ approved: 5, rejected: 5 });
    expect(metricsOf({ loop, lease: true })).toMatchObject({ races: 5, exactlyOnce: 5 });
    expect(metricsOf({ loop, lease: false }).exactlyOnce).toBeLessThan(5);
    const forks = loop === "handwritten" ? 0 : 3;
    expect(metricsOf({ loop, part: "fork" })).toMatchObject({ forks, forked: forks });
  }
  expect(report).toContain("cannot fork");
  const names = new Set(rows.flatMap(({ metrics }) => Object.keys(metrics)));
  expect([...names, "bytesAt200Steps"].sort()).toEqual(durabilitySuite.metrics.toSorted());
  expect(report).toContain("PostgreSQL was not measured");
  expect(report).not.toMatch(/NaN|undefined/);
}, 300_000);

test("a journal that gives back other tool results fails the run", async () => {
  const root = projectWith(
    "loops/handwritten/journal.ts",
    "parseJson(json)",
    'parseJson(json.replaceAll("is posted", "is lost"))',
  );
  const { code, stderr, report } = await quick(["--loops", "handwritten"], root);
  expect(code).toBe(1);
  expect(stderr).toMatch(/handwritten on journal finished [0-4] of 5 killed runs/);
  expect(report).toContain("its transcript differed");
}, 90_000);

function withSetUps(setUps, use) {
  const setting = { dir: tempFolder(), model: "simulator", stream: false };
  return withGateway(async (gateway) => {
    await gateway.api.begin({ kind: "simulated", profile: "instant", seed: 1 });
    const group = setUps.map(
      (setUp, at) => new SetUpProcesses(gateway, { ...setting, setUp }, `d${at}`),
    );
    return use(group).finally(() => group[0].stopAll());
  });
}

test("a fork that starts a step early is not counted", async () => {
  const setUp = { loop: "langgraph", store: "sqlite", durability: "sync", fsync: false };
  const { metrics, note } = await withSetUps([setUp], ([contestant]) => {
    const newJob = contestant.newJob.bind(contestant);
    contestant.newJob = (steps, { forkOf, ...rest } = {}) =>
      newJob(steps, { ...rest, forkOf: forkOf && { ...forkOf, step: forkOf.step - 1 } });
    return forkRuns(contestant, [18, 19]);
  });
  expect(metrics).toEqual({ forks: 2, forked: 0, repeatedModelCalls: 1, repeatedToolEffects: 1 });
  expect(note).toContain("from step 18 did not make exactly the calls");
}, 60_000);

test("set-ups that share their victims each get all their kills", async () => {
  const { setUps } = planFor({ loops: ["handwritten"] }, false);
  const kills = await withSetUps(setUps, (group) => killRuns(group, 4, "seed"));
  const [unsaved, ...saved] = [...kills.values()].map(killMetrics);
  expect(unsaved).toMatchObject({ kills: 4, finished: 4, modelCallsSavedPerKill: 0 });
  const whole = { kills: 4, finished: 4, beyondInFlight: 0 };
  expect(saved).toMatchObject([whole, whole]);
  for (const { killPoints } of saved) expect(killPoints).toBeGreaterThan(1);
}, 60_000);

test.each([
  [{}, { kills: 9, finished: 9, beyondInFlight: 1 }, "repeated a call that had ended"],
  [{}, { bytesAt10Steps: 100, bytesAt50Steps: 2_500 }, "grew faster"],
  [{}, { verdicts: 5, approved: 5, rejected: 4 }, "every verdict"],
  [{}, { forks: 10, forked: 9 }, "only 9 of 10 forks"],
  [{ lease: true }, { races: 50, exactlyOnce: 49, readableAfter: 50 }, "only 49 of 50"],
  [{ lease: true }, { races: 50, exactlyOnce: 50, readableAfter: 49 }, "wrong state"],
])("a broken promise is named: %j %j", (params, metrics, text) => {
  const row = { loop: "handwritten", params: { store: "journal", ...params }, metrics };
  expect(brokenPromises([row])).toEqual([expect.stringContaining(text)]);
});

test("at break-even, saving costs as much time as it spares", () => {
  const rounds = (msPerStep, resumeMs) => [{ metrics: { msPerStep, resumeMs }, samplesMs: [] }];
  const rate = (savedCalls, msPerStep = 30) =>
    timingMetrics(rounds(msPerStep, 60), rounds(10, 10), savedCalls).breakEvenCrashRate;
  // Every run pays 10 × 20 ms. A crash spares 5 × 510 ms, and pays 50 ms more to resume.
  expect(rate(5)).toBeCloseTo(200 / 2_500);
  expect([rate(0), rate(0.05), rate(5, 9)]).toEqual([null, null, 0]);
});

test("a full run takes 100 kills and 50 races in each store, and PostgreSQL only if it is there", () => {
  const main = (hasDatabase, loops = ["handwritten", "langgraph"]) =>
    planFor({ loops }, hasDatabase).setUps.flatMap(({ main, store, kills }) =>
      main ? `${store} ${kills}` : [],
    );
  expect(main(true)).toEqual(["journal 100", "sqlite 100", "postgres 100"]);
  expect(main(true, ["langgraph-stock"])).toEqual(["sqlite 100", "postgres 100"]);
  expect(main(false)).toEqual(["journal 100", "sqlite 100"]);
  expect(planFor({}, true).races).toBe(50);
});

test.runIf(DATABASE_URL)("a server that does not wait for the disk is labelled so", async () => {
  const database = tempDatabase();
  const url = new URL(database.url);
  url.searchParams.set("options", "-c synchronous_commit=off");
  expect(await waitsForDisk(database)).toBe(true);
  expect(await waitsForDisk({ ...database, url: url.href })).toBe(false);
});

test("a loop that cannot save is refused", () => {
  const options = { source: SIMULATED, loops: ["langgraph-default"] };
  expect(() => durabilitySuite.check(options)).toThrow(/no set-up for langgraph-default. Choose/);
});
