// Regressions, planted in a copy of the project.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { InputError } from "../../../shared/input-error.ts";
import { parseJson } from "../../../shared/text/strings.ts";
import type { Verdict } from "../../core/comparison.ts";
import { Failure } from "../../core/failure.ts";
import { INSTALLED, ROOT } from "../../core/paths.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";

export type Plant = (root: string) => void;

export const NOTHING: Plant = () => {};

export function busyFor(loop: string, msPerCall: number): Plant {
  return beforeEachCall(
    loop,
    `for (const end = performance.now() + ${msPerCall}; performance.now() < end; );`,
  );
}

export function delayOf(loop: string, msPerCall: number): Plant {
  return beforeEachCall(loop, `await new Promise((resolve) => setTimeout(resolve, ${msPerCall}));`);
}

/** The line is planted in both loops, or parity would catch it before any budget did. */
export const EXTRA_PROMPT_LINE = replacing(
  "shared/debate/prompts.ts",
  "# Your stance",
  "Be brief.\n\n# Your stance",
);

/** Each turn swaps one word of the first message for another, so only the cache can tell. */
export const BROKEN_PREFIX = replacing(
  "shared/debate/debater.ts",
  "[...this.#history,",
  `[...this.#history.map((message, at) => at > 0 ? message :
    userMessage(message.text.replace(/\\w+\\.$/, ["terms.", "items.", "units."][round % 3]))),`,
);

/** A worker loads one loop, so a patch that this loop's module makes reaches no other. */
function beforeEachCall(loop: string, statement: string): Plant {
  const patch = `
const planted = (await import(${JSON.stringify("../../shared/model/connection.ts")})).Connection.prototype;
const unplanted = planted.post;
planted.post = async function (...args) { ${statement} return unplanted.apply(this, args); };
`;
  return (root) => appendFileSync(join(root, "loops", loop, "index.ts"), patch);
}

function replacing(file: string, before: string, after: string): Plant {
  return (root) => {
    const source = readFileSync(join(root, file), "utf8");
    if (!source.includes(before))
      throw new Failure(`${file} no longer holds "${before}". Update the plant.`);
    writeFileSync(
      join(root, file),
      source.replace(before, () => after),
    );
  };
}

export interface GateOutcome {
  readonly verdict: Verdict;
  readonly seconds: number;
  /** These are the fields of `check --json` that the suite reads. */
  readonly checks: readonly {
    readonly suite: string;
    readonly metric?: string;
    readonly verdict: Verdict;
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
  if (INSTALLED) {
    throw new InputError("the gate suite changes loop-bench's source. Run it in a checkout.");
  }
  const root = temporaryFolder();
  // The packages of the peers and of the SDK tests are large, and the gate measures none of them.
  const filter = (path: string): boolean =>
    !/^(node_modules|\.venv|\.\w+_cache)$/.test(basename(path));
  for (const part of PARTS) cpSync(join(ROOT, part), join(root, part), { recursive: true, filter });
  const author = ["-c", "user.name=loop-bench", "-c", "user.email=", "-c", "commit.gpgsign=false"];
  for (const args of [
    ["init"],
    ["add", "."],
    [...author, "commit", "--no-verify", "-m", "Unchanged"],
  ]) {
    if (outputOf(root, "git", ...args) === undefined)
      throw new Failure("the gate suite needs git. Install it.");
  }
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  plant(root);
  return root;
}

/** Leaves one cheap budget of a loop, so that a run spends its time on the comparison. */
export function keepOneBudget(root: string, loop: string): void {
  const path = join(root, "bench/budgets.json");
  const { format, budgets } = JSON.parse(readFileSync(path, "utf8"));
  const kept = budgets.filter(
    (b: Record<string, unknown>) => b.loop === loop && b.metric === "modelCalls",
  );
  writeFileSync(path, JSON.stringify({ format, budgets: kept }));
}

/** Runs the real command, as CI does. */
export async function runGate(root: string, flags: readonly string[]): Promise<GateOutcome> {
  const startedAt = performance.now();
  const child = spawn(process.execPath, ["bench/cli/main.ts", "check", "--json", ...flags], {
    cwd: root,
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
