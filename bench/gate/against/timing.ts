// Times two commits under load. They run in the same seconds, each with its own gateway, so that a
// slow spell of the machine strikes both. Each round has fresh processes, since each has its own luck.

import { Failure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import { notify } from "../../core/terminal.ts";
import { PROFILES, type Profile } from "../../gateway/profiles.ts";
import { causeOf, failuresOf } from "../../runner/figures.ts";
import { closedLoadDriver } from "../../runner/load/closed-load.ts";
import type { Timing } from "../../runner/processes.ts";
import { figuresOf } from "../../suites/workload/index.ts";
import type { Check } from "../judge.ts";
import { type Counted, loadOn, type Side } from "./counts.ts";
import { type Compared, judgeChange, type Paired, type Tolerances } from "./tolerances.ts";

export interface Settings {
  /** Without it, rounds are added while a timing is open. */
  readonly rounds?: number;
  readonly tolerances: Tolerances;
}

export interface Timed {
  readonly checks: Check[];
  readonly rounds: Paired[];
  readonly concurrency: number;
}

/** One side broke under load. */
export class SideFailure extends Failure {
  side?: Side;
}

/** The rounds after which the timings are judged. The intervals are wide enough to hold for all four together. */
const LOOKS = [3, 5, 8, 12];
/** Outside requests come this many times as fast as they were recorded, and so do the replies of this model. */
const SPEED = 4;
const MODEL: Profile = { ...PROFILES.fast, medianMs: 600, firstDeltaShare: 0.2 };
export const CALL_MS = MODEL.medianMs / SPEED;
/** In a round, each side warms up and is then timed for about this long. */
const ROUND_MS = { warmUp: 800, timed: 2_400 };
/** Fewer conversations run at once where a call takes much CPU, and where each turn starts a process. */
const AT_ONCE = { usual: 8, heavy: 4, command: 2 };
const HEAVY_CPU_MS = 30;
const STALLED = 4;

/** Rejects with a `SideFailure` if a side breaks. */
export async function timeBoth(now: Counted, then: Counted, settings: Settings): Promise<Timed> {
  const { agent } = now.side.assignment;
  const { cpuMsPerCall, modelCalls, turns } = then.metrics;
  const isHeavy = Number(cpuMsPerCall) > HEAVY_CPU_MS;
  const concurrency =
    AT_ONCE[agent?.file.kind === "command" ? "command" : isHeavy ? "heavy" : "usual"];
  const runMs = then.msPerRun + Number(modelCalls) * CALL_MS;
  const size = {
    concurrency,
    runs: concurrency * Math.max(1, Math.round(ROUND_MS.timed / runMs)),
    warmUpRuns: Math.ceil(ROUND_MS.warmUp / then.msPerRun),
  };
  const metrics = [
    ...(["turnP95Ms", "firstTextP95Ms", "cpuMsPerTurn"] as const),
    ...(turns ? (["ownMsPerTurn"] as const) : []),
    ...(agent?.file.kind === "command" ? [] : (["heldKbPerTurn"] as const)),
    ...(agent ? [] : (["allocatedBytesPerTurn"] as const)),
  ].filter((metric) => settings.tolerances[metric] !== Infinity);

  const looks = settings.rounds ? [settings.rounds] : LOOKS;
  const [rounds, checks]: [Paired[], Map<Compared, Check>] = [[], new Map()];
  let open = metrics;
  for (const look of looks) {
    while (open.length > 0 && rounds.length < look) {
      notify(`${now.side.name} against ${then.side.name}, round ${rounds.length + 1}`);
      const round = await timeRound([now.side, then.side], rounds.length, size);
      rounds.push(round);
      // A side that is slowed down many times over, as by a lock, needs no long trial to show it.
      if (round.some(({ p50Ms }) => Number(p50Ms) > STALLED * runMs)) size.runs = concurrency;
    }
    for (const metric of open)
      checks.set(metric, judgeChange(metric, rounds, settings.tolerances, looks.length));
    open = open.filter((metric) => checks.get(metric)?.verdict === "inconclusive");
    if ([...checks.values()].some(({ verdict }) => verdict === "fail")) break;
  }
  return { checks: [...checks.values()], rounds, concurrency };
}

async function timeRound(
  sides: readonly [Side, Side],
  round: number,
  { concurrency, runs, warmUpRuns }: Record<"concurrency" | "runs" | "warmUpRuns", number>,
): Promise<Paired> {
  const { agent } = sides[0].assignment;
  const started = sides.map((side) => ({
    side,
    session: closedLoadDriver(side.gateway, () => side.assignment)(undefined),
  }));
  const onBoth = <T>(work: (one: (typeof started)[0]) => Promise<T>): Promise<T[]> =>
    Promise.all(
      started.map((one) =>
        work(one).catch((error: unknown) => {
          if (!(error instanceof Failure)) throw error;
          throw Object.assign(new SideFailure(error.message, error), { side: one.side });
        }),
      ),
    );
  const run = (plan: Parameters<typeof loadOn>[1], pace?: object): Promise<Metrics[]> =>
    onBoth(async ({ side, session }) => metricsIn(await session.run(loadOn(side, plan, pace))));
  try {
    await onBoth(({ session }) => session.setUp());
    if (agent?.file.kind !== "command")
      await run({ idPrefix: `warm${round}`, runs: warmUpRuns, concurrency });
    // A loop's bytes are counted with one run at a time.
    const alone = agent ? [] : await run({ idPrefix: `bytes${round}`, runs: warmUpRuns });
    const plan = { idPrefix: `timed${round}`, firstNumber: round * runs, runs, concurrency };
    const timed = await run(
      { ...plan, staggerMs: 2 * CALL_MS, weighs: true },
      { profile: MODEL, speed: SPEED },
    );
    const [now = {}, then = {}] = timed.map((metrics, at) => ({
      ...metrics,
      turnP95Ms: metrics.turnP95Ms ?? metrics.p95Ms,
      allocatedBytesPerTurn: alone[at]?.allocatedBytesPerTurn,
    }));
    return [now, then];
  } finally {
    await onBoth(({ session }) => session.stop());
  }
}

function metricsIn(timing: Timing): Metrics {
  const [failure] = failuresOf(timing);
  if (!failure) return figuresOf([timing]).metrics;
  throw new Failure(`under load, ${causeOf(failure)}`, { unquoted: "a run failed under load." });
}
