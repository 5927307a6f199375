// Keeps a fixed number of runs in flight in each contestant's worker, or a fixed rate of new ones.

import { randomInt } from "node:crypto";
import { Failure } from "../../core/failure.ts";
import type { Parity, Row } from "../../core/results.ts";
import { loadText } from "../../core/rows.ts";
import type { LoopName, WorkloadName } from "../../registry.ts";
import type { OwnWork } from "../contestants/workload-file.ts";
import type { Participant, Round } from "../experiment.ts";
import { byRow, participantsOf, problemsOf, runExperiment } from "../experiment.ts";
import type { Figures } from "../figures.ts";
import { causeOf, failuresIn, failuresOf, finished } from "../figures.ts";
import type { BackendSpec } from "../host/backends.ts";
import { instantModel } from "../model-source.ts";
import type { Measured, SuiteOptions } from "../options.ts";
import { assignmentOf, notifyPlanned, recordedRuns } from "../options.ts";
import type { Assignment, Driver, GatewayHandle, Timing } from "../processes.ts";
import { workerDriver } from "../processes.ts";
import type { LoadPlan } from "../worker/lanes.ts";

export type Size = Pick<LoadPlan, "concurrency" | "arrivalsPerSec" | "runs" | "staggerMs">;

/** Each loop gets one row under these. */
export interface Conditions extends Size {
  readonly profile: string;
  /** The row has these params as well as the profile and the concurrency. */
  readonly params?: Row["params"];
  /** It is for a workload that reads something from its run ids. */
  readonly idPrefix?: (usual: string) => string;
}

export type WarmUp = Size & Pick<LoadPlan, "idPrefix">;

export interface ClosedLoad {
  readonly backend: BackendSpec;
  readonly plan: LoadPlan;
  /** A recording of the runs names a user's work by this. */
  readonly workload?: string;
  /** Whether the gateway also looks for the causes of cache misses. */
  readonly surveys?: boolean;
}

export interface ClosedRound
  extends Pick<Round<never, never, never>, "title" | "index" | "guessMs" | "kind"> {
  readonly warmUps: readonly WarmUp[];
  readonly conditions: readonly Conditions[];
}

export interface ClosedPlan {
  readonly work: WorkloadName | OwnWork;
  /** What one run is called, such as "debate". */
  readonly unit: string;
  readonly loops: readonly LoopName[];
  /** The hand-written loop runs these before anything is measured. */
  readonly primer?: readonly WarmUp[];
  /** What answers the warm-ups. By default, the simulator. */
  readonly warmUpOn?: BackendSpec;
  readonly rounds: readonly ClosedRound[];
  readonly plannedCalls: number;
  /** Whether a trial in which no run finishes ends the plan, even where others have finished. */
  readonly needsEveryTrial: boolean;
  readonly pairs: readonly Parity[];
  /** Makes a row's figures from its rounds. */
  figures(timings: readonly Timing[]): Figures;
}

export function closedLoadDriver<C>(
  gateway: GatewayHandle,
  assign: (contestant: C) => Assignment,
): Driver<C, ClosedLoad, Timing> {
  return workerDriver(gateway, assign, async (worker, { backend, plan, workload, surveys }) => {
    await (surveys ? gateway.api.beginSurvey(backend) : gateway.api.beginRehearsed(backend));
    const timing = await worker.time(worker.api.drive(plan));
    if (backend.kind === "live" && backend.live.record) {
      await gateway.api.recordRuns(
        finished(timing).map(({ id, number }) => ({ id, number, workload })),
      );
    }
    const shadowed = backend.kind === "live" ? await gateway.api.shadowed() : undefined;
    return { ...timing, shadowed, surveyed: surveys ? await gateway.api.surveyed() : undefined };
  });
}

