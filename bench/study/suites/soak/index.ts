import { counted, figure } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import { where } from "../../../core/rows.ts";
import { sum } from "../../../core/statistics.ts";
import { namesToHide } from "../../../registry.ts";
import {
  byRow,
  type Participant,
  participantsOf,
  problemsOf,
  runExperiment,
} from "../../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import {
  type Assignment,
  type Worker,
  withGateway,
  workerDriver,
} from "../../../runner/processes.ts";
import { bothForms, type Suite, simulatedOnly } from "../../../suites/suite.ts";
import type { FaultCounts } from "../faults/provider.ts";
import { faultCountsIn, faultyBackend } from "../faults/provider.ts";
import { STOP_METRICS, soakSection, totalsTable } from "./view.ts";
import type { Ending, RunCounts, SoakJob } from "./work.ts";
import "./metrics.ts";

export const soakSuite: Suite = {
  name: "soak",
  speaksResponses: true,
  question:
    "Over many debates under faults, does each end with a named reason, and does the heap stay flat?",
  check: simulatedOnly("soak"),
  needs: bothForms,
  run: runSoak,
  summary: ({ rows }) => [totalsTable(rows)],
  section: soakSection,
};

const FULL = { checkpoints: 20, count: 500 };
const QUICK = { checkpoints: 8, count: 50 };
const CONCURRENCY = 20;
const FAULT_SHARE = 0.05;
/** Longer than all of LangChain's retries of one call, which take two minutes at most. */
const TIMEOUT_MS = 180_000;

function runSoak(options: SuiteOptions): Promise<Measured> {
  const { loops = ["handwritten"], seed, stream, source, motions, corpus } = options;
  const { checkpoints, count } = options.quick ? QUICK : FULL;
  const assign = ({ loop }: Participant): Assignment => ({
    loop,
    work: new URL("./work.ts", import.meta.url),
    endpoint: { model: source.model, api: options.api },
    settings: { motions, corpus, hiddenNames: namesToHide(source.model), lanes: CONCURRENCY },
  });
  return withGateway(async (gateway) => {
    async function soak(worker: Worker, job: SoakJob): Promise<Stretch> {
      // The gateway forgets the debates before, or its ledger would hold every prompt of the soak.
      await gateway.api.begin(faultyBackend({ seed, share: FAULT_SHARE }));
      const [stretch] = await worker.play<Stretch, SoakJob>([job], { mayIdle: true });
      return { ...(stretch as Stretch), ...(await faultCountsIn(gateway)) };
    }

    const params = { profile: "instant", concurrency: CONCURRENCY, faultShare: FAULT_SHARE };
    const completed = await runExperiment<Participant, SoakJob, Stretch>({
      contestants: participantsOf(loops),
      driver: workerDriver(gateway, assign, soak),
      keepsProcesses: true,
      rounds: Array.from({ length: checkpoints }, (_, index) => ({
        title: `soak, from debate ${figure(index * count + 1)}`,
        index,
        guessMs: count * 20,
        // After a debate that never ended the soak has failed, and each further one costs minutes.
        steps: (_, trials) =>
          trials.some(({ result }) => result.endings.neverEnded)
            ? []
            : [
                {
                  load: {
                    id: `s${seed}`,
                    first: index * count,
                    count,
                    allStreamed: stream,
                    timeoutMs: TIMEOUT_MS,
                  },
                  params,
                },
              ],
      })),
    });
    const rows = byRow(completed.trials).flatMap((own) =>
      rowsOf(
        own[0].contestant.name,
        params,
        own.map(({ result }) => result),
      ),
    );
    return { rows, parity: [], problem: problemsOf(completed, problemIn(rows)) };
  });
}

// What a soak stores for one loop: a row of totals, and a row for each checkpoint and each fault.

/** A stretch is what the worker and the gateway saw between two checkpoints. */
export interface Stretch extends RunCounts, FaultCounts {
  readonly heapBytes: number;
}

