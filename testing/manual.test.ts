// Holds the README and the manual to the product: their commands run, and their links lead somewhere.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../bench/core/port.ts";
import { runCli } from "./cli.ts";
import { brokenLinks, commandsOf, PAGES, ROOT, scriptOf, textOf } from "./manual.ts";

const PAGE_TIMEOUT_MS = 600_000;
const clone = mkdtempSync(join(tmpdir(), "loop-bench-manual-"));
const filter = (path) => !["node_modules", ".venv"].includes(basename(path));

// The commands run in a copy, so that none can replace the checkout's results or report.
beforeAll(() => {
  const parts = ["api", "bench", "examples", "loops", "results", "scripts", "shared"];
  for (const part of [...parts, "package.json", "package-lock.json"]) {
    cpSync(join(ROOT, part), join(clone, part), { recursive: true, filter });
  }
  // A link for each package, since an `npm ci` would empty the target of a linked folder.
  mkdirSync(join(clone, "node_modules"));
  for (const name of readdirSync(join(ROOT, "node_modules"))) {
    symlinkSync(join(ROOT, "node_modules", name), join(clone, "node_modules", name));
  }
  mkdirSync(join(clone, "bin"));
  symlinkSync(join(clone, "scripts/loop-bench.js"), join(clone, "bin/loop-bench"));
});
afterAll(() => rmSync(clone, { recursive: true, force: true }));

async function runBlocks(text, cwd, onTestFinished) {
  const script = scriptOf(text, "clone").replaceAll("8787", await freePort());
  const PATH = join(clone, "bin") + delimiter + process.env.PATH;
  // In a group of its own, which ends with the script, so a failed page leaves no server behind.
  const child = spawn("bash", ["-exo", "pipefail", "-c", `exec 2>&1\n${script}`], {
    cwd,
    env: { ...process.env, PATH },
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const endGroup = () => spawn("bash", ["-c", `kill -- -${child.pid}`], { stdio: "ignore" });
  child.on("exit", endGroup);
  onTestFinished(() => void (child.exitCode === null && endGroup()));
  const [output, [code]] = await Promise.all([child.stdout.toArray(), once(child, "exit")]);
  return { code, output: output.join("") };
}

/** A guide's reader has an empty folder with the examples in it. */
function folderFor(page) {
  if (page === "README.md") return clone;
  const folder = join(clone, page);
  cpSync(join(ROOT, "examples"), join(folder, "examples"), { recursive: true, filter });
  return folder;
}

test.concurrent.for(PAGES.filter((page) => scriptOf(textOf(page), "clone")))(
  "the commands of %s run",
  { timeout: PAGE_TIMEOUT_MS },
  async (page, { expect, onTestFinished }) => {
    const { code, output } = await runBlocks(textOf(page), folderFor(page), onTestFinished);
    expect(code, output).toBe(0);
  },
);

test.for([
  ["false\ntrue", 1],
  ["true   # exits with 1", 1],
  ["false   # exits with 1", 0],
  ["# This needs a key.\nfalse", 0],
  ["# This needs\nfalse", 1],
])("the block %j ends with %i", async ([block, expected], { onTestFinished }) => {
  const { code } = await runBlocks(`\`\`\`sh\n${block}\n\`\`\``, clone, onTestFinished);
  expect(code).toBe(expected);
});

test("every command and flag in a block exists, even where the block cannot run", async () => {
  const commands = PAGES.flatMap((page) => commandsOf(textOf(page)));
  expect(commands).toContainEqual(expect.arrayContaining(["run", "--live"]));
  const helps = {};
  for (const args of commands) {
    const name = args.slice(0, args[0] === "export" ? 2 : 1).join(" ");
    helps[name] ??= (await runCli([...name.split(" "), "--help"])).stdout;
    expect(helps[name]).toContain(`Usage: loop-bench ${name} `);
    const flags = helps[name].match(/(?<=^ {2})--[\w-]+/gm) ?? [];
    const unknown = args.filter((arg) => arg.startsWith("--") && !flags.includes(arg));
    expect(unknown, args.join(" ")).toEqual([]);
  }
});

test("every relative link leads to a file and a heading that exist", () => {
  const planted = "[a](gone.md) [b](gate.md#gone) [c](#gone) [d](gate.md#set-budgets)";
  expect(brokenLinks("docs/k6.md", planted)).toEqual(["gone.md", "gate.md#gone", "#gone"]);
  for (const page of PAGES) expect.soft(brokenLinks(page, textOf(page)), page).toEqual([]);
});

test("the index lists every page, and the code names only pages that exist", () => {
  for (const page of PAGES.filter((page) => !page.endsWith("README.md"))) {
    expect(textOf("docs/README.md")).toContain(`(${basename(page)})`);
  }
  const search = ["grep", "-ohP", String.raw`(?<![\w/])docs/[\w-]+\.md`];
  const named = execFileSync("git", search, { cwd: ROOT, encoding: "utf8" }).trim().split("\n");
  expect(named.filter((page) => !PAGES.includes(page))).toEqual([]);
});
