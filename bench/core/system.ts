// Temporary folders, signals and other programs.

import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../../shared/input-error.ts";
import { runnable } from "./paths.ts";
import { PROCESS_ID } from "./process-tree.ts";
import { notify } from "./terminal.ts";

let root: string | undefined;

/** A folder that goes when the process ends, however it ends. */
export function temporaryFolder(): string {
  try {
    root ??= sweptFolder();
    return mkdtempSync(join(root, "/"));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new InputError(
      `cannot make a folder in ${tmpdir()} (${code}). Set TMPDIR to a folder that you can write to.`,
    );
  }
}

/** No handler runs after SIGKILL, so a shell waits for this process to end, and starts the sweeper. */
function sweptFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "loop-bench-")));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  if (process.send) return folder; // A child's folder lies in its parent's.
  const sweeper = fileURLToPath(runnable(new URL("./sweeper.ts", import.meta.url)));
  const script = 'read _; if [ -d "$3" ]; then exec "$0" "$@"; fi';
  const shell = spawn("sh", ["-c", script, process.execPath, sweeper, PROCESS_ID, folder], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  shell.on("error", () => {}).unref();
  return folder;
}

/** The output of a program, or undefined if it failed. */
export function outputOf(cwd: string, program: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { cwd, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** Exiting ends the child processes. Files are written in one synchronous step, so none is torn. */
export function exitOnSignals(what = "What was unfinished is not stored."): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      notify(`loop-bench: interrupted. ${what}`);
      process.exit(128 + constants.signals[signal]);
    });
  }
}
