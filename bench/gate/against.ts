// The working tree against an earlier commit, on one gateway and in the same minutes.

import { Failure } from "../core/failure.ts";
import { figure } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import type { LoopName } from "../registry.ts";
import type { Conditions } from "../runner/gateway-process.ts";
import type { LoadPlan } from "../runner/load.ts";
import { summarise } from "../runner/metrics.ts";
import { SIMULATED } from "../runner/options.ts";
import { orderIn } from "../runner/order.ts";
import {
  type GatewayProcess,
  type RunTrial,
  type Trial,
  withGateway,
  withWorker,
} from "../runner/processes.ts";
import { Progress } from "../runner/progress.ts";
import type { Checkout } from "./checkout.ts";
import { brokenRun, type Check, judgeBudget, judgeHealth } from "./judge.ts";

export interface AgainstCommit {
  readonly earlier: Checkout;
  readonly loops: readonly LoopName[];
  readonly rounds: number;
}

/** Halfway to a regression of 30%, so that noise is as unlikely to hide one as to feign one. */
const MAX_CPU_RATIO = 1.14;

const SUITE = "against";
const INSTANT: Conditions = { kind: "simulated", profile: "instant", seed: 1 };
/** The two processes take turns this often in a round, so that a slow spell strikes both. */
const TURNS = 6;
/** Debates in one turn. A loop that is cheap needs more of them to rise above the noise. */
const TURN_DEBATES: Partial<Record<LoopName, number>> = { handwritten: 16 };
const FEW_DEBATES = 4;

export async function compareWithCommit({
  earlier,
  loops,
  rounds,
}: AgainstCommit): Promise<Check[]> {
  const steps = loops.flatMap((kind) =>
    Array.from({ length: rounds }, () => ({ kind, guessMs: 5_000 })),
  );
  const progress = new Progress(steps);
  const checks: Check[] = [];
  for (const loop of loops) {
    const pairs: Trial[][][] = [];
    try {
      await withGateway(async (gateway) => {
        for (let round = 0; round < rounds; round++) {
          progress.begin(`${loop} against ${earlier.commit}, round ${round + 1} of ${rounds}`);
          pairs.push(await measureRound(gateway, loop, earlier.root, round));
        }
      });
      const side = (name: string, at: number): Row =>
        rowOf(
          name,
          pairs.map((pair) => pair[at] ?? []),
        );
      checks.push(...judge(side(loop, 0), side(earlier.commit, 1)));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // The budgets have shown whether today's loop runs. The commit may well lack it.
      checks.push(incomparable(loop, error.message));
    }
  }
  return checks;
}

/** A fresh process for each tree. Gives the working tree's trials, and then the commit's. */
function measureRound(
  gateway: GatewayProcess,
  loop: LoopName,
  earlierRoot: string,
  round: number,
): Promise<Trial[][]> {
  const inWorker = <T>(
    root: string | undefined,
    use: (runTrial: RunTrial) => Promise<T>,
  ): Promise<T> =>
    withWorker(
      gateway,
      { loop, root, endpoint: { model: SIMULATED.model }, workload: "debate", settings: {} },
      use,
    );
  const runs = TURN_DEBATES[loop] ?? FEW_DEBATES;
  const plan: LoadPlan = {
    idPrefix: "cpu",
    firstNumber: 0,
    concurrency: 1,
    runs,
    staggerMs: 0,
    stream: false,
  };

  return inWorker(undefined, (runNow) =>
    inWorker(earlierRoot, async (runThen) => {
      const sides = [runNow, runThen].map((run) => ({ run, trials: [] as Trial[] }));
      for (const { run } of sides) await run(INSTANT, { ...plan, runs: 3 * runs }); // The warm-up.
      for (let turn = 0; turn < TURNS; turn++) {
        for (const { run, trials } of orderIn(round + turn, sides)) {
          trials.push(await run(INSTANT, plan));
        }
      }
      return sides.map(({ trials }) => trials);
    }),
  );
}

/** The turns of one process are pooled: the process is the unit of replication. */
function rowOf(loop: string, rounds: readonly Trial[][]): Row {
  return {
    loop,
    params: {},
    metrics: summarise(rounds.flat()).metrics,
    rounds: rounds.map((turns) => ({ metrics: summarise(turns).metrics, samplesMs: [] })),
  };
}

function judge(now: Row, then: Row): Check[] {
  const broken = judgeHealth(SUITE, { rows: [now], parity: [] });
  if (broken.length > 0) return broken;
  // The commit's prompts meet today's scripted model, which may no longer know them.
  if (then.metrics.failures || then.metrics.modelCalls !== now.metrics.modelCalls) {
    return [
      incomparable(now.loop, "The commit's debates failed, or took another number of calls."),
    ];
  }
  const budget = { suite: "debate", loop: now.loop, params: {}, metric: "cpuMsPerCall" } as const;
  const [nowMs, thenMs] = [now, then].map(({ metrics }) => figure(metrics.cpuMsPerCall, 3));
  const note = `${nowMs} ms a call, against ${thenMs} ms.`;
  const checks = judgeBudget({ ...budget, relativeTo: then.loop, max: MAX_CPU_RATIO }, [now, then]);
  return checks.map((check) => ({ ...check, suite: SUITE, note }));
}

function incomparable(loop: string, note: string): Check {
  return { ...brokenRun(SUITE, note), name: `${loop} cpuMsPerCall`, verdict: "inconclusive" };
}
