// Temporary folders, signals and other programs.

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { notify } from "./terminal.ts";

/** A folder that goes when the process ends, however it ends short of SIGKILL. */
export function temporaryFolder(): string {
  try {
    const folder = mkdtempSync(join(tmpdir(), "loop-bench-"));
    process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
    return folder;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new InputError(
      `cannot make a folder in ${tmpdir()} (${code}). Set TMPDIR to a folder that you can write to.`,
    );
  }
}

/** The output of a program, or undefined if it failed. */
export function outputOf(cwd: string, program: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { cwd, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** Exiting ends the child processes. Files are written in one synchronous step, so none is torn. */
export function exitOnSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      notify("loop-bench: interrupted. What was unfinished is not stored.");
      process.exit(128 + constants.signals[signal]);
    });
  }
}
