// Runs the command line as a user does: in a process of its own, in an empty folder.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { onTestFinished } from "vitest";

export const ROOT = join(import.meta.dirname, "..");

/** The smallest run that still has a ramp-up, a window and a drain. */
export const TINY_RUN = [
  "run",
  "--quick",
  "--no-warm-up",
  "--profile",
  "instant",
  "--concurrency",
  "2",
  "--rounds",
  "1",
];

export interface CliOptions {
  readonly cwd?: string;
  readonly env?: Record<string, string>;
  /** Another copy of the project. */
  readonly root?: string;
  /** Gives the command that runs this one elsewhere, such as on a test host. */
  on?(command: readonly string[]): string[];
}

export interface CliResult {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunningCli {
  readonly child: ChildProcess;
  readonly ended: Promise<CliResult>;
  /** Resolves once either output holds the pattern. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
}

export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "loop-bench-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function startCli(args: readonly string[], options: CliOptions = {}): RunningCli {
  const { cwd = tempFolder(), env, root = ROOT } = options;
  const command = [process.execPath, join(root, "bench/cli/main.ts"), ...args];
  const [program = "", ...words] = options.on?.(command) ?? command;
  const child = spawn(program, words, {
    cwd,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
      child.emit("output");
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  async function printed(pattern: RegExp): Promise<RegExpExecArray> {
    while (true) {
      const match = pattern.exec(output.stdout + output.stderr);
      if (match) return match;
      const exit = await Promise.race([once(child, "output").then(() => undefined), ended]);
      if (exit) throw new Error(`the command ended before it printed ${pattern}: ${exit.stderr}`);
    }
  }
  return { child, ended, printed };
}

export function runCli(args: readonly string[], options?: CliOptions): Promise<CliResult> {
  return startCli(args, options).ended;
}

/** A copy of the project's source with one change planted in it. */
export function projectWith(file: string, before: string, after: string): string {
  const root = tempFolder();
  const filter = (path: string): boolean => basename(path) !== "node_modules";
  for (const part of ["api", "shared", "loops", "bench", "scripts", "package.json"]) {
    cpSync(join(ROOT, part), join(root, part), { recursive: true, filter });
  }
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  const source = readFileSync(join(root, file), "utf8");
  if (!source.includes(before)) throw new Error(`${file} no longer holds ${before}`);
  writeFileSync(join(root, file), source.replace(before, after));
  return root;
}
