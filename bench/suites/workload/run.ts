// A user's own work, from a file, from recorded traffic or from both, measured as the debate is.
import { basename } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Failure } from "../../failure.ts";
import type { Conditions, WorkloadFacts } from "../../gateway/process.ts";
import type { Recording } from "../../gateway/recording.ts";
import { inTime } from "../../guests/patience.ts";
import { runClosedLoad, warmUpPlan } from "../../runner/closed-load.ts";
import { contestantOf, INSTANT } from "../../runner/conditions.ts";
import { causeOf, failuresOf, finished } from "../../runner/metrics.ts";
import { BROKEN_PARITY } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway, withWorker } from "../../runner/processes.ts";
import type { OwnWork } from "../../runner/workload-file.ts";
import { notify } from "../../terminal.ts";
import { planLoad } from "../debate/plan.ts";
import type { Measured, SuiteOptions } from "../suite.ts";
import { figuresOf } from "./rows.ts";

const QUICK_TASKS = 10;
/** For a live run with no script to count on. */
const USUAL_CALLS = 4;

export function runWorkload(options: SuiteOptions): Promise<Measured> {
  return withGateway((gateway) => measure(gateway, options)).catch((error: unknown) => {
    const { workload: file } = options;
    if (file === undefined || !(error instanceof Failure)) throw error;
    const { message } = error;
    if (message.startsWith(BROKEN_PARITY)) {
      throw new Failure(
        `${message}\nA tool or the script in ${file} may not be deterministic. Keep the time, random numbers and state that outlives a run out of what they return.`,
      );
    }
    throw message.includes(file)
      ? error
      : new Failure(`with the workload file ${file}, ${message}`);
  });
}

async function measure(gateway: GatewayProcess, given: SuiteOptions): Promise<Measured> {
  const { workload: file, source, quick, countsOnly } = given;
  const facts = file === undefined ? undefined : await load(gateway, file);
  const recording =
    source.kind === "recorded" ? playable(source.recording, file, facts) : undefined;
  const traffic = recording?.runs.flatMap(({ task }) => task ?? []) ?? [];
  if (facts?.tasks === 0 && traffic.length === 0) {
    throw new InputError(`the workload file ${file} has no prompts. Add at least one.`);
  }
  if (source.kind === "simulated" && !facts?.scripted) {
    throw new InputError(
      `the workload file ${file} has no script for the simulator. Add one, or use --recording or --live.`,
    );
  }
  const name = basename(file ?? recording?.name ?? "");
  const workload = { name, file, traffic: traffic.length > 0 ? traffic : undefined };
  const options: SuiteOptions = recording
    ? { ...given, source: { kind: "recorded", model: source.model, recording } }
    : given;
  const warmUpOn: Conditions = recording ? { kind: "recorded", recording, instant: true } : INSTANT;
  const all = recording?.runs.length ?? facts?.tasks ?? 1;
  const tasks = quick && !countsOnly ? Math.min(all, QUICK_TASKS) : all;
  const calls =
    recording || facts?.scripted
      ? await pilot(gateway, options, workload, warmUpOn, tasks)
      : USUAL_CALLS;
  const plan = planLoad(options, { calls, tasks, params: { workload: name } });
  return runClosedLoad(gateway, options, {
    ...plan,
    workload,
    warmUpOn,
    unit: "run",
    figures: figuresOf,
  });
}

function load(gateway: GatewayProcess, file: string): Promise<WorkloadFacts> {
  const who = `the workload file ${file}`;
  return inTime(gateway.api.useWorkload(file), who, "loading it").catch((error: unknown) => {
    throw new InputError(
      errorText(error).replace(/^the gateway/, `${who} failed to load: its process`),
    );
  });
}

/** Of an agent's traffic, the runs that this workload has the tools for, numbered afresh. */
function playable(recording: Recording, file?: string, facts?: WorkloadFacts): Recording {
  if (!recording.runs.some(({ task }) => task)) return recording;
  if (facts && !facts.tools) {
    throw new InputError(
      `an agent's traffic cannot be played to the "prepare" of ${file}. Leave out --workload, or record with run --live --record.`,
    );
  }
  const lacking = new Set<string>();
  const runs = recording.runs.filter(({ task }) => {
    const unknown =
      task?.results.filter(({ name }) => facts?.tools?.includes(name) === false) ?? [];
    for (const { name } of unknown) lacking.add(name);
    return unknown.length === 0;
  });
  const why = `call tools that ${file} lacks: ${[...lacking].join(", ")}.`;
  if (runs.length === 0) throw new InputError(`all runs of ${recording.name} ${why} Add them.`);
  if (lacking.size > 0)
    notify(`Left out: ${recording.runs.length - runs.length} recorded runs that ${why}`);
  return { ...recording, runs: runs.map((run, number) => ({ ...run, number })) };
}

/** Plays each task once, so that a fault of the file is not laid on a loop. Gives the calls of a run. */
async function pilot(
  gateway: GatewayProcess,
  options: SuiteOptions,
  workload: OwnWork,
  on: Conditions,
  runs: number,
): Promise<number> {
  const plan = warmUpPlan(options, { idPrefix: "pilot", concurrency: 1, runs, staggerMs: 0 }, on);
  const contestant = contestantOf(options, "handwritten", workload);
  const trial = await withWorker(gateway, contestant, (runTrial) => runTrial(on, plan));
  const [failure] = failuresOf(trial);
  if (failure && finished(trial).length === 0) {
    throw new Failure(`no run finished: ${causeOf(failure)} Nothing was stored.`);
  }
  if (trial.wire.calls > 0) return trial.wire.calls / runs;
  throw new Failure('no call came with a key of its run. Start each key with "<job.id>/".');
}
