import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  globSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, startCli, TINY_RUN, tempFolder } from "../../testing/cli.ts";
import { post } from "../../testing/upstream.ts";
import { isReplaceable } from "../core/own-files.ts";
import { Store } from "../core/store.ts";

const RESULTS = join(ROOT, "bench/core/fixtures/format-1");
const RUN = [...TINY_RUN, "--loops", "handwritten"];

function withBudget() {
  const cwd = tempFolder();
  const budget = { suite: "debate", loop: "handwritten", metric: "modelCalls", max: 99 };
  writeFileSync(join(cwd, "b.json"), JSON.stringify({ format: 1, budgets: [budget] }));
  const check = (...more) =>
    runCli(["check", "--budgets", "b.json", "--results", RESULTS, ...more], { cwd });
  return { cwd, check, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

test("check removes its own earlier verdict, and neither the user's files nor an edited one", async () => {
  const { cwd, check, read } = withBudget();
  expect((await check("--out", ".")).code).toBe(0);
  appendFileSync(join(cwd, "summary.md"), "My remark.");
  expect((await check("--out", ".", "--mistyped")).code).toBe(2);
  expect(readdirSync(cwd).sort()).toEqual(["b.json", "summary.md"]);

  writeFileSync(join(cwd, "junit.xml"), "<testsuite/>");
  await check("--out", ".", "--mistyped");
  expect(await check("--out", ".")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("junit.xml was not made"),
  });
  expect([read("junit.xml"), read("summary.md").slice(-10)]).toEqual([
    "<testsuite/>",
    "My remark.",
  ]);
});

test("a gateway refuses to start beside a ledger.json that is not its own", async () => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, "ledger.json"), '{"accounts":[]}');
  expect((await runCli(["gateway", "--out", "."], { cwd })).code).toBe(2);
  expect(readFileSync(join(cwd, "ledger.json"), "utf8")).toBe('{"accounts":[]}');
});

test("the files of the releases, which have no checksum, are known", () => {
  const files = globSync(
    ["bench/core/fixtures/*/*", "bench/k6/fixtures/ledger*"].map((one) => join(ROOT, one)),
  );
  expect(files.length).toBeGreaterThan(4);
  expect(files.filter((path) => !isReplaceable(path))).toEqual([]);
});

test("a run keeps live results that it replaces, and git sees nothing of scratch/", async () => {
  const cwd = tempFolder();
  execFileSync("git", ["init", "-q"], { cwd });
  const [results] = new Store(RESULTS).read(["debate"]);
  const live = { ...results, provenance: { ...results.provenance, source: "live" } };
  cpSync(RESULTS, join(cwd, "scratch"), { recursive: true });
  new Store(join(cwd, "scratch")).write(live);
  const { code, stderr } = await runCli(RUN, { cwd });
  expect(code, stderr).toBe(0);
  const [, kept] = /are kept in (\S+)\./.exec(stderr);
  expect(new Store(join(cwd, kept)).read(["debate"])).toEqual([live]);
  expect(execFileSync("git", ["status", "--porcelain"], { cwd, encoding: "utf8" })).toBe("");
});

test("a second command is refused a folder until the first has ended, even by SIGKILL", async () => {
  const cwd = tempFolder();
  const first = startCli(["gateway", "--out", "scratch"], { cwd });
  await first.printed(/ledger/);
  expect(await runCli(RUN, { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another loop-bench command"),
  });
  first.child.kill("SIGKILL");
  await first.ended;
  expect((await runCli(RUN, { cwd })).code).toBe(0);
  expect(existsSync(join(cwd, "scratch/.loop-bench-lock"))).toBe(false);
});

test("what a gateway stores quotes no prompt, and still names the miss", async () => {
  const cwd = tempFolder();
  const gateway = startCli(["gateway", "--out", "."], { cwd });
  const [url] = await gateway.printed(/http:\S+\/v1/);
  for (const card of ["4111-1111", "4111-2222"]) {
    const content = `Card ${card}. ${"Be brief and polite. ".repeat(400)}`;
    const messages = [
      { role: "system", content },
      { role: "user", content: "Hi" },
    ];
    await post(`${url}/chat/completions`, { model: "gpt-4o", messages });
  }
  await post(`${url}/chat/completions`, {
    model: "gpt-4o",
    messages: [{ role: "tool", tool_call_id: "4111-3333", content: "" }],
  });
  gateway.child.kill();
  expect((await gateway.ended).stdout).toContain("4111-");
  for (const name of readdirSync(cwd))
    expect(readFileSync(join(cwd, name), "utf8"), name).not.toContain("4111-");
  expect(readFileSync(join(cwd, "REPORT.md"), "utf8")).toMatch(
    /Request 3, POST.*Request 2 lost \d+ tokens/s,
  );
});

test("a flag that npm took for itself stops the command", async () => {
  const cwd = tempFolder();
  const env = {
    npm_package_name: "agent-loop-bench",
    npm_lifecycle_event: "bench",
    npm_config_quick: "true",
  };
  expect(await runCli(["run"], { cwd, env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("npm run bench -- --quick"),
  });
  expect(readdirSync(cwd)).toEqual([]);
});
