// Gets a user's own work ready for a suite: a workload file, a recording, or both.

import { basename } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { statInput } from "../../../shared/text/files.ts";
import { Failure, workloadParty } from "../../core/failure.ts";
import { inTime } from "../../core/hangs.ts";
import { figure } from "../../core/numbers.ts";
import { whereTyped } from "../../core/paths.ts";
import type { Results } from "../../core/results.ts";
import { notify } from "../../core/terminal.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { select } from "../../traffic/selection.ts";
import { CODING, type OwnWork } from "../contestants/workload-file.ts";
import { participantsOf, runExperiment } from "../experiment.ts";
import { causeOf, failuresOf, finished } from "../figures.ts";
import type { BackendSpec, WorkloadFacts } from "../host/backends.ts";
import { instantModel } from "../model-source.ts";
import type { SuiteOptions } from "../options.ts";
import { assignmentOf } from "../options.ts";
import type { GatewayHandle, Timing } from "../processes.ts";
import { withGateway } from "../processes.ts";
import { closedLoadDriver, warmUpLoad } from "./closed-load.ts";
import { withTimeFor } from "./slow-model.ts";

export interface ReadyWork {
  readonly workload: OwnWork;
  /** How many different runs there are. */
  readonly tasks: number;
  /** The mean calls of a run. */
  readonly calls: number;
  /** The mean output of a call, where a pilot run has counted it. */
  readonly outputTokens?: number;
  /** The mean time that a run waits for the model at the recorded pace, where that is known. */
  readonly pacedMs?: number;
  /** The mean turns of a conversation. */
  readonly turns?: number;
  readonly warmUpOn: BackendSpec;
  /** What the results say of the work that was played. */
  readonly played: Pick<Results, "recording" | "sample">;
}

const QUICK_TASKS = 10;
/** A live run with no script is assumed to make this many calls. */
const USUAL_CALLS = 4;

/** Throws an `InputError` where the flags name no work that the suite could run. */
export function checkOwnWork({ workload, source }: SuiteOptions): void {
  const recording = source.conversations ?? source.runs;
  if (recording && holdsDebates(recording)) {
    throw new InputError(
      `the recording ${recording.name} holds debates. Play it with --suite debate, and no --workload.`,
    );
  }
  if (workload === CODING) return;
  if (workload !== undefined) statInput(whereTyped(workload), "workload file");
  else if (recording?.holds !== "conversations") {
    const recorded = recording?.runs[0]?.workload;
    const what = recorded
      ? `a workload file, such as the ${recorded} that was recorded. Name it with --workload`
      : "a workload file or a recording. Name one with --workload or --recording";
    throw new InputError(`this suite needs ${what}, or as a budget's "workload".`);
  }
}

/** Starts the gateway for the length of `use`. Whatever fails, the error names the workload file. */
export function withOwnWork<T>(
  options: SuiteOptions,
  use: (gateway: GatewayHandle, work: ReadyWork) => Promise<T>,
): Promise<T> {
  const { workload: file } = options;
  const done = withGateway(async (gateway) => {
    const work = await readyWork(gateway, options);
    return use(gateway, { ...work, workload: withTimeFor(options.profile, work.workload) });
  });
  return done.catch((error: unknown) => {
    if (file === undefined || !(error instanceof Failure)) throw error;
    const { message } = error;
    if (error.culprit === "parity") {
      throw new Failure(
        `${message}\nA tool or the script in ${file} may not be deterministic. Keep the time, random numbers and state that outlives a run out of what they return.`,
        error,
      );
    }
    if (error.culprit === "workload") throw error;
    throw new Failure(`with the workload file ${file}, ${message}`, error);
  });
}

async function readyWork(gateway: GatewayHandle, options: SuiteOptions): Promise<ReadyWork> {
  const { workload: file, source, quick, judged, seed } = options;
  const facts = file === undefined ? undefined : await load(gateway, file);
  const recording = source.conversations ?? source.runs;
  const name = basename(file ?? recording?.name ?? "");
  const named: OwnWork = file === CODING ? { name, builtIn: file } : { name, file };
  const warmUpOn = recording
    ? options.source.backendOf(options, "instant", 0)
    : instantModel(options);
  const most = options.sample ?? (quick && !judged ? QUICK_TASKS : Number.POSITIVE_INFINITY);

  if (recording?.holds === "conversations") {
    if (facts && !facts.tools) {
      throw new InputError(
        `conversations cannot be played to the "prepare" of ${file}. Leave out --workload, or record with run --live --record.`,
      );
    }
    const own = facts?.tools && { file: file as string, names: facts.tools };
    const {
      conversations,
      recording: about,
      ...selected
    } = select(recording, { most, seed, ownTools: own });
    const workload = { ...named, conversations };
    await gateway.api.begin(warmUpOn); // An agent may send outside requests as it starts.
    const tasks = about.played;
    if (file) await pilot(gateway, options, workload, warmUpOn, tasks);
    return { ...selected, workload, tasks, warmUpOn, played: { recording: about } };
  }

  if (facts?.tasks === 0) {
    throw new InputError(`the workload file ${file} has no prompts. Add at least one.`);
  }
  if (source.kind === "simulated" && !facts?.scripted) {
    throw new InputError(
      `the workload file ${file} has no script for the simulator. Add one, or use --recording or --live.`,
    );
  }
  const all = recording?.runs.length ?? facts?.tasks ?? 1;
  const tasks = Math.min(all, most);
  if (tasks < all) notify(`A quick run is planned for ${tasks} of the ${figure(all)} tasks.`);
  const size =
    recording || facts?.scripted
      ? await pilot(gateway, options, named, warmUpOn, tasks)
      : { calls: USUAL_CALLS };
  const played = tasks < all ? { sample: { played: tasks, of: all } } : {};
  return { workload: named, tasks, ...size, warmUpOn, played };
}

function load(gateway: GatewayHandle, file: string): Promise<WorkloadFacts> {
  const party = workloadParty(file);
  return inTime(gateway.api.useWorkload(file), party, "loading it").catch((error: Failure) => {
    const named = error.culprit === "workload";
    throw new InputError(named ? error.message : `${party.name} failed to load: ${error.message}`);
  });
}

/** Plays each task once, so that a fault of the file is not laid on a loop. Gives the size of a run. */
async function pilot(
  gateway: GatewayHandle,
  options: SuiteOptions,
  workload: OwnWork,
  on: BackendSpec,
  runs: number,
): Promise<Pick<ReadyWork, "calls" | "outputTokens">> {
  const load = warmUpLoad(options, { idPrefix: "pilot", concurrency: 1, runs, staggerMs: 0 }, on);
  const { trials } = await runExperiment({
    contestants: participantsOf(["handwritten"]),
    driver: closedLoadDriver(gateway, () => assignmentOf(options, "handwritten", workload)),
    rounds: [{ index: 0, steps: () => [{ load, params: {} }] }],
  });
  const trial = trials[0]?.result as Timing;
  const [failure] = failuresOf(trial);
  if (failure && finished(trial).length === 0) {
    throw new Failure(`no run finished: ${causeOf(failure)}`);
  }
  const { calls, usage } = trial.wire;
  if (calls > 0) return { calls: calls / runs, outputTokens: (usage.output ?? 0) / calls };
  throw new Failure('no call came with a key of its run. Start each key with "<job.id>/".');
}
