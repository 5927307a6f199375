// Copies in which a regression is planted, and the real command run on one.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { Failure } from "../../bench/core/failure.ts";
import { ROOT } from "../../bench/core/paths.ts";
import { outputOf, temporaryFolder } from "../../bench/core/system.ts";
import type { GateVerdict } from "../../bench/gate/judge.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Change } from "./agents.ts";
import type { Plant } from "./plants.ts";

export interface GateOutcome {
  readonly verdict: GateVerdict;
  readonly seconds: number;
  /** These are the fields of `check --json` that are read here. */
  readonly checks: readonly {
    readonly metric?: string;
    readonly verdict: GateVerdict;
    readonly figures?: { readonly own: number; readonly base: number };
  }[];
}

const PARTS = [
  "shared",
  "loops",
  "bench",
  "scripts",
  "testing",
  "package.json",
  "package-lock.json",
];

/** A copy of the working tree in a repository of its own: HEAD is the code as it stands, and the plant is on top. */
export function plantedCopy(plant: Plant): string {
  return committedAndPlanted(copyOf(ROOT, PARTS), plant);
}

/** The same for an example agent, which runs on the packages that it has in this checkout. */
export function plantedAgent(folder: string, { base, plant }: Change): string {
  const examples = join(ROOT, "examples/agents");
  const root = copyOf(examples, ["policy.md", "python-shop", folder]);
  const path = join(root, folder, "agent.json");
  const { install: _unneeded, ...file } = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify(file).replace(".venv", join(examples, folder, ".venv")));
  base?.(root);
  return committedAndPlanted(root, plant);
}

function copyOf(folder: string, parts: readonly string[]): string {
  const root = temporaryFolder();
  // The packages of the peers and of the SDK tests are large, and the gate measures none of them.
  const filter = (path: string): boolean =>
    !/^(node_modules|\.venv|\.\w+_cache)$/.test(basename(path));
  for (const part of parts)
    cpSync(join(folder, part), join(root, part), { recursive: true, filter });
  return root;
}

function committedAndPlanted(root: string, plant: Plant): string {
  const author = ["-c", "user.name=loop-bench", "-c", "user.email=", "-c", "commit.gpgsign=false"];
  for (const args of [
    ["init"],
    ["add", "."],
    [...author, "commit", "--no-verify", "-m", "Unchanged"],
  ]) {
    if (outputOf(root, "git", ...args) === undefined)
      throw new Failure("a planted copy needs git. Install it.");
  }
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  plant(root);
  return root;
}

/** Leaves one cheap budget of a loop, so that a run spends its time on the comparison. Gives `root`. */
export function keepOneBudget(root: string, loop: string): string {
  const path = join(root, "bench/budgets.json");
  const { format, budgets } = JSON.parse(readFileSync(path, "utf8"));
  const kept = budgets.filter(
    (b: Record<string, unknown>) => b.loop === loop && b.metric === "modelCalls",
  );
  writeFileSync(path, JSON.stringify({ format, budgets: kept }));
  return root;
}

/** Runs the real command, as CI does. A copy of the project runs its own. */
export async function runGate(root: string, flags: readonly string[]): Promise<GateOutcome> {
  const startedAt = performance.now();
  const main = [root, ROOT].map((folder) => join(folder, "bench/cli/main.ts")).find(existsSync);
  const child = spawn(process.execPath, [main as string, "check", "--json", ...flags], {
    cwd: root,
    // Under `npm run`, the command reads a relative path from the folder that INIT_CWD names.
    env: { ...process.env, INIT_CWD: root },
  });
  const stop = (): void => void child.kill();
  process.on("exit", stop);
  const [printed, errors] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  process.off("exit", stop);
  const judged = parseJson(printed) as Omit<GateOutcome, "seconds"> | undefined;
  // A crash prints no result, and is no catch.
  if (!judged) throw new Failure(`the gate gave no verdict: ${errors.trim().split("\n").at(-1)}`);
  return { ...judged, seconds: (performance.now() - startedAt) / 1000 };
}
