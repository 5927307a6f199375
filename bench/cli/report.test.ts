import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../testing/cli.ts";
import { Store } from "../core/store.ts";

const [FIXTURE] = new Store(join(ROOT, "bench/core/fixtures/format-1")).read(["debate"]);

function folderWith(...stored) {
  const store = new Store(tempFolder());
  for (const results of stored) store.write({ ...FIXTURE, ...results });
  return store.folder;
}

function row(loop, p95s, { params = { a: 1, b: 2 }, calls = 20 } = {}) {
  const rounds = p95s.map((p95Ms) => ({ metrics: { p95Ms }, samplesMs: [] }));
  return { loop, params, metrics: { p95Ms: p95s[0], calls }, rounds };
}

test("--csv keeps a formula as text, a number as a number and null empty", async () => {
  const metrics = { lostMs: -0.5, cached: null, failures: 0 };
  const out = folderWith({ rows: [{ loop: '=SUM(A1,"x")', params: { stream: false }, metrics }] });
  const { stdout } = await runCli(["report", "--out", out, "--csv"]);
  const start = `debate,simulated,"'=SUM(A1,""x"")"`;
  expect(stdout.split("\n")).toEqual([
    "suite,source,loop,metric,value,params.stream",
    `${start},lostMs,-0.5,false`,
    `${start},cached,,false`,
    `${start},failures,0,false`,
    "",
  ]);
  expect(readdirSync(out)).toEqual(["debate.json"]);
});

test("--compare tells a change from noise, names what is on one side, and warns", async () => {
  const steady = [100, 101, 99];
  const before = folderWith(
    { rows: ["slower", "noisy", "same", "gone"].map((loop) => row(loop, steady)) },
    { suite: "soak" },
  );
  const out = folderWith({
    provenance: { ...FIXTURE.provenance, cores: 999, packages: { langchain: "99.0.0" } },
    rows: [
      row("slower", [200, 202, 198], { params: { b: 2, a: 1 }, calls: null }),
      row("noisy", [110, 90, 100]),
      row("same", steady),
      row("new", steady),
    ],
  });
  const { code, stdout } = await runCli(["report", "--out", out, "--compare", before]);
  expect(stdout).toMatch(/slower +p95Ms +100 +200 +\+100\.0% +beyond the intervals, worse/);
  expect(stdout).toMatch(/slower +calls +20 +n\/a +n\/a +no interval/);
  expect(stdout).toMatch(/noisy +p95Ms +100 +110 +\+10\.0% +within the intervals/);
  expect(stdout).toMatch(/Only before: gone a=1 b=2\nOnly after: new a=1 b=2/);
  expect(stdout).toContain(`Only in ${before}: soak.`);
  expect(stdout).toMatch(/Warning: the machine differs.*999 cores/);
  expect(stdout).toMatch(/Warning: the version of langchain differs.*99\.0\.0 after/);
  expect(stdout).not.toMatch(/^same|version of Node/m);
  expect([code, readdirSync(out)]).toEqual([0, ["debate.json"]]);
});

test("results of a suite that this release lacks open, and foreign files are left alone", async () => {
  const out = tempFolder();
  cpSync(join(ROOT, "bench/core/fixtures/removed-suites"), out, { recursive: true });
  const foreign = {
    "notes.json": "{",
    "list.json": "[]",
    "triage.json": '{"format":1,"name":"x"}',
  };
  for (const [name, text] of Object.entries(foreign)) writeFileSync(join(out, name), text);
  mkdirSync(join(out, "folder.json"));
  const read = (name) => readFileSync(join(out, name), "utf8");
  const report = async (...flags) => {
    const { code, stdout, stderr } = await runCli(["report", "--out", out, ...flags]);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await report();
  await report("--html");
  const [csv, compared] = [await report("--csv"), await report("--compare", out)];
  for (const suite of ["gate", "gateway-cpu", "gateway-load", "loop-cpu", "traffic"]) {
    const [metric, value] = Object.entries(JSON.parse(read(`${suite}.json`)).rows[0].metrics)[0];
    expect(csv).toMatch(new RegExp(`^${suite},.*,${metric},${value},`, "m"));
    expect(compared).toMatch(new RegExp(`^${suite}: \\d+ rows? on both sides`, "m"));
    for (const page of ["REPORT.md", `${suite}.md`]) expect(read(page)).toContain(`| ${value} |`);
    expect(read("report.html")).toContain(`>${value}</td>`);
  }
  for (const [name, text] of Object.entries(foreign)) expect(read(name)).toBe(text);
});

test("--compare refuses a folder with no results", async () => {
  const { code, stderr } = await runCli([
    "report",
    "--out",
    folderWith({}),
    "--compare",
    "nowhere",
  ]);
  expect(stderr).toMatch(/there are no results in .*nowhere/);
  expect(code).toBe(2);
});
