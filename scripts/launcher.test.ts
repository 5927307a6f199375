import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isRunning } from "../testing/agents.ts";
import { ROOT, tempFolder } from "../testing/cli.ts";
import { isNewEnough } from "./launcher.js";

const ARGS = ["--import", "./old.js", "scripts/with-node.js", "echo.js", "a", "b c"];

/** A checkout whose only script prints its arguments, with stand-ins for the installers. */
function checkout(programs) {
  const root = tempFolder();
  cpSync(join(ROOT, "scripts"), join(root, "scripts"), { recursive: true });
  mkdirSync(join(root, "bin"));
  mkdirSync(join(root, "node_modules"));
  const write = (name, text) => writeFileSync(join(root, name), text, { mode: 0o755 });
  write("package.json", '{"type":"module"}');
  write("echo.js", "console.log(process.argv.slice(2).join()); process.exitCode = 7;");
  write("old.js", 'Object.defineProperty(process.versions, "node", { value: "20.19.0" });');
  for (const [name, body] of Object.entries(programs)) write(`bin/${name}`, `#!/bin/sh\n${body}\n`);
  const env = { PATH: join(root, "bin"), XDG_CACHE_HOME: join(root, "cache") };
  const launch = () => spawnSync(process.execPath, ARGS, { cwd: root, env, encoding: "utf8" });
  return { root, write, env, launch };
}

const MICROMAMBA = `[ "$1" = create ] || exit 0; /bin/mkdir -p "$5/bin"; /bin/ln -s "${process.execPath}" "$5/bin/node"`;

test("it knows which Node will do", () => {
  const versions = ["20.19.0", "22.18.9", "22.19.0", "23.11.0", "24.0.0"];
  expect(versions.filter(isNewEnough)).toEqual(["22.19.0", "24.0.0"]);
});

test("an old Node and no conda get one line that says what to install", () => {
  const { status, stderr } = checkout({}).launch();
  expect(stderr).toMatch(/^loop-bench: Node 22.19.* Install Node 24.*\n$/);
  expect(status).toBe(1);
});

test("it takes Node from conda-forge once, says so, and passes arguments and the exit code", () => {
  const { launch } = checkout({ micromamba: MICROMAMBA });
  expect(launch()).toMatchObject({
    status: 7,
    stdout: "a,b c\n",
    stderr: expect.stringContaining("conda-forge"),
  });
  expect(launch()).toMatchObject({ status: 7, stderr: "" });
});

test("it installs dependencies when the lock file has changed, and only then", () => {
  const { root, write, launch } = checkout({
    micromamba: MICROMAMBA,
    npm: 'echo "$1" >> installs',
  });
  for (const lock of ["one", "one", "two"]) {
    write("package-lock.json", lock);
    expect(launch().stdout).toBe("a,b c\n");
  }
  expect(readFileSync(join(root, "installs"), "utf8")).toBe("ci\nci\n");
});

test("the program on the new Node ends when its launcher is killed", async () => {
  const { root, write, env } = checkout({ micromamba: MICROMAMBA });
  write("echo.js", "console.log(process.pid); setInterval(() => {}, 1000);");
  const launcher = spawn(process.execPath, ARGS, { cwd: root, env });
  const pid = Number(String(await once(launcher.stdout, "data")));
  expect([pid === launcher.pid, isRunning(pid)]).toEqual([false, true]);
  launcher.kill("SIGKILL");
  await expect.poll(() => isRunning(pid), { timeout: 20_000 }).toBe(false);
});