export function rowsOf(
  loop: string,
  conditions: Row["params"],
  stretches: readonly Stretch[],
): Row[] {
  const total = (count: (stretch: Stretch) => number | undefined): number =>
    sum(stretches.map((stretch) => count(stretch) ?? 0));
  let debates = 0;
  const checkpoints = stretches.map(({ endings, heapBytes }) => {
    debates += sum(Object.values(endings));
    return { debates, heapBytes };
  });
  const growth = growthOf(checkpoints);
  const ended = Object.entries({ ...STOP_METRICS, thrown: "thrown", neverEnded: "neverEnded" }).map(
    ([ending, metric]) => [metric, total(({ endings }) => endings[ending as Ending])],
  );
  const injected = stretches.flatMap((stretch) => Object.entries(stretch.injected));
  const note = stretches.find(({ firstThrown }) => firstThrown)?.firstThrown;

  const totals: Row = {
    loop,
    params: { part: "totals", ...conditions, warmUpShare: WARM_UP_SHARE },
    metrics: {
      debates,
      streamedDebates: total(({ streamed }) => streamed),
      ...Object.fromEntries(ended),
      requests: total(({ requests }) => requests),
      faultsInjected: sum(injected.map(([, count]) => count)),
      heapGrowthMb: growth && growth.bytes / 1e6,
      heapGrowthBytesPerDebate: growth?.bytesPerDebate ?? null,
      maxHeapGrowthMb: MAX_GROWTH_BYTES / 1e6,
    },
    ...(note && { note }),
  };
  const heapRows = checkpoints.map(({ debates, heapBytes }) => ({
    loop,
    params: { part: "checkpoint", debates },
    metrics: { heapMb: heapBytes / 1e6 },
  }));
  const faultRows = [...Map.groupBy(injected, ([fault]) => fault)].map(([fault, own]) => ({
    loop,
    params: { part: "fault", fault },
    metrics: { faultsInjected: sum(own.map(([, count]) => count)) },
  }));
  return [totals, ...heapRows, ...faultRows];
}

export function problemIn(rows: readonly Row[]): string | undefined {
  const problems = where(rows, { part: "totals" }).flatMap(({ loop, metrics, note }) => {
    const { debates, heapGrowthMb, maxHeapGrowthMb } = metrics;
    const unnamed =
      (debates ?? 0) - sum(Object.values(STOP_METRICS).map((name) => metrics[name] ?? 0));
    return [
      unnamed > 0 &&
        `${counted(unnamed, "debate")} on ${loop} had no named outcome${note ? ` (${note})` : ""}.`,
      !metrics.stopAnswer && `No debate on ${loop} reached its verdict.`,
      (heapGrowthMb ?? 0) > (maxHeapGrowthMb ?? 0) &&
        `The heap of ${loop} grew by ${figure(heapGrowthMb, 2)} MB after the warm-up, and the bound is ${figure(maxHeapGrowthMb, 2)} MB.`,
    ];
  });
  return problems.filter(Boolean).join(" ") || undefined;
}

export interface Checkpoint {
  /** The number of debates that have ended. */
  readonly debates: number;
  readonly heapBytes: number;
}

export interface Growth {
  readonly bytesPerDebate: number;
  /** The fitted line's rise from the first checkpoint after the warm-up to the last. */
  readonly bytes: number;
}

/** The share of the debates in which code is compiled and bounded caches fill. */
const WARM_UP_SHARE = 0.25;
/** A flat heap grows by no more than this after the warm-up. Late compilation needs some room. */
const MAX_GROWTH_BYTES = 2e6;

/** Fits a line to the checkpoints after the warm-up, by least squares. Gives null when there are too few. */
export function growthOf(checkpoints: readonly Checkpoint[]): Growth | null {
  const last = checkpoints.at(-1)?.debates ?? 0;
  const warm = checkpoints.filter(({ debates }) => debates >= last * WARM_UP_SHARE);
  const [first] = warm;
  if (!first || warm.length < 3) return null;
  const middle = sum(warm.map(({ debates }) => debates)) / warm.length;
  const bytesPerDebate =
    sum(warm.map(({ debates, heapBytes }) => (debates - middle) * heapBytes)) /
    sum(warm.map(({ debates }) => (debates - middle) ** 2));
  return { bytesPerDebate, bytes: bytesPerDebate * (last - first.debates) };
}
