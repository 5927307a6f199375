// The process that is measured. It holds one loop and its work, and loads nothing that they do not need.

import { flushCompileCache } from "node:module";
import type { Ability } from "../../../shared/agent/abilities.ts";
import type { Job } from "../../../shared/workloads/workload.ts";
import { serveParent } from "../../core/child.ts";
import type { Resources } from "../../core/resources.ts";
import { measureResources, survivingBytes } from "../../core/resources.ts";
import type { LoopName } from "../../registry.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import type { LoadPlan, LoadResult, WindowListener } from "./lanes.ts";
import { driveLoad } from "./lanes.ts";
import type { Player, PlayerParent } from "./player.ts";
import type { Repeated, RepeatLoad } from "./repeat.ts";
import { checkAnswer, repeat } from "./repeat.ts";
import type { Playing, Served } from "./serve.ts";
import type { OfferedWork, RunJob, WorkerSetup } from "./work.ts";
import { prepareWork } from "./work.ts";

let runJob: RunJob;
let closeWindow: () => Resources;
let service: Served;
let player: Player | undefined;
const inFlight = new Set<string>();

function tracked<Result>(job: { readonly id: string }): Promise<Result> {
  const run = job.id.split("/", 1)[0] as string;
  inFlight.add(run);
  return runJob(job).finally(() => inFlight.delete(run)) as Promise<Result>;
}

const listener: WindowListener = {
  windowOpened: () => void parent.windowOpened.asEvent(),
  windowClosed: () => void parent.windowClosed.asEvent(),
};

function liveHeapMb(): number {
  return survivingBytes() / 1e6;
}

/** Collects once the window has closed, while any fillers are still in flight. */
async function withLiveHeap<Result extends Resources>(
  drive: (listener: WindowListener) => Promise<Result>,
): Promise<Result> {
  let live: number | undefined;
  const result = await drive({
    ...listener,
    windowClosed(): void {
      listener.windowClosed();
      live = liveHeapMb();
    },
  });
  return { ...result, liveHeapMb: live };
}

async function startAgent(agent: AgentSetup): Promise<RunJob> {
  const starting = new (await import("./player.ts")).Player(agent, parent);
  player = starting;
  await starting.start();
  return (job) => starting.play(job as Job);
}

/** Bytes are counted only with one run at a time, since each collection leaves a record in memory. */
async function ownMeter({ concurrency, arrivalsPerSec }: LoadPlan): Promise<() => () => Resources> {
  if (concurrency > 1 || arrivalsPerSec) return measureResources;
  const { countAllocation } = await import("../../core/allocation.ts");
  return () => {
    const [allocated, close] = [countAllocation(), measureResources()];
    return () => ({ ...close(), allocatedBytes: allocated() });
  };
}

const api = {
  async abilities(loop: LoopName, baseUrl?: string): Promise<readonly Ability[] | undefined> {
    return (await (await import("../../registry.ts")).loadModule(loop, baseUrl)).abilities;
  },

  /** Gives the time from the start of the process until it was ready. */
  async setUp(setup: WorkerSetup): Promise<number> {
    runJob = await (setup.agent ? startAgent(setup.agent) : prepareWork(setup, parent));
    if (setup.firstJob) checkAnswer(await tracked(setup.firstJob));
    const readyMs = performance.now();
    flushCompileCache();
    return readyMs;
  },

  inFlight: (): string[] => [...inFlight],

  /** Runs the jobs all at once, and times nothing. */
  play: (jobs: readonly { id: string }[]): Promise<unknown[]> => Promise.all(jobs.map(tracked)),

  async drive(plan: LoadPlan): Promise<LoadResult> {
    const { program } = player ?? {};
    const measure = program ? () => program.measure() : await ownMeter(plan);
    const drive = (told: WindowListener): Promise<LoadResult> =>
      driveLoad(tracked, plan, told, measure);
    const weigh = async (): Promise<number> =>
      plan.weighs ? (program?.heldBytes() ?? survivingBytes()) : Number.NaN;
    const before = await weigh();
    // A collection would slow the trial after a lone run, which has no ramp-up.
    const result = await (player || plan.concurrency === 1 ? drive(listener) : withLiveHeap(drive));
    return { ...result, heldBytes: (await weigh()) - before };
  },

  stopAgent: async (): Promise<string | undefined> => player?.stop(),

  repeat: (load: RepeatLoad): Promise<Repeated> =>
    load.collects
      ? withLiveHeap((told) => repeat(tracked, load, told))
      : repeat(tracked, load, listener),

  /** Offers the work over HTTP, and gives the URL. */
  async serve(isDebate: boolean): Promise<string> {
    service = await (await import("./serve.ts")).serve(tracked, isDebate);
    flushCompileCache();
    return service.url;
  },

  playAs: (playing: Playing): void => service.playAs(playing),

  drained: (): Promise<void> => service.drained(),

  openWindow(): void {
    closeWindow = measureResources();
  },

  closeWindow: (): Resources => ({ ...closeWindow(), liveHeapMb: liveHeapMb() }),
};

export type WorkerApi = typeof api;

const parent = serveParent<WindowListener & OfferedWork & PlayerParent>(api);
