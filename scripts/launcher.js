// Finds a Node that can run the project, installs the dependencies of a checkout, and hands over.
// This file runs before any of that is true, so it is plain JavaScript with no dependencies.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants, homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
/** Only a checkout has it, since npm never packs it. */
const LOCK = join(ROOT, "package-lock.json");
const LAUNCHER = "LOOP_BENCH_LAUNCHER";
const WINDOWS = process.platform === "win32";

/**
 * @param {string} version such as "22.19.0"
 * @returns {boolean}
 */
export function isNewEnough(version) {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  // Node 23 is left out: the dependencies do not support it.
  return major >= 24 || (major === 22 && minor >= 19);
}

/** @returns {string} the source in a checkout, and the compiled code in an installed package */
export function commandLine() {
  if (existsSync(LOCK)) return "bench/cli/main.ts";
  const compiled = "dist/bench/cli/main.js";
  if (existsSync(join(ROOT, compiled))) return compiled;
  fail("this copy was never compiled. Pack or install it again, with --ignore-scripts=false.");
}

/**
 * Runs a script of the project, and exits with its exit code.
 * @param {string} script absolute, or from the project's root
 * @param {string[]} args
 * @returns {Promise<void>}
 */
export async function launch(script, args) {
  const node = isNewEnough(process.versions.node) ? process.execPath : nodeFromCondaForge();
  process.env.PATH = dirname(node) + delimiter + process.env.PATH;
  installDependencies();

  const path = resolve(ROOT, script);
  if (node === process.execPath) {
    endWithLauncher();
    process.argv = [node, path, ...args];
    await import(pathToFileURL(path).href);
    return;
  }
  const env = { ...process.env, [LAUNCHER]: String(process.pid) };
  const child = spawn(node, process.argv.slice(1), { env, stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("error", (error) => fail(`cannot start ${node} (${error.message}). Delete its folder.`));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}

/**
 * A launcher on an old Node runs again on a new one. If it is killed outright, it passes on no signal.
 * @returns {void}
 */
function endWithLauncher() {
  const launcher = Number(process.env[LAUNCHER]);
  delete process.env[LAUNCHER];
  if (!launcher) return;
  const watch = setInterval(() => {
    if (process.ppid === launcher) return;
    clearInterval(watch);
    process.kill(process.pid, "SIGHUP");
  }, 500).unref();
}

/** @returns {string} the path of the program */
function nodeFromCondaForge() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "loop-bench");
  const prefix = join(cache, "node-24");
  const node = join(prefix, WINDOWS ? "node.exe" : "bin/node");
  // Written last, so that an interrupted install is never taken for a whole one.
  const complete = join(prefix, ".complete");
  if (existsSync(complete) && existsSync(node)) return node;

  const need = `Node 22.19+ or 24+ is needed, and this is ${process.versions.node}`;
  const conda = ["micromamba", "mamba", "conda"].find(
    (name) => spawnSync(name, ["--version"], { shell: WINDOWS }).status === 0,
  );
  if (!conda) fail(`${need}. Install Node 24 from nodejs.org, or put micromamba on the PATH.`);

  say(`${need}. Taking Node 24 from conda-forge with ${conda}, into ${prefix}`);
  mkdirSync(cache, { recursive: true });
  rmSync(prefix, { recursive: true, force: true });
  const channel = ["--override-channels", "-c", "conda-forge"];
  if (!succeeds(conda, ["create", "-y", "-q", "-p", prefix, ...channel, "nodejs=24"])) {
    fail(`${conda} could not install Node 24. Install it from nodejs.org.`);
  }
  writeFileSync(complete, "");
  return node;
}

/** @returns {void} */
export function installDependencies() {
  if (!existsSync(LOCK)) return;
  const stamp = join(ROOT, "node_modules", ".loop-bench-lock");
  const wanted = createHash("sha256").update(readFileSync(LOCK)).digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;

  say("installing dependencies with npm ci");
  // Under `npm pack --dry-run`, this npm would inherit the flag and install nothing.
  const flags = ["--include=dev", "--ignore-scripts", "--no-dry-run", "--loglevel=error"];
  if (!succeeds("npm", ["ci", ...flags])) {
    fail("npm ci failed. Run it yourself to see why.");
  }
  writeFileSync(stamp, wanted);
}

/**
 * Standard output is kept for results, so an installer prints to standard error.
 * @param {string} command
 * @param {string[]} args
 * @returns {boolean}
 */
function succeeds(command, args) {
  return (
    spawnSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2], shell: WINDOWS }).status === 0
  );
}

/**
 * @param {string} message
 * @returns {void}
 */
function say(message) {
  console.error(`loop-bench: ${message}`);
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  say(message);
  process.exit(1);
}
