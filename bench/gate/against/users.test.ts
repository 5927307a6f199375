import { mkdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, SERVICE } from "../../../testing/agents.ts";
import { ROOT, runCli } from "../../../testing/cli.ts";

const FLAGS = ["--recording", "traffic.jsonl", "--rounds", "2"];
/** So that no machine's noise decides a test. */
const LOOSE = ["--tolerance", "cpuMsPerCall=1000000000,ownMsPerCall=1000000000"];
const check = ({ cwd }, ...more) =>
  runCli(["check", "--against", "HEAD", "--loops", "./agent.json", ...FLAGS, ...more], { cwd });

function committed(made) {
  made.write(".gitignore", "node_modules\n");
  made.git("init");
  made.git("add", ".");
  made.git("commit", "-m", "First");
  return made;
}

test("each change gets a line with its cause, and the working tree stays as it is", async () => {
  const install = `mkdir -p node_modules/langchain && echo '{"version":"1.6.0"}' > node_modules/langchain/package.json`;
  const start = "echo started > started.log; node agent.mjs";
  const made = committed(project({}, { ...SERVICE, install, start }));
  made.behave({ moreTools: 30, stamps: true, waitMs: 100 });
  mkdirSync(join(made.cwd, "node_modules/langchain"), { recursive: true });
  made.write("node_modules/langchain/package.json", { version: "1.6.7" });
  const state = () => made.git("status", "--porcelain", "-uall") + made.git("diff");
  const before = state();

  const { code, stdout, stderr } = await check(made);
  expect(code, stderr).toBe(1);
  for (const text of [stdout, readFileSync(join(made.cwd, "scratch/check/summary.md"), "utf8")]) {
    expect(text).toMatch(/tools 1 to 31, .*input tokens \+\d\d%/);
    expect(text).toMatch(/system prompt changes on every call, .*cache hit rate \d\d% to 0%/);
    expect(text).toContain("langchain 1.6.0 to 1.6.7");
    expect(text).toMatch(/ownMsPerCall: .*own time per call \+/);
  }
  expect(readFileSync(join(made.cwd, "scratch/check/junit.xml"), "utf8")).toMatch(
    /name="support inputTokens"><failure .*tools 1 to 31/,
  );
  expect(state()).toBe(before);
  expect(made.survivors()).toEqual([]);
});

test("a change within its tolerance passes, though the commit has no agent file", async () => {
  const made = project();
  made.write(".gitignore", "");
  made.git("init");
  made.git("add", "agent.mjs", "quirks.json");
  made.git("commit", "-m", "First");
  made.behave({ moreTools: 10 });
  const { stdout } = await check(
    made,
    ...LOOSE,
    "--tolerance",
    "inputTokens=50,cacheHitRate=20",
    "--json",
  );
  const { verdict, checks } = JSON.parse(stdout);
  expect(verdict, stdout).toBe("pass");
  expect(checks.map(({ metric }) => metric)).toEqual([
    ...["failures", "modelCalls", "inputTokens", "outputTokens", "cacheHitRate"],
    ...["cpuMsPerCall", "ownMsPerCall"],
  ]);
  expect(checks[2].measured.value).toBeGreaterThan(1.02);
});

test("turns with no model call fail, though they save tokens", async () => {
  const made = committed(project());
  made.behave({ trouble: "apologises", after: 9 });
  expect(await check(made)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("2 of 6 failed"),
  });
});

test("a commit that cannot be installed is never a pass, and its install harms no .env", async () => {
  const install = "cat .env; echo Lost. > .env; echo No such package.; exit 7";
  const made = committed(project({}, { ...SERVICE, install }));
  const settings = "ANTHROPIC_API_KEY=sk-ant-0123456789\nDB_PASSWORD=Tr0ub4dor-3\n";
  made.write(".env", settings);
  mkdirSync(join(made.cwd, "dist"));
  utimesSync(join(made.cwd, "dist"), 0, 0);
  made.write(".gitignore", ".env\ndist\n");
  const { code, stdout } = await check(made);
  expect(code).toBe(3);
  expect(stdout).toMatch(/"install" exited with code 7.*No such package/s);
  expect(stdout).toContain("dist is older than your changes");
  expect(stdout).not.toMatch(/0123456789|Tr0ub4dor/);
  expect(readFileSync(join(made.cwd, ".env"), "utf8")).toBe(settings);
});

test("a loop file is judged on the bytes that it allocates too", async () => {
  const made = project();
  const loop = (work) => `import { createLoop as ours } from "${ROOT}/loops/handwritten/index.ts";
export function createLoop(endpoint) {
  const loop = ours(endpoint);
  const agent = (spec, own = loop.agent(spec)) => ({ run: (request) => (${work}, own.run(request)) });
  return { agent, close: () => loop.close() };
}`;
  made.write("loop.js", loop("0"));
  committed(made).write("loop.js", loop("globalThis.kept = Array.from({ length: 5e4 }, String)"));
  const { stdout } = await check(made, "--loops", "./loop.js", "--json");
  const { figures } = JSON.parse(stdout).checks.find(
    ({ metric }) => metric === "allocatedBytesPerCall",
  );
  expect(figures.own).toBeGreaterThan(figures.base + 100_000);
  expect(figures.base).toBeGreaterThan(10_000);
});
