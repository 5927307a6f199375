import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHATS, project, SERVICE } from "../../../testing/agents.ts";
import { ROOT, runCli } from "../../../testing/cli.ts";
import { startProvider } from "../../../testing/provider.ts";
import { RULES } from "./tolerances.ts";

const TIMINGS = Object.keys(RULES).filter((name) => /Ms|PerTurn/.test(name));
const without = (names) => ["--tolerance", names.map((name) => `${name}=off`).join()];
/** So that no machine's noise decides a test. */
const UNTIMED = without(TIMINGS);
const FILES = ["--loops", "./agent.json", "--recording", "traffic.jsonl"];
const check = ({ cwd, env }, ...more) =>
  runCli(["check", "--against", "base", ...FILES, ...more], { cwd, env });

function committed(made, ignored = "") {
  made.write(".gitignore", `node_modules\n${ignored}`);
  made.git("init");
  made.git("add", ".");
  made.git("commit", "-m", "First");
  made.git("tag", "base");
  return made;
}

/** A project whose agent had the first quirks in the commit, and has the second now. */
function changed(before, after, file = SERVICE) {
  const made = committed(project(before, file, CHATS.slice(0, 3)));
  made.behave(after);
  return made;
}

const guard = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
  body: '{"model":"gpt-4o-mini","messages":[{"role":"user","content":"Is this safe?"}]}' }).then((r) => r.text())`;

test.each([
  [
    "a dearer model",
    { model: "gpt-4o-mini" },
    {},
    1,
    /\+\$\d+\.\d\d per 1,000 conversations.*from gpt-4o-mini to gpt-4o/s,
  ],
  [
    "a model with no price",
    {},
    { model: "ours" },
    2,
    /^could not be measured.*ours has no known price/s,
  ],
  [
    "a broken cache with no price",
    { model: "ours" },
    { model: "ours", stamps: true },
    1,
    /miss the cache \+.*has 12 forms in 12 calls/,
  ],
  [
    "no answer",
    {},
    { isSilent: true },
    1,
    /In 6 of 6 turns, the model's answer no longer reaches the user/,
  ],
  [
    "a tool that fails",
    {},
    { result: "Error: no route to host" },
    1,
    /find_order broke: it gives an error in 6 of 6/,
  ],
  [
    "a renamed tool",
    {},
    { lacksTool: true, moreTools: 1 },
    1,
    /stale: .*find_order.*record \S+ --from traffic.jsonl --out traffic.jsonl/,
  ],
  [
    "a renamed tool that ends the first turn",
    {},
    { lacksTool: true, moreTools: 1, throwsOnCall: true },
    1,
    /first turn.*stale: .*find_order.*record \S+ --from traffic.jsonl/,
  ],
  [
    "a second guard",
    { eachTurn: guard },
    {
      eachTurn: `${guard}.then(() => ${guard.replace("[{", '[{"role":"system","content":"Be strict."},{')})`,
    },
    1,
    /Model calls \+33%: a new call in each turn, to gpt-4o-mini as a side call\.\n/,
  ],
  ["turns with no call", {}, { trouble: "apologises", after: 4 }, 1, /1 of 3 failed/],
  [
    "a new guard",
    {},
    { eachTurn: guard },
    1,
    /begins "Is this safe\?".*a new call in each turn, to gpt-4o-mini/s,
  ],
  ["a removed call", { eachTurn: guard }, {}, 0, /one call fewer in each turn/],
  [
    "a shorter prompt",
    { rules: 400 },
    { rules: 252 },
    0,
    /^pass .*no longer reads 37% of the system prompt, and a replay cannot/,
  ],
  [
    "a tool that fails on both commits",
    { result: "Error" },
    { result: "Error" },
    0,
    /^pass .*Every result of find_order reads like an error/,
  ],
  ["a dropped history", {}, { forgets: true }, 0, /^pass .*no longer reads the earlier messages/],
])("%s", async (_name, before, after, code, said) => {
  const ended = await check(changed(before, after), ...UNTIMED);
  expect([ended.code, ended.stdout]).toEqual([code, expect.stringMatching(said)]);
});

test("a lock and a leak fail under load, and the part of the turn is named", async () => {
  const eachTurn = "Promise.resolve(void (globalThis.kept ??= []).push(Buffer.alloc(1e6)))";
  const made = changed({}, { locks: true, eachTurn });
  const { code, stdout } = await check(made, "--json", "--rounds", "2");
  const { checks, headlines } = JSON.parse(stdout);
  const of = (name) => checks.find(({ metric }) => metric === name);
  expect(code).toBe(1);
  expect(of("turnP95Ms").measured.value).toBeGreaterThan(3);
  expect(of("heldKbPerTurn")).toMatchObject({ verdict: "fail" });
  expect(of("heldKbPerTurn").figures.own / 1000).toBeCloseTo(1, 0);
  expect(of("turnP95Ms").note).toContain("the time before the first call grew most");
  expect(headlines[1]).toMatch(/p95 went from \d+ ms to .* with 8 at once/);
  expect(made.survivors()).toEqual([]);
});

test("both commits are installed alike, a trailer accepts the change, and the tree stays as it is", async () => {
  const install =
    "mkdir -p dist node_modules/langchain; cp quirks.json dist; cp version node_modules/langchain/package.json";
  const made = project(
    {},
    { ...SERVICE, install, start: "cp config.json dist && cd dist && node ../agent.mjs" },
  );
  made.write("version", { version: "1.6.0" });
  made.write("config.json", {});
  mkdirSync(join(made.cwd, "dist"));
  made.write("dist/quirks.json", {});
  committed(made, "dist\nconfig.json\n").behave({ moreTools: 30 });
  made.write("version", { version: "1.6.7" });
  const state = () =>
    made.git("status", "--porcelain", "-uall", "--ignored").replace(/.*scratch.*\n/g, "");
  const before = state();

  const { code, stdout, stderr } = await check(made, ...UNTIMED);
  expect(code, stderr).toBe(1);
  for (const text of [stdout, readFileSync(join(made.cwd, "scratch/check/summary.md"), "utf8")]) {
    expect(text).toMatch(/Input tokens \\?\+\d\d%: the main agent gained 30 tools/);
    expect(text).toContain("langchain 1.6.0 to 1.6.7");
  }
  expect(readFileSync(join(made.cwd, "scratch/check/junit.xml"), "utf8")).toMatch(
    /name="support inputTokens"><failure .*gained 30 tools/,
  );
  expect(state()).toBe(before);

  made.git("commit", "-am", `More tools\n\n${/Loop-Bench-Accept: [^"]*/.exec(stdout)}`);
  expect((await check(made, ...UNTIMED)).code).toBe(0);
  made.git("tag", "-f", "base");
  made.behave({ moreTools: 35 });
  expect((await check(made, ...UNTIMED)).code).toBe(1);
});

