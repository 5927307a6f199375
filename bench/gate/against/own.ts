// loop-bench's own loops against one of its earlier commits, on the debate.

import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { INSTALLED, ROOT } from "../../core/paths.ts";
import type { Row } from "../../core/results.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { notify } from "../../core/terminal.ts";
import type { LoopName } from "../../registry.ts";
import type { BackendSpec } from "../../runner/host/backends.ts";
import { SIMULATED } from "../../runner/model-source.ts";
import { assignmentOf } from "../../runner/options.ts";
import { withGateway } from "../../runner/processes.ts";
import { AGAINST, type Check, incomparable, judgeHealth } from "../judge.ts";
import { changeText } from "./causes.ts";
import { commitOf, unpack } from "./git.ts";
import { judgeChange, type Tolerances } from "./tolerances.ts";
import { timeInTurns } from "./turns.ts";

export interface Checkout {
  readonly commit: string;
  readonly root: string;
}

const INSTANT: BackendSpec = { kind: "simulated", profile: "instant", seed: 1 };
const OPTIONS = { source: SIMULATED, stream: false, quick: false, seed: 1 };
const TURNS = 6;
/** Debates in one turn. A loop that is cheap needs more of them to rise above the noise. */
const TURN_DEBATES: Partial<Record<LoopName, number>> = { handwritten: 16 };
const FEW_DEBATES = 4;
/** A call of these loops is so cheap that its CPU time is noisier than an agent's. Bytes see the smaller changes. */
const TOLERANCES: Tolerances = { cpuMsPerCall: 14 };

/** A commit's files, with the dependencies that it locked. */
export function checkOut(ref: string): Checkout {
  if (INSTALLED) {
    throw new InputError(
      "--against needs your own agent: add --loops ./agent.json --recording FILE. loop-bench's own commits can be compared only in a checkout.",
    );
  }
  const commit = commitOf(
    ROOT,
    ref,
    " This looked in loop-bench's own repository. For yours, add --loops ./agent.json --recording FILE.",
  );
  const root = join(temporaryFolder(), "commit");
  unpack(ROOT, commit, root);
  if (!existsSync(join(root, "bench/registry.ts"))) {
    throw new InputError(`commit ${commit} has no loops to measure. Name a later one.`);
  }

  const lockOf = (folder: string): string =>
    readFileSync(join(folder, "package-lock.json"), "utf8");
  if (lockOf(root) === lockOf(ROOT)) {
    symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  } else {
    notify(`Commit ${commit} has other dependencies. Installing them.`);
    if (outputOf(root, "npm", "ci", "--omit=dev", "--ignore-scripts") === undefined) {
      throw new Failure(
        `npm ci failed for commit ${commit}. Check that commit out, and run it to see why.`,
      );
    }
  }
  return { commit, root };
}

export async function compareOwnLoop(
  loop: LoopName,
  { commit, root }: Checkout,
  { rounds, tolerances }: { rounds: number; tolerances: Tolerances },
): Promise<Check[]> {
  const assignment = assignmentOf(OPTIONS, loop, "debate");
  const sides = [
    { name: loop, assignment },
    { name: commit, assignment: { ...assignment, root } },
  ];
  const turnRuns = TURN_DEBATES[loop] ?? FEW_DEBATES;
  try {
    const [now, then] = await withGateway((gateway) =>
      timeInTurns(gateway, sides, {
        title: `${loop} against ${commit}`,
        rounds,
        warmUpRuns: 3 * turnRuns,
        turns: TURNS,
        turnRuns,
        loadOf: (plan) => ({
          backend: INSTANT,
          plan: { ...plan, firstNumber: 0, concurrency: 1, staggerMs: 0, stream: false },
        }),
      }),
    );
    return judge(now as Row, then as Row, { ...TOLERANCES, ...tolerances });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The budgets have shown whether today's loop runs. The commit may well lack it.
    return [incomparable(loop, error)];
  }
}

function judge(now: Row, then: Row, tolerances: Tolerances): Check[] {
  const broken = judgeHealth(AGAINST, { rows: [now], parity: [] });
  if (broken.length > 0) return broken;
  // The commit's prompts meet today's scripted model, which may no longer know them.
  if (then.metrics.failures || then.metrics.modelCalls !== now.metrics.modelCalls) {
    const message = "The commit's debates failed, or took another number of calls.";
    return [incomparable(now.loop, { message, unquoted: message })];
  }
  return (["cpuMsPerCall", "allocatedBytesPerCall"] as const).map((metric) => {
    const check = judgeChange(metric, now, then, tolerances);
    return check.verdict === "pass" ? check : { ...check, note: `${changeText(check)}.` };
  });
}
