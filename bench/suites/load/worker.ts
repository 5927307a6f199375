// The process that is measured: the service on one loop, and nothing else.
import { flushCompileCache } from "node:module";
import { prepareDebates } from "../../../shared/debate/debate.ts";
import { cycle } from "../../../shared/random.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { loadCorpus } from "../../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../../shared/tools/search.ts";
import { serveParent } from "../../core/child.ts";
import { loadLoop } from "../../registry.ts";
import {
  type OfferedWork,
  prepareWork,
  type SentWork,
  type WorkerSetup,
} from "../../runner/work.ts";
import { DebateService, type ServiceSettings } from "../../service/service.ts";
import type { RecordedRun } from "../../traffic/recording.ts";

export interface ServiceWindow {
  readonly cpuMs: number;
  readonly peakRssMb: number;
  /** The share of the time in which the event loop was not waiting. */
  readonly busyShare: number;
}

const RSS_SAMPLE_MS = 100;

let service: DebateService;
let readWindow: () => ServiceWindow;
let recordedRuns: readonly RecordedRun[] | undefined;

async function debates({
  loop,
  endpoint,
  settings,
}: WorkerSetup<unknown>): Promise<ServiceSettings["debate"]> {
  return prepareDebates((await loadLoop(loop))(endpoint), {
    tools: [evidenceSearch(loadCorpus(settings.corpus))],
    hiddenNames: settings.hiddenNames,
  });
}

/** Other work answers on the debate's route, and a request's casting is the job's number. */
async function otherWork(setup: WorkerSetup<SentWork>): Promise<ServiceSettings["debate"]> {
  const runOne = await prepareWork(setup, parent);
  return async ({ id, casting: number, stream, signal, onEvent }) => {
    const recorded = recordedRuns && cycle(recordedRuns, number);
    // The ledger knows a run by what precedes the slash, and the recording by what follows the @.
    const job = recorded
      ? { id: `${id}/@${recorded.id}`, number: recorded.number }
      : { id, number };
    try {
      const { stop, error, transcript } = await runOne({ ...job, stream, signal, onEvent });
      return { stop, error, turns: transcript };
    } catch (error) {
      return { stop: "error", error: errorText(error), turns: null };
    }
  };
}

const api = {
  /** Gives the service's URL. */
  async start(setup: WorkerSetup<SentWork | undefined>): Promise<string> {
    const { workload } = setup;
    const debate = await (workload ? otherWork({ ...setup, workload }) : debates(setup));
    service = await DebateService.start({ port: 0, maxLoad: Number.POSITIVE_INFINITY, debate });
    flushCompileCache();
    return service.url;
  },

  playRuns(runs: readonly RecordedRun[] | undefined): void {
    recordedRuns = runs;
  },

  openWindow(): void {
    const cpuBefore = process.cpuUsage();
    const busyBefore = performance.eventLoopUtilization();
    let peakRss = 0;
    const sample = (): void => {
      peakRss = Math.max(peakRss, process.memoryUsage.rss());
    };
    const sampler = setInterval(sample, RSS_SAMPLE_MS);
    readWindow = () => {
      clearInterval(sampler);
      sample();
      const { user, system } = process.cpuUsage(cpuBefore);
      const busyShare = performance.eventLoopUtilization(busyBefore).utilization;
      return { cpuMs: (user + system) / 1000, peakRssMb: peakRss / 1e6, busyShare };
    };
  },

  closeWindow: (): ServiceWindow => readWindow(),

  /** Waits until the fillers have been aborted. */
  drained: (): Promise<void> => service.drained(),
};

export type ServiceApi = typeof api;
const parent = serveParent<OfferedWork>(api);