test("with no install command, a stale build is made again", async () => {
  const made = project(
    {},
    { ...SERVICE, start: "cd dist && node ../agent.mjs" },
    CHATS.slice(0, 2),
  );
  made.write("package.json", { scripts: { build: "mkdir dist && cp quirks.json dist" } });
  mkdirSync(join(made.cwd, "dist"));
  made.write("dist/quirks.json", {});
  committed(made, "dist\n").behave({ rules: 600 });
  expect(await check({ ...made, env: { npm_config_offline: "true" } })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("the system prompt of the main agent went from 6,"),
  });
});

test("a commit that cannot be installed is not measured, and its install harms no .env", async () => {
  const install = "cat .env; echo Lost. > .env; echo No such package.; exit 7";
  const made = committed(project({}, { ...SERVICE, install }), ".env\n");
  made.write("agent.json", { ...SERVICE, install: "true" });
  const settings = "ANTHROPIC_API_KEY=sk-ant-0123456789\nDB_PASSWORD=Tr0ub4dor-3\n";
  made.write(".env", settings);
  const { code, stdout } = await check(made);
  expect(code).toBe(2);
  expect(stdout).toMatch(/install of commit \w+ exited with code 7.*No such package/s);
  expect(stdout).not.toMatch(/0123456789|Tr0ub4dor/);
  expect(readFileSync(join(made.cwd, ".env"), "utf8")).toBe(settings);
});

test("a commit that has no agent yet is no error", async () => {
  const made = committed(project(), "agent.*\n");
  made.write(".gitignore", "");
  expect(await check(made)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^pass .*has no agent yet/),
  });
});

test("a tool that always fails is no saving, even after it is recorded again", async () => {
  const made = changed({}, { result: "Error" });
  const { flags } = await startProvider();
  const files = ["./agent.json", "--from", "traffic.jsonl", "--out", "traffic.jsonl"];
  expect((await runCli(["record", ...files, ...flags], made)).code).toBe(0);
  const { code, stdout } = await check(made, ...UNTIMED);
  expect([code, stdout]).toEqual([1, expect.stringContaining("find_order broke")]);
  expect(stdout).not.toContain("To accept");
});

test("after a renamed tool is recorded again, the commit plays its own recording", async () => {
  const made = changed({}, { lacksTool: true, moreTools: 1 });
  const { flags } = await startProvider();
  const files = ["./agent.json", "--from", "traffic.jsonl", "--out", "traffic.jsonl"];
  expect((await runCli(["record", ...files, ...flags], made)).code).toBe(0);
  const { stdout } = await check(made, ...UNTIMED, "--json");
  const { checks, remarks } = JSON.parse(stdout);
  expect(remarks).toContainEqual(expect.stringContaining("played its own recording"));
  expect(checks).toContainEqual(expect.objectContaining({ metric: "failures", verdict: "pass" }));
  expect(checks).toContainEqual(expect.objectContaining({ metric: "modelCalls", verdict: "pass" }));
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
  const { stdout } = await check(made, "--loops", "./loop.js", "--json", "--rounds", "2");
  const { figures } = JSON.parse(stdout).checks.find(
    ({ metric }) => metric === "allocatedBytesPerTurn",
  );
  expect(figures.own).toBeGreaterThan(figures.base + 100_000);
  expect(figures.base).toBeGreaterThan(10_000);
});
