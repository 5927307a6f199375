import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectWith, runCli, tempFolder } from "../../../testing/cli.ts";

const IMPORT = 'import { createLoop as sound } from "agent-loop-bench/handwritten";';
const SOUND = `${IMPORT}\nexport const createLoop = sound;\n`;
const TRIAGE = ["run", "--suite", "triage", "--quick", "--out", "out", "--loops"];

/** A loop that passes the trial, and then runs `fault` in place of a task. */
const faulty = (fault) => `${IMPORT}
export function createLoop(endpoint) {
  const loop = sound(endpoint);
  const agent = (spec) => ({
    run: (request) => (request.key.startsWith("trial") ? loop.agent(spec).run(request) : (() => { ${fault} })()),
  });
  return { agent, close: () => loop.close() };
}`;
const running = (run) =>
  `export const createLoop = () => ({ agent: () => ({ run: ${run} }), close() {} });`;

function folderWith(files) {
  const cwd = tempFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return cwd;
}

const stored = (cwd, suite) => JSON.parse(readFileSync(join(cwd, `out/${suite}.json`), "utf8"));

test("each broken loop file is named with its cause, and the sound loops' results are kept", async () => {
  const broken = {
    "syntax.ts": ["export const = ;", /failed to load: /],
    "absent.ts": ['import "no-such-package";', /failed to load: .*no-such-package.*Install/],
    "shape.ts": ["export default 1;", /has the wrong exports \(createLoop/],
    "throws.ts": [running('() => { throw new Error("boom"); }'), /threw in run: boom/],
    "result.ts": [running('async () => "hello"'), /gave the wrong shape from run/],
    "exits.ts": ["process.exit(7); export {};", /exited with code 7/],
    "later.ts": [faulty('throw new Error("late boom");'), /threw in run: late boom/],
  };
  const files = Object.fromEntries(Object.entries(broken).map(([name, [text]]) => [name, text]));
  const cwd = folderWith({ ...files, "mine.ts": SOUND });
  const loops = ["handwritten", "mine.ts", ...Object.keys(broken)].join(",");
  const { code, stderr } = await runCli([...TRIAGE, loops], { cwd });

  expect(code, stderr).toBe(1);
  expect(stderr).not.toMatch(/^\s+at /m);
  const { rows, problem } = stored(cwd, "triage");
  const measured = new Set(rows.map(({ loop }) => loop).filter((loop) => !/script/.test(loop)));
  expect([...measured]).toEqual(["handwritten", "./mine.ts"]);
  for (const [name, [, cause]] of Object.entries(broken)) {
    expect(problem.split("\n").find((line) => line.includes(`./${name} `))).toMatch(cause);
  }
  expect(problem).not.toContain(cwd);
});

test.each([
  ["while it loads", "while (true);\nexport {};", /stuck\.ts hangs: loading it/],
  ["in its first run", running("() => new Promise(() => {})"), /stuck\.ts hangs: a small task/],
  ["in a later run", faulty("return new Promise(() => {});"), /stuck\.ts hangs: /],
])("a loop that hangs %s is given up", async (_, source, cause) => {
  const cwd = folderWith({ "stuck.ts": source });
  const env = { LOOP_BENCH_HANG_SEC: "5" };
  const { code, stderr } = await runCli([...TRIAGE, "handwritten,./stuck.ts"], { cwd, env });
  expect(code, stderr).toBe(1);
  const { rows, problem } = stored(cwd, "triage");
  expect(problem).toMatch(cause);
  expect(rows.some(({ loop }) => loop === "handwritten")).toBe(true);
});

test("a loop that lacks an ability is not supported, which is no failure and no row", async () => {
  const cwd = folderWith({ "mine.ts": SOUND });
  const flags = ["run", "--suite", "shopping", "--quick", "--out", "out", "--loops"];
  const { code, stdout, stderr } = await runCli([...flags, "handwritten,./mine.ts"], { cwd });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/mine\.ts.*not supported/);
  const { rows, unsupported } = stored(cwd, "shopping");
  expect(unsupported).toEqual([{ loop: "./mine.ts", params: {}, lacks: ["beforeTool"] }]);
  expect(rows.every(({ loop }) => loop === "handwritten")).toBe(true);
  expect(readFileSync(join(cwd, "out/REPORT.md"), "utf8")).toMatch(/mine\.ts.*not supported/);
});

test("a loop loads from a CommonJS project, as UTF-16, with imports as TypeScript allows them", async () => {
  const source = '\ufeffexport { createLoop } from "./lib/inner.js";\r\nexport type T = 1;\r\n';
  const cwd = folderWith({
    "package.json": '{ "type": "commonjs" }',
    "my loop.ts": Buffer.from(source, "utf16le"),
  });
  mkdirSync(join(cwd, "lib"));
  writeFileSync(join(cwd, "lib/inner.ts"), SOUND);
  const { code, stdout, stderr } = await runCli(["ask", "hi", "--loop", "my loop.ts", "--json"], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ stop: "answer", modelCalls: 2 });
});

test("a mistyped path and a peer that is not installed are refused before anything runs", async () => {
  const cwd = tempFolder();
  const typo = await runCli(["run", "--loops", "handwritten,./nope.ts"], { cwd });
  expect(typo).toMatchObject({ code: 2, stderr: expect.stringMatching(/nope\.ts does not exist/) });
  const root = projectWith("package.json", "", ""); // A copy has no peer's packages.
  const peer = await runCli(["run", "--loops", "handwritten,pi"], { cwd, root });
  expect(peer.code).toBe(2);
  expect(peer.stderr).toMatch(/pi is not installed\. Run: npx loop-bench peers pi\n/);
  expect(existsSync(join(cwd, "scratch"))).toBe(false);
});
