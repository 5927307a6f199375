// All that one `check` measures: its budgets, and its comparisons with a commit.

import { InputError } from "../../shared/input-error.ts";
import { ownPricesIn, readSettings } from "../core/settings.ts";
import { AGENT_NAMES, kindOf, type LoopName } from "../registry.ts";
import { recordedSource, SIMULATED } from "../runner/model-source.ts";
import type { SuiteOptions } from "../runner/options.ts";
import type { Suite } from "../suites/suite.ts";
import { readRecording } from "../traffic/recording.ts";
import { compare } from "./against/compare.ts";
import { ownComparisons } from "./against/own.ts";
import type { Tolerances } from "./against/tolerances.ts";
import { usersComparisons } from "./against/users.ts";
import type { Budget } from "./budgets.ts";
import type { Judged } from "./judge.ts";
import { measureAndJudge, planRuns } from "./measure.ts";

/** The flags of `check` of the same names. */
export interface GateFlags {
  readonly against?: string;
  readonly loops?: readonly LoopName[];
  readonly recording?: string;
  readonly workload?: string;
  readonly sample?: number;
  readonly tolerance?: Tolerances;
  readonly rounds?: number;
}

type Part = () => Promise<Judged>;
type Subject = Pick<GateFlags, "loops" | "recording" | "workload" | "sample">;

const ROUNDS = 4;

/** Throws an `InputError` for what cannot work, and gives the function that spends the time. */
export function planGate(
  budgets: readonly Budget[],
  suites: readonly Suite[],
  flags: GateFlags,
): Part {
  ownPricesIn(readSettings()); // The gateway's process would refuse a wrong one less clearly.
  const runs = planRuns(budgets, suites, { ...flags, rounds: flags.rounds ?? ROUNDS });
  const parts = [
    ...runs.map(
      (run): Part =>
        async () => ({ checks: await measureAndJudge(run) }),
    ),
    ...comparisons(budgets, flags),
  ];
  return async () => {
    const all: Judged[] = [];
    for (const part of parts) all.push(await part());
    return {
      checks: all.flatMap(({ checks }) => checks),
      headlines: all.flatMap(({ headlines = [] }) => headlines),
      remarks: all.flatMap(({ remarks = [] }) => remarks),
      warning: [...new Set(all.flatMap(({ warning }) => warning ?? []))].join(" ") || undefined,
    };
  };
}

function comparisons(budgets: readonly Budget[], flags: GateFlags): Part[] {
  const { against, loops, recording, workload, tolerance, rounds } = flags;
  if (against === undefined) {
    if (!(loops ?? recording ?? workload ?? tolerance)) return [];
    throw new InputError(
      "--loops, --recording, --workload and --tolerance are for a comparison with a commit. Add --against main, or name your files in --budgets.",
    );
  }
  const settings = { rounds, tolerances: tolerance ?? {} };
  const subjects = subjectsOf(budgets, flags);
  const ours = loops ?? AGENT_NAMES.filter((name) => budgets.some(({ loop }) => loop === name));
  const planned =
    subjects.length > 0
      ? subjects.flatMap((subject) => usersComparisons(against, optionsOf(subject)))
      : ownComparisons(against, ours);
  return planned.map((comparison) => () => compare(comparison, settings));
}

/** What is compared in the user's repository: what the flags name, or else the agents that have budgets. */
function subjectsOf(budgets: readonly Budget[], flags: GateFlags): Subject[] {
  const { loops, recording, workload, sample } = flags;
  if (!loops && recording && !workload) {
    throw new InputError("--recording needs someone to play it to. Add --loops ./agent.json.");
  }
  if (recording ?? workload ?? loops?.some((loop) => kindOf(loop) !== "builtIn")) {
    return [{ loops: loops ?? ["handwritten"], recording, workload, sample }];
  }
  const agents = loops ? [] : budgets.filter(({ loop }) => kindOf(loop) === "agent");
  const byFiles = new Map(agents.map((budget) => [`${budget.loop} ${budget.recording}`, budget]));
  return [...byFiles.values()].map(({ loop, recording }) => ({
    loops: [loop as LoopName],
    recording,
    sample,
  }));
}

function optionsOf({ recording: path, ...subject }: Subject): SuiteOptions {
  const recording = path === undefined ? undefined : readRecording(path);
  return {
    ...subject,
    source: recording ? recordedSource(recording) : SIMULATED,
    stream: recording?.stream ?? false,
    quick: false,
    seed: 1,
  };
}
