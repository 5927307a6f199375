import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "../../../testing/cli.ts";
import { withFolder } from "./folder.ts";
import { triageTools } from "./tools.ts";

function withTools(files, work, { timeoutMs, signal = new AbortController().signal } = {}) {
  return withFolder(files, (folder) => {
    const [list, read, run] = triageTools(folder, timeoutMs);
    return work({
      root: folder.root,
      list: (path) => list.run({ path }, signal),
      read: (path, offset) => read.run({ path, offset }, signal),
      run: (path, cwd = ".") => run.run({ path, cwd }, signal),
    });
  });
}

const output = (source, options) =>
  withTools({ "a.mjs": source }, ({ run }) => run("a.mjs"), options);

test("no path and no link leads out of the folder", async () => {
  const outside = tempFolder();
  writeFileSync(join(outside, "b.mjs"), "console.log('private')");
  await withTools({ "a.mjs": "", "logs/x": "mine" }, async ({ root, list, read, run }) => {
    symlinkSync(outside, join(root, "out"));
    symlinkSync(join(outside, "b.mjs"), join(root, "b.mjs"));
    symlinkSync("logs", join(root, "in"));
    const results = [await read("b.mjs"), await run("b.mjs")];
    for (const way of [outside, relative(root, outside), "out", "logs/../out"]) {
      const file = `${way}/b.mjs`;
      results.push(await list(way), await read(file), await run(file), await run("a.mjs", way));
    }
    for (const result of results) expect(result).toMatch(/^Error: .* is outside the workspace\.$/);
    expect(await read("in/x")).toBe("mine");
  });
});

test("a neighbour whose name starts with the folder's own is outside", async () => {
  await withTools({}, async ({ root, list }) => {
    expect(await list(`../${basename(root)}-2`)).toMatch(/is outside/);
  });
});

test("only the task's own scripts run, in the given directory, and with no shell", async () => {
  const files = { "a b;$c.mjs": "console.log(process.cwd())", "sub/data.js": "" };
  await withTools(files, async ({ root, run }) => {
    writeFileSync(join(root, "later.mjs"), "");
    for (const path of ["later.mjs", "sub/data.js"]) {
      expect(await run(path)).toMatch(/is not one of the task's scripts/);
    }
    expect(await run("a b;$c.mjs", "sub")).toBe("Exit code 0.\n./sub");
  });
  const [, , run] = triageTools({ root: tempFolder(), scripts: new Set() });
  expect(run.check({ path: "a.mjs" })).toHaveProperty("problem");
});

test("a script gets no environment, and can neither write nor read outside", async () => {
  vi.stubEnv("LLM_API_KEY", "sk-made-up-for-this-test");
  onTestFinished(() => vi.unstubAllEnvs());
  const source = `import fs from "node:fs";
    console.log(JSON.stringify(process.env));
    for (const act of [() => fs.readdirSync(${JSON.stringify(tempFolder())}), () => fs.writeFileSync("x", "")])
      try { act(); } catch (error) { console.log(error.code); }`;
  expect(await output(source)).toBe("Exit code 0.\n{}\nERR_ACCESS_DENIED\nERR_ACCESS_DENIED");
});

test("a script that hangs is killed, by its time limit or by an abort", async () => {
  const stubborn = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)";
  expect(await output(stubborn, { timeoutMs: 300 })).toBe("Stopped: no end within 0.3 s.");
  const signal = AbortSignal.timeout(300);
  expect(await output(stubborn, { timeoutMs: 600_000, signal })).toMatch(/^Stopped/);
});

test("a flood is stopped and clipped, and not even part of the folder's path shows", async () => {
  const flood = await output(`import { writeSync } from "node:fs";
    while (true) try { writeSync(1, import.meta.url.slice(0, -6)); } catch {}`);
  expect(flood).toMatch(/^Stopped: too much output\.\n\.+…?$/);
  expect(flood.length).toBeLessThan(4_100);
});

test("a crash and the system's errors do not name the folder", async () => {
  await withTools({ "a.mjs": "null.x" }, async ({ root, run, read }) => {
    symlinkSync("loop", join(root, "loop"));
    const results = [await run("a.mjs"), await read("loop"), await read("a\0b"), await read(".")];
    expect(results[0]).toMatch(/^Exit code 1\.\n\.\/a\.mjs:1.*TypeError/s);
    for (const result of results.slice(1)) expect(result).toMatch(/^Error: /);
    expect(results.join()).not.toContain(basename(root));
  });
});

test("long files come in pages, and huge files and long listings are bounded", async () => {
  const many = Object.fromEntries(Array.from({ length: 205 }, (_, i) => [`many/${i}`, ""]));
  const files = { ...many, long: `${"x".repeat(8_000)}end`, huge: "x".repeat(1_000_001) };
  await withTools(files, async ({ list, read }) => {
    expect(await read("long")).toMatch(/^x{8000}\n\[More follows, from offset 8000\.\]$/);
    expect(await read("long", 8_000)).toBe("end");
    expect(await read("huge")).toMatch(/too large/);
    expect(await list("many")).toMatch(/^(\d+\n){200}\[And 5 more\.\]$/);
  });
});

test("the folder is removed when the work throws, and what a link points to stays", async () => {
  const outside = tempFolder();
  writeFileSync(join(outside, "kept"), "");
  const root = await withFolder({}, async ({ root }) => {
    symlinkSync(outside, join(root, "out"));
    throw new Error(root);
  }).catch(({ message }) => message);
  expect(root).toContain("loop-bench-triage-");
  expect([existsSync(root), existsSync(join(outside, "kept"))]).toEqual([false, true]);
});

test("a temporary directory that does not exist is bad input", async () => {
  vi.stubEnv("TMPDIR", join(tempFolder(), "missing"));
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(withFolder({}, async () => {})).rejects.toThrow(/ENOENT.*Set TMPDIR/);
});
