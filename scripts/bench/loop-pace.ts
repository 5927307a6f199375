// The CPU time of a call in debates that stream at the pace of `chat`, where each chunk wakes the process.
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../bench/core/failure.ts";
import { figure, ratioText } from "../../bench/core/numbers.ts";
import { estimate, estimateRatio } from "../../bench/core/statistics.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";
import type { LoopName } from "../../bench/registry.ts";
import { isInstalled } from "../../bench/runner/contestants/peers.ts";
import { participantsOf, runExperiment } from "../../bench/runner/experiment.ts";
import { causeOf, failuresOf } from "../../bench/runner/figures.ts";
import { SIMULATED } from "../../bench/runner/model-source.ts";
import { assignmentOf } from "../../bench/runner/options.ts";
import {
  type GatewayHandle,
  type Worker,
  withGateway,
  workerDriver,
} from "../../bench/runner/processes.ts";
import { FRAMEWORKS } from "../../bench/study/suites/peers/plan.ts";
import { type Flags, roundsOf } from "./flags.ts";
import { SIMULATION } from "./workloads.ts";

/** Every peer sends by fetch, so the last of these has the same HTTP client. */
const OURS: LoopName[] = ["floor", "handwritten", "handwritten-fetch"];

export async function run(flags: Flags): Promise<Table> {
  const peers = FRAMEWORKS.filter(isInstalled).slice(0, flags.quick ? 0 : undefined);
  const { trials } = await withGateway((gateway) =>
    runExperiment<{ name: string; loop: LoopName }, Flags, number>({
      contestants: participantsOf([...OURS, ...peers]),
      driver: workerDriver(
        gateway,
        ({ loop }) => assignmentOf(SIMULATION, loop, "debate"),
        (worker, _flags, { loop }) => cpuMsPerCall(gateway, worker, loop, flags),
      ),
      rounds: Array.from({ length: roundsOf(flags, 5) }, (_, index) => ({
        title: `round ${index + 1}`,
        index,
        guessMs: 30_000,
        steps: () => [{ load: flags, params: { mode: "streamed" } }],
      })),
    }),
  );
  const timesOf = (loop: string): number[] =>
    trials.flatMap(({ contestant, result }) => (contestant.loop === loop ? result : []));
  return tableOf<string>(
    [...OURS, ...peers],
    [
      { title: "Loop", align: "left", cell: String },
      { title: "CPU ms a call", cell: (loop) => figure(estimate(timesOf(loop)).value, 2) },
      ...OURS.map((base) => ({
        title: `Over ${base}`,
        cell: (loop: string) =>
          loop === base ? "" : ratioText(estimateRatio(timesOf(loop), timesOf(base))),
      })),
    ],
  );
}

/** A whole debate would take 40 s, so the window is a part of it, and the worker is then stopped. */
async function cpuMsPerCall(
  gateway: GatewayHandle,
  worker: Worker,
  loop: LoopName,
  { quick }: Flags,
): Promise<number> {
  const [concurrency, leadMs, windowMs] = quick ? [10, 0, 3_000] : [100, 4_000, 10_000];
  // Each play has the same debates, so that the floor has their requests ready.
  const plan = { idPrefix: "pace", firstNumber: 0, concurrency, runs: 1, stream: true };
  // A cheap loop needs more plays than a peer to warm up for as long.
  for (let play = 0; play < (OURS.includes(loop) && !quick ? 3 : 1); play++) {
    await gateway.api.beginRehearsed(SIMULATED.backendOf(SIMULATION, "instant", 0));
    const warm = await worker.time(
      worker.api.drive({ ...plan, runs: concurrency / 2, staggerMs: 0 }),
    );
    const [failure] = failuresOf(warm);
    if (failure) throw new Failure(`${loop} failed: ${causeOf(failure)}`);
  }
  await gateway.api.beginRehearsed(SIMULATED.backendOf(SIMULATION, "chat", 0));
  worker.api.drive({ ...plan, staggerMs: leadMs }).catch(() => {});
  await sleep(leadMs);
  await Promise.all([worker.api.openWindow(), gateway.api.openWindow()]);
  await sleep(windowMs);
  const [{ calls }, { cpuMs }] = await Promise.all([
    gateway.api.closeWindow(),
    worker.api.closeWindow(),
  ]);
  return cpuMs / calls;
}
