// The working tree against an earlier commit, on one gateway and in the same minutes.

import { Failure } from "../core/failure.ts";
import type { Metrics } from "../core/metrics.ts";
import { figure } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import type { LoopName } from "../registry.ts";
import type { ClosedLoad } from "../runner/drivers/closed-load.ts";
import { closedLoadDriver, warmUpLoad } from "../runner/drivers/closed-load.ts";
import type { Step } from "../runner/experiment.ts";
import { byRow, runExperiment } from "../runner/experiment.ts";
import { summarise } from "../runner/figures.ts";
import type { BackendSpec } from "../runner/gateway-host.ts";
import { assignmentOf, SIMULATED } from "../runner/options.ts";
import type { GatewayHandle } from "../runner/processes.ts";
import { withGateway } from "../runner/processes.ts";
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
const INSTANT: BackendSpec = { kind: "simulated", profile: "instant", seed: 1 };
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
  const checks: Check[] = [];
  for (const loop of loops) {
    try {
      const [now, then] = await withGateway((gateway) =>
        measureBoth(gateway, loop, earlier, rounds),
      );
      checks.push(...judge(now as Row, then as Row));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // The budgets have shown whether today's loop runs. The commit may well lack it.
      checks.push(incomparable(loop, error.message));
    }
  }
  return checks;
}

/** Gives the working tree's row, and then the commit's. */
async function measureBoth(
  gateway: GatewayHandle,
  loop: LoopName,
  { commit, root }: Checkout,
  rounds: number,
): Promise<Row[]> {
  const contestants = [
    { name: loop, loop, root: undefined },
    { name: commit, loop, root },
  ];
  const options = { source: SIMULATED, stream: false, quick: false, seed: 1 };
  const runs = TURN_DEBATES[loop] ?? FEW_DEBATES;
  const loadOf = (runs: number): ClosedLoad =>
    warmUpLoad(options, { idPrefix: "cpu", concurrency: 1, runs, staggerMs: 0 }, INSTANT);
  const { trials } = await runExperiment({
    contestants,
    driver: closedLoadDriver(gateway, ({ root }) => ({
      ...assignmentOf(options, loop, "debate"),
      root,
    })),
    keepsProcesses: true,
    rounds: Array.from({ length: rounds }).flatMap((_, round) => [
      {
        title: `${loop} against ${commit}, round ${round + 1} of ${rounds}`,
        index: 0,
        guessMs: 2_500,
        steps: (): Step<ClosedLoad>[] => [{ load: loadOf(3 * runs), fresh: true }],
      },
      ...Array.from({ length: TURNS }, (_, turn) => ({
        index: round + turn,
        steps: (): Step<ClosedLoad>[] => [{ load: loadOf(runs), params: { round } }],
      })),
    ]),
  });
  // The turns of one process are pooled, since the process is the unit of replication.
  return contestants.map((contestant) => {
    const own = trials.filter((trial) => trial.contestant === contestant);
    const metricsOf = (turns: typeof own): Metrics =>
      summarise(turns.map(({ result }) => result)).metrics;
    const rounds = byRow(own).map((turns) => ({ metrics: metricsOf(turns), samplesMs: [] }));
    return { loop: contestant.name, params: {}, metrics: metricsOf(own), rounds };
  });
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