export async function runClosedLoad(
  gateway: GatewayHandle,
  options: SuiteOptions,
  plan: ClosedPlan,
): Promise<Measured> {
  const { work, unit, loops, warmUpOn = instantModel(options) } = plan;
  const { source, stream, cache, thinkMs } = options;
  const live = Boolean(source.live);
  const holdsRuns = Boolean(source.runs);
  // A provider's cache cannot be emptied. With the same ids, a loop would read the entries of
  // another loop, or of an earlier run.
  const unique = randomInt(1e5, 1e6);
  const prefixOf = (loop: LoopName): string => (live ? `${unique}l${loops.indexOf(loop) + 1}` : "");
  const warm = (warmUp: WarmUp): ClosedLoad => warmUpLoad(options, warmUp, warmUpOn);
  notifyPlanned(options, plan.plannedCalls);

  const completed = await runExperiment<Required<Participant>, ClosedLoad, Timing>({
    gateway,
    contestants: participantsOf(loops),
    driver: closedLoadDriver(gateway, ({ loop }) => assignmentOf(options, loop, work)),
    warmUp: options.warmUp,
    primer: plan.primer && {
      contestant: { name: "primer", loop: "handwritten" },
      loads: plan.primer.map(warm),
    },
    rounds: plan.rounds.map(({ warmUps, conditions, ...round }) => ({
      ...round,
      steps: ({ loop }) => [
        ...warmUps.map((warmUp) => ({ load: warm(warmUp) })),
        ...conditions.map((one, at) => ({
          load: {
            ...timedLoad(options, one, { round: round.index, prefix: prefixOf(loop), work }),
            // A survey would slow the gateway under load. Recorded counts hold only with one.
            surveys: holdsRuns || (at === 0 && typeof work !== "string"),
          },
          params: {
            ...one.params,
            profile: one.profile,
            ...(one.arrivalsPerSec
              ? { arrivalsPerSec: one.arrivalsPerSec }
              : { concurrency: one.concurrency }),
            ...(thinkMs && { thinkMs }),
            stream,
            ...(cache && { cache }),
          },
          label: one.idPrefix ? undefined : loadText(one),
        })),
      ],
    })),
    parity: {
      pairs: plan.pairs,
      onlyTranscripts: live,
      runsOf: (timing, loop) =>
        finished(timing).map((run) => ({ ...run, id: run.id.slice(prefixOf(loop).length) })),
    },
    // A provider that has answered nothing would fail the rest too, after all their retries.
    hopeless(trial, all): string | undefined {
      const [failure] = failuresOf(trial.result);
      const judged = plan.needsEveryTrial ? [trial] : all;
      if (!failure || judged.some(({ result }) => finished(result).length > 0)) return undefined;
      return `no ${unit} finished on ${trial.contestant.name}: ${causeOf(failure)}`;
    },
  });

  const { trials, parity, stopped } = completed;
  const timings = trials.map(({ result }) => result);
  const diskProblem = await gateway.api.recordRuns([]);
  const problem = problemsOf(
    completed,
    ...(stopped ? [stopped] : failuresIn(trials, unit)),
    diskProblem,
  );
  if (timings.flatMap(finished).length === 0) throw new Failure(String(problem));
  const byConditions = Map.groupBy(trials, ({ params }) => JSON.stringify(params));
  const rows = [...byConditions.values()].flatMap(byRow).map((rounds) => ({
    loop: rounds[0].contestant.name,
    params: rounds[0].params,
    ...plan.figures(rounds.map(({ result }) => result)),
  }));
  return { rows, parity, problem };
}

export function warmUpLoad(
  options: SuiteOptions,
  warmUp: WarmUp,
  backend: BackendSpec,
): ClosedLoad {
  const recorded = recordedRuns(options, backend);
  return { backend, plan: { ...warmUp, firstNumber: 0, stream: options.stream, recorded } };
}

/**
 * Simulated rounds repeat the same runs under other delays, so that token counts do not depend on
 * the number of rounds. A real provider would have those runs in its cache, so it gets new ones.
 */
function timedLoad(
  options: SuiteOptions,
  { profile, concurrency, arrivalsPerSec, runs, staggerMs, idPrefix = String }: Conditions,
  { round, prefix, work }: { round: number; prefix: string; work: ClosedPlan["work"] },
): ClosedLoad {
  const { source, seed, stream, thinkMs } = options;
  const backend = options.source.backendOf(options, profile, round);
  const serial = source.kind === "simulated" ? 0 : round;
  const plan = {
    idPrefix: idPrefix(`${prefix}s${seed}r${serial + 1}c${concurrency}`),
    firstNumber: serial * runs,
    concurrency,
    arrivalsPerSec,
    runs,
    staggerMs,
    thinkMs,
    stream,
    recorded: recordedRuns(options, backend),
    waitsForTools: profile === "recorded" && Boolean(source.conversations),
    weighs: options.judged && typeof work !== "string",
  };
  return { backend, plan, workload: typeof work === "string" ? undefined : work.name };
}
