// The debate, coding and a recording, each on a model that answers at once.
import { join } from "node:path";
import { ROOT } from "../../bench/core/paths.ts";
import { CODING } from "../../bench/runner/contestants/workload-file.ts";
import type { BackendSpec } from "../../bench/runner/host/backends.ts";
import { withOwnWork } from "../../bench/runner/load/own-work.ts";
import { recordedSource, SIMULATED } from "../../bench/runner/model-source.ts";
import type { SuiteOptions } from "../../bench/runner/options.ts";
import type { Work } from "../../bench/runner/worker/work.ts";
import { readRecording } from "../../bench/traffic/recording.ts";
import type { Flags } from "./flags.ts";

export interface Workload {
  readonly name: string;
  readonly options: SuiteOptions;
  readonly work: Work;
  readonly backend: BackendSpec;
  readonly runs: number;
}

export const SIMULATION: SuiteOptions = { source: SIMULATED, stream: false, quick: false, seed: 1 };

export async function workloadsOf({ quick, recording }: Flags): Promise<Workload[]> {
  const runs = quick ? 2 : 50;
  const backend = SIMULATED.backendOf(SIMULATION, "instant", 0);
  return [
    { name: "debate", options: SIMULATION, work: "debate", backend, runs },
    // A coding run is far longer than the others.
    await workloadOf({ ...SIMULATION, workload: CODING, sample: Math.ceil(runs / 5) }),
    await recordedWorkload(runs, recording),
  ];
}

export function recordedWorkload(
  sample?: number,
  path = join(ROOT, "examples/bookshop.jsonl"),
): Promise<Workload> {
  const source = recordedSource(readRecording(path));
  return workloadOf({ ...SIMULATION, source, sample });
}

function workloadOf(options: SuiteOptions): Promise<Workload> {
  const backend = options.source.backendOf(options, "instant", 0);
  return withOwnWork(options, async (_gateway, { workload: work, tasks: runs }) => {
    return { name: work.name, options, work, backend, runs };
  });
}
