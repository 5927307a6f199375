// All that one `check` measures: its budgets, and its comparisons with a commit.

import { InputError } from "../../shared/input-error.ts";
import { AGENT_NAMES, kindOf, type LoopName } from "../registry.ts";
import { recordedSource, SIMULATED } from "../runner/model-source.ts";
import type { SuiteOptions } from "../runner/options.ts";
import type { Suite } from "../suites/suite.ts";
import { readRecording } from "../traffic/recording.ts";
import { checkOut, compareOwnLoop } from "./against/own.ts";
import type { Tolerances } from "./against/tolerances.ts";
import { compareUsers, type Judged, planComparisons } from "./against/users.ts";
import type { Budget } from "./budgets.ts";
import type { Check } from "./judge.ts";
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
const AGAINST_ROUNDS = 6;

/** Throws an `InputError` for what cannot work, and gives the function that spends the time. */
export function planGate(
  budgets: readonly Budget[],
  suites: readonly Suite[],
  flags: GateFlags,
): Part {
  const runs = planRuns(budgets, suites, { ...flags, rounds: flags.rounds ?? ROUNDS });
  const parts = [
    ...runs.map((run) => plain(() => measureAndJudge(run))),
    ...comparisons(budgets, flags),
  ];
  return async () => {
    const all: Judged[] = [];
    for (const part of parts) all.push(await part());
    return {
      checks: all.flatMap(({ checks }) => checks),
      remarks: all.flatMap(({ remarks }) => remarks),
    };
  };
}

function comparisons(budgets: readonly Budget[], flags: GateFlags): Part[] {
  const { against, loops, recording, workload, tolerance, rounds = AGAINST_ROUNDS } = flags;
  if (against === undefined) {
    if (!(loops ?? recording ?? workload ?? tolerance)) return [];
    throw new InputError(
      "--loops, --recording, --workload and --tolerance are for a comparison with a commit. Add --against main, or name your files in --budgets.",
    );
  }
  const settings = { rounds, tolerances: tolerance ?? {} };
  const subjects = subjectsOf(budgets, flags);
  if (subjects.length > 0) {
    return subjects
      .flatMap((subject) => planComparisons(against, optionsOf(subject)))
      .map((comparison) => () => compareUsers(comparison, settings));
  }
  const earlier = checkOut(against);
  return (loops ?? AGENT_NAMES.filter((name) => budgets.some(({ loop }) => loop === name))).map(
    (loop) => plain(() => compareOwnLoop(loop, earlier, settings)),
  );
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

function plain(measure: () => Promise<Check[]>): Part {
  return async () => ({ checks: await measure(), remarks: [] });
}
