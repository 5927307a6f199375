// Times two commits in the same minutes. Each round starts a process of each, and the two take short
// turns at the same work with no model delay, so that a slow spell of the machine strikes both.

import type { Row } from "../../core/results.ts";
import { byRow, type Participant, runExperiment, type Step } from "../../runner/experiment.ts";
import type { ClosedLoad } from "../../runner/load/closed-load.ts";
import { closedLoadDriver } from "../../runner/load/closed-load.ts";
import type { Assignment, GatewayHandle, Timing } from "../../runner/processes.ts";
import type { LoadPlan } from "../../runner/worker/lanes.ts";
import { figuresOf } from "../../suites/workload/index.ts";

export interface Version extends Participant {
  readonly assignment: Assignment;
}

export interface TurnPlan {
  readonly title: string;
  readonly rounds: number;
  readonly warmUpRuns: number;
  /** How often each side has its turn in a round, and how many runs it plays then. */
  readonly turns: number;
  readonly turnRuns: number;
  loadOf(plan: Pick<LoadPlan, "idPrefix" | "firstNumber" | "runs" | "continues">): ClosedLoad;
}

/** Gives a row for each side. That of a side which broke has a failure, and the cause as its note. */
export async function timeInTurns(
  gateway: GatewayHandle,
  sides: readonly Version[],
  { title, rounds, warmUpRuns, turns, turnRuns, loadOf }: TurnPlan,
): Promise<Row[]> {
  const { trials, dropped } = await runExperiment<Version, ClosedLoad, Timing>({
    contestants: sides,
    driver: closedLoadDriver(gateway, ({ assignment }) => assignment),
    keepsProcesses: true,
    rounds: Array.from({ length: rounds }).flatMap((_, round) => [
      {
        title: `${title}, round ${round + 1} of ${rounds}`,
        index: round,
        guessMs: 3_000,
        steps: (): Step<ClosedLoad>[] => [
          {
            load: loadOf({ idPrefix: `warm${round}`, firstNumber: 0, runs: warmUpRuns }),
            fresh: true,
          },
        ],
      },
      ...Array.from({ length: turns }, (_, turn) => {
        const serial = round * turns + turn;
        const plan = { idPrefix: `cpu${serial}`, firstNumber: serial * turnRuns, runs: turnRuns };
        const load = loadOf({ ...plan, continues: turn > 0 });
        return {
          index: round + turn,
          steps: (): Step<ClosedLoad>[] => [{ load, params: { round } }],
        };
      }),
    ]),
  });
  // The turns of one process are pooled, since the process is the unit of replication.
  return sides.map((side) => {
    const own = trials.filter(({ contestant }) => contestant === side);
    const pooled = (some: typeof own): Row => ({
      loop: side.name,
      params: {},
      ...figuresOf(some.map(({ result }) => result)),
    });
    if (own.length === 0)
      return { ...pooled([]), metrics: { failures: 1 }, note: dropped.join("\n") };
    const byRound = byRow(own).map((some) => ({ metrics: pooled(some).metrics, samplesMs: [] }));
    return { ...pooled(own), rounds: byRound };
  });
}
