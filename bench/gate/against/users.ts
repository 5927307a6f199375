// A user's agent, loop file or workload file against an earlier commit of the user's repository.
// One pass over all the work gives the counts, and sizes the rounds that give the timings.

import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import type { Row } from "../../core/results.ts";
import { MIN_CPU_CALLS } from "../../core/rows.ts";
import type { Surveyed } from "../../gateway/diagnosis/survey.ts";
import type { LoopName } from "../../registry.ts";
import { kindOf, namesFile } from "../../registry.ts";
import { agentsAmong, contestantOf } from "../../runner/contestants/contestant.ts";
import { CODING } from "../../runner/contestants/workload-file.ts";
import { runExperiment } from "../../runner/experiment.ts";
import { closedLoadDriver } from "../../runner/load/closed-load.ts";
import { tryFirstTurn, warnOfTools } from "../../runner/load/first-turn.ts";
import { type ReadyWork, withOwnWork } from "../../runner/load/own-work.ts";
import { recordedRuns, type SuiteOptions } from "../../runner/options.ts";
import type { GatewayHandle, Timing } from "../../runner/processes.ts";
import { checkOptions } from "../../suites/run.ts";
import { figuresOf, workloadSuite } from "../../suites/workload/index.ts";
import {
  AGAINST,
  brokenRun,
  type Cause,
  type Check,
  incomparable,
  notesOn,
  partPlayed,
} from "../judge.ts";
import { explain, type Facts } from "./causes.ts";
import { checkComparable, sidesOf, type UserVersion } from "./sides.ts";
import { type Compared, judgeChange, type Tolerances } from "./tolerances.ts";
import { copyTrees, type Trees } from "./trees.ts";
import { type TurnPlan, timeInTurns } from "./turns.ts";

export interface Judged {
  readonly checks: readonly Check[];
  /** What changed, or was left out, with no effect on a verdict. */
  readonly remarks: readonly string[];
}

export interface UsersComparison {
  readonly loop: LoopName;
  readonly options: SuiteOptions;
  readonly trees: Trees;
}

interface Counted extends Facts {
  readonly row: Row;
  readonly msPerRun: number;
}

const COUNTS: readonly Compared[] = ["modelCalls", "inputTokens", "outputTokens", "cacheHitRate"];
/** In a round, each side warms up and is timed for about this long, at the pace of the first pass. */
const WARM_UP_MS = 1_000;
const TIMED_MS = 1_600;
const TURNS = 10;

/** What cannot work is refused now. Each contestant gets copies of its own, since an install changes them. */
export function planComparisons(ref: string, options: SuiteOptions): UsersComparison[] {
  checkOptions(workloadSuite, options);
  for (const agent of agentsAmong(options.loops)) checkComparable(agent);
  const workloadFile = options.workload === CODING ? undefined : options.workload;
  return (options.loops ?? []).map((loop) => {
    const file = namesFile(loop) ? loop : workloadFile;
    if (file === undefined) {
      throw new InputError(
        `${loop} is the same in both of your commits. Name your agent file, your loop file or a --workload.`,
      );
    }
    const trees = copyTrees(file, ref);
    for (const one of [file, workloadFile ?? file]) trees.pathsOf(one);
    return { loop, options, trees };
  });
}

export async function compareUsers(
  comparison: UsersComparison,
  settings: { rounds: number; tolerances: Tolerances },
): Promise<Judged> {
  const { loop, options } = comparison;
  if (kindOf(loop) === "agent") warnOfTools(loop);
  try {
    return await withOwnWork(options, async (gateway, work) => {
      const { checks, remarks } = await compare(gateway, work, comparison, settings);
      const part = partPlayed(work.played);
      const stale = comparison.trees.staleBuilds.map(
        (path) =>
          `${path} is older than your changes, and ran as it is. Build it, and check again.`,
      );
      return {
        checks,
        remarks: [...remarks, ...stale, ...(part ? [`Only ${part} were played.`] : [])],
      };
    });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { checks: [brokenRun(AGAINST, error)], remarks: [] };
  }
}

