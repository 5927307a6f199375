// The floor posts the hand-written loop's requests ready-made, parses each reply and runs no tool.
// The workload's own code, such as the debate's referee, counts for every contestant.
import { Failure } from "../../bench/core/failure.ts";
import type { Table } from "../../bench/core/table.ts";
import type { LoopName } from "../../bench/registry.ts";
import { isInstalled } from "../../bench/runner/contestants/peers.ts";
import { participantsOf, runExperiment, type Step } from "../../bench/runner/experiment.ts";
import { causeOf, failuresOf } from "../../bench/runner/figures.ts";
import { admit } from "../../bench/runner/load/admit.ts";
import { type ClosedLoad, closedLoadDriver } from "../../bench/runner/load/closed-load.ts";
import { assignmentOf } from "../../bench/runner/options.ts";
import { type Timing, withGateway } from "../../bench/runner/processes.ts";
import { FRAMEWORKS } from "../../bench/study/suites/peers/plan.ts";
import { type CpuTrial, cpuTable } from "./cpu-table.ts";
import { type Flags, roundsOf } from "./flags.ts";
import { type Workload, workloadsOf } from "./workloads.ts";

const OURS: LoopName[] = ["floor", "handwritten"];

export async function run(flags: Flags): Promise<Table> {
  const peers = FRAMEWORKS.filter(isInstalled).slice(0, flags.quick ? 1 : undefined);
  const loops = [...OURS, ...peers];
  const { loops: plain } = await admit(loops, ["plain"]);
  const trials: CpuTrial[] = [];
  for (const workload of await workloadsOf(flags)) {
    trials.push(...(await measure(workload, { loops, plain }, flags)));
  }
  return cpuTable(trials, "handwritten");
}

/** `plain` are the loops that can also ask for a reply that is not streamed. */
function measure(
  { name, options, work, backend, runs }: Workload,
  { loops, plain }: Record<"loops" | "plain", LoopName[]>,
  flags: Flags,
): Promise<CpuTrial[]> {
  function* steps(loop: LoopName): Generator<Step<ClosedLoad>> {
    // A cheap loop needs more plays than a peer to warm up for as long.
    const warmUps = OURS.includes(loop) && !flags.quick ? 4 : 1;
    for (const stream of plain.includes(loop) ? [true, false] : [true]) {
      // Each play has the same runs, so that the floor has their requests ready.
      const plan = { idPrefix: "cpu", firstNumber: 0, concurrency: 1, staggerMs: 0, runs, stream };
      const load = { backend, plan };
      for (let play = 0; play < warmUps; play++) yield { load };
      yield { load, params: { name, mode: stream ? "streamed" : "plain" } };
    }
  }

  return withGateway(async (gateway) => {
    if (options.workload) await gateway.api.useWorkload(options.workload);
    const { trials } = await runExperiment<{ name: string; loop: LoopName }, ClosedLoad, Timing>({
      contestants: participantsOf(loops),
      driver: closedLoadDriver(gateway, ({ loop }) => assignmentOf(options, loop, work)),
      rounds: Array.from({ length: roundsOf(flags, 5) }, (_, index) => ({
        title: `${name}, round ${index + 1}`,
        index,
        guessMs: 200 * runs,
        steps: ({ loop }) => steps(loop),
      })),
    });
    const ours = trials.filter(({ contestant }) => OURS.includes(contestant.loop));
    for (const alike of Map.groupBy(ours, ({ params }) => params.mode).values()) {
      if (new Set(alike.map(({ result }) => result.wire.usage.input)).size === 1) continue;
      throw new Failure(`on ${name}, the floor did not send the hand-written loop's prompts.`);
    }
    return trials.map(({ contestant, params, result }) => {
      const [failure] = failuresOf(result);
      if (failure) throw new Failure(`${contestant.name} failed on ${name}: ${causeOf(failure)}`);
      return { contestant, params, result: result.cpuMs / result.wire.calls };
    });
  });
}