async function compare(
  gateway: GatewayHandle,
  work: ReadyWork,
  { loop, options, trees }: UsersComparison,
  { rounds, tolerances }: { rounds: number; tolerances: Tolerances },
): Promise<Judged> {
  const name = contestantOf(loop).rowName;
  const backend = options.source.backendOf(options, "instant", 0);
  const recorded = recordedRuns(options, backend);
  const loadOf: TurnPlan["loadOf"] = (plan) => ({
    backend,
    plan: { ...plan, concurrency: 1, staggerMs: 0, stream: options.stream, recorded },
  });
  async function count(side: UserVersion): Promise<Counted> {
    if (side.assignment.agent) await tryFirstTurn(side.assignment.agent, options);
    return countOnce(gateway, side, work.tasks, loadOf);
  }

  const sides = sidesOf(loop, trees, { options, work: work.workload });
  const now = await count({ ...sides.now, name });
  const sound = failuresCheck(now.row);
  if (sound.verdict === "fail") return { checks: [sound], remarks: [] };

  function unjudged({ message, unquoted = "it failed." }: Cause): Judged {
    const lead = `Commit ${trees.commit} cannot be compared:`;
    const cause = { message: `${lead} ${message}`, unquoted: `${lead} ${unquoted}` };
    return { checks: [sound, incomparable(name, cause)], remarks: [] };
  }
  let earlier: UserVersion;
  let then: Counted;
  try {
    earlier = await sides.earlier();
    then = await count(earlier);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return unjudged(error);
  }
  if (then.row.metrics.failures) return unjudged({ message: String(then.row.note) });

  const plan = {
    title: `${name} against ${trees.commit}`,
    rounds,
    loadOf,
    ...sizeFor(now, then, work),
  };
  const [timedNow, timedThen] = (await timeInTurns(
    gateway,
    [{ ...sides.now, name }, earlier],
    plan,
  )) as [Row, Row];
  if (timedNow.metrics.failures) return { checks: [failuresCheck(timedNow)], remarks: [] };
  if (timedThen.metrics.failures) return unjudged({ message: String(timedThen.note) });

  const timings: Compared[] =
    kindOf(loop) === "agent" ? ["cpuMsPerCall"] : ["cpuMsPerCall", "allocatedBytesPerCall"];
  if (timedNow.metrics.turns) timings.push("ownMsPerCall");
  const { checks, others } = explain(
    [
      ...COUNTS.map((metric) => judgeChange(metric, now.row, then.row, tolerances)),
      ...timings.map((metric) => judgeChange(metric, timedNow, timedThen, tolerances)),
    ].map((check) => ({ ...check, name: `${name} ${check.metric}` })),
    now,
    then,
  );
  return { checks: [sound, ...checks], remarks: others.map((change) => `${name}: ${change}.`) };
}

async function countOnce(
  gateway: GatewayHandle,
  side: UserVersion,
  runs: number,
  loadOf: TurnPlan["loadOf"],
): Promise<Counted> {
  const load = { ...loadOf({ idPrefix: "count", firstNumber: 0, runs }), surveys: true };
  const { trials } = await runExperiment({
    contestants: [side],
    driver: closedLoadDriver(gateway, () => side.assignment),
    rounds: [
      { title: "Counting", index: 0, guessMs: 300 * runs, steps: () => [{ load, params: {} }] },
    ],
  });
  const timing = trials[0]?.result as Timing;
  const row = { loop: side.name, params: {}, ...figuresOf([timing]) };
  const surveyed = timing.surveyed as Surveyed;
  return {
    row,
    metrics: row.metrics,
    surveyed,
    packages: side.packages,
    msPerRun: timing.windowMs / runs,
  };
}

/** The size is fixed before any timing is judged: running until an interval resolves would breed false alarms. */
function sizeFor(
  now: Counted,
  then: Counted,
  { calls }: ReadyWork,
): Pick<TurnPlan, "warmUpRuns" | "turns" | "turnRuns"> {
  const msPerRun = (now.msPerRun + then.msPerRun) / 2;
  const runs = Math.ceil(Math.max(2, TIMED_MS / msPerRun, (2 * MIN_CPU_CALLS) / calls));
  const turns = Math.min(TURNS, runs);
  return {
    warmUpRuns: Math.ceil(WARM_UP_MS / msPerRun),
    turns,
    turnRuns: Math.round(runs / turns),
  };
}

function failuresCheck({ loop, metrics: { failures = 0, runs }, note }: Row): Check {
  const unquoted = runs ? `${failures} of ${runs} failed.` : undefined;
  return {
    suite: AGAINST,
    name: `${loop} failures`,
    metric: "failures",
    verdict: failures ? "fail" : "pass",
    measured: { value: failures ?? 0, interval: null },
    bound: { max: 0 },
    ...(failures &&
      notesOn({
        message: [unquoted && `${unquoted} The first:`, note].filter(Boolean).join(" "),
        unquoted,
      })),
  };
}
