// The gateway and the workers, as the command's process sees them.

import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { Child } from "../core/child.ts";
import { startChild } from "../core/child.ts";
import { type CoreSplit, confine, confinesGateway, splitCores } from "../core/cores.ts";
import type { Party } from "../core/failure.ts";
import { workloadParty } from "../core/failure.ts";
import type { Watched } from "../core/hangs.ts";
import { inTime, unlessHung } from "../core/hangs.ts";
import { notify } from "../core/terminal.ts";
import type { Shadowed } from "../gateway/cache/shadow.ts";
import type { Surveyed } from "../gateway/diagnosis/survey.ts";
import type { TurnStart } from "../gateway/plays.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import type { Totals } from "../gateway/totals.ts";
import type { TimeParts } from "../gateway/turn-time.ts";
import type { LoopName } from "../registry.ts";
import type { Played } from "../traffic/play.ts";
import { contestantOf } from "./contestants/contestant.ts";
import type { GatewayHost, GatewayWindow } from "./host/gateway-host.ts";
import { Sealing } from "./sealing.ts";
import { sendWork } from "./send-work.ts";
import type { LoadResult, WindowListener } from "./worker/lanes.ts";
import type { Work, WorkerSetup } from "./worker/work.ts";
import type { WorkerApi } from "./worker/worker.ts";

export type GatewayHandle = Pick<Child<object>, "died"> & {
  readonly api: Omit<GatewayHost, "gateway">;
  readonly cores?: CoreSplit;
};

/** A timing holds what was timed for one loop under one load, and what the gateway counted. */
export interface Timing extends LoadResult {
  readonly wire: Totals;
  readonly gateway: GatewayWindow;
  /** Where the time went, summed over the turns of the conversations that did not fail. */
  readonly timeParts?: TimeParts;
  /** What the prompts were made of and why they missed the cache, where the trial looked at that. */
  readonly surveyed?: Surveyed;
  readonly shadowed?: Shadowed;
}

/** What one worker is to do. */
export interface Assignment extends Omit<WorkerSetup, "work" | "endpoint"> {
  /** The words for the process in an error. By default, "the <loop> worker". */
  readonly name?: string;
  readonly work: Work;
  /** The gateway supplies the rest. */
  readonly endpoint?: Pick<Endpoint, "model" | "api" | "body" | "breakpoints">;
  /** The functions that the work may call in the parent process. */
  readonly offered?: object;
}

const GATEWAY: Party = { name: "the gateway", culprit: "gateway" };
/** An agent is started again and again, and one word of its ignoring SIGTERM is enough. */
const stubborn = new Set<string | undefined>();

/** Starts the gateway's process for the length of `use`, and always stops it. */
export async function withGateway<T>(use: (gateway: GatewayHandle) => Promise<T>): Promise<T> {
  const cores = confinesGateway() ? splitCores() : undefined;
  const child = startChild<GatewayHandle["api"]>(
    GATEWAY,
    new URL("./host/gateway-process.ts", import.meta.url),
  );
  try {
    const placed = child.api.baseUrl().then(() => cores && confine(child.pid, cores.gateway));
    placed.catch(() => {}); // The next call reports a gateway that died.
    return await use({ ...child, cores });
  } finally {
    await child.stop();
  }
}

/** Makes a driver that gives each contestant a worker. */
export function workerDriver<C, Load, Result>(
  gateway: GatewayHandle | undefined,
  assign: (contestant: C) => Assignment,
  run: (worker: Worker, load: Load, contestant: C) => Promise<Result>,
): Driver<C, Load, Result> {
  return (contestant) => {
    const worker = new Worker(gateway, assign(contestant));
    return {
      setUp: () => worker.setUp(),
      run: (load) => run(worker, load, contestant),
      stop: () => worker.stop(),
    };
  };
}

/** The process starts at once. Whoever makes it must stop it. */
export class Worker {
  readonly api: Child<WorkerApi>["api"];
  /** The time from the start of the process to the end of its set-up. */
  readyMs = 0;
  /** An agent has one from its set-up on. */
  sealing: Sealing | undefined;
  readonly #child: Child<WorkerApi>;
  readonly #gateway: GatewayHandle | undefined;
  readonly #setup: Omit<Assignment, "work"> & Pick<WorkerSetup, "work">;
  readonly #suspects: Watched["suspects"] | undefined;
  #window: Promise<GatewayWindow> | undefined;

  /** Makes the gateway measure itself while a window is open. */
  readonly listener: WindowListener = {
    windowOpened: () => void this.#gateway?.api.openWindow().catch(() => {}),
    windowClosed: () => {
      this.#window = this.#gateway?.api.closeWindow();
      this.#window?.catch(() => {}); // It is awaited after the trial.
    },
  };

  constructor(gateway: GatewayHandle | undefined, { work, offered, ...assignment }: Assignment) {
    const { loop, name = `the ${loop} worker` } = assignment;
    const sending = sendWork(work);
    this.#gateway = gateway;
    this.#setup = { ...assignment, work: sending.sent };
    this.#suspects = assignment.agent ? undefined : suspectsOf(loop, work); // A player keeps its own time.
    this.#child = startChild(
      { name, culprit: "loop", contestant: loop },
      new URL("./worker/worker.ts", import.meta.url),
      {
        ...this.listener,
        ...sending.offered,
        beginTurn: (turn: TurnStart) => gateway?.api.beginTurn(turn),
        endTurn: (play: string, endMs: number) => gateway?.api.endTurn(play, endMs),
        ...offered,
      },
    );
    this.api = this.#child.api;
  }

  async setUp(): Promise<void> {
    const baseUrl = (await this.#gateway?.api.baseUrl()) ?? "";
    const endpoint = { model: SIMULATED_MODEL, ...this.#setup.endpoint, baseUrl };
    const { agent } = this.#setup;
    if (agent && this.#gateway) this.sealing = await Sealing.open(this.#gateway.api, agent);
    const ready = this.api.setUp({ ...this.#setup, endpoint, agent: this.sealing?.agent });
    this.readyMs = await (this.#suspects
      ? inTime(ready, this.#suspects.worker, "setting it up")
      : this.watch(ready));
    // An agent may need several cores, and those that its player starts would inherit the limit.
    const cores = this.#gateway?.cores;
    if (cores && !this.#setup.agent) confine(this.#child.pid, cores.measured);
  }

  /** Runs jobs all at once. With `mayIdle`, a job keeps a time limit of its own, and only a blocked process hangs. */
  play<Result, J extends { readonly id: string } = { readonly id: string }>(
    jobs: readonly J[],
    { mayIdle = false } = {},
  ): Promise<Result[]> {
    return this.watch(this.api.play(jobs) as Promise<Result[]>, { mayIdle });
  }

  /** Waits for work that opens and closes a window, and adds what the gateway counted. */
  async time<Result extends Pick<LoadResult, "samples" | "meanInFlight" | "started">>(
    work: Promise<Result>,
  ): Promise<Result & Pick<Timing, "wire" | "gateway" | "timeParts">> {
    const result = await this.watch(work);
    const { api } = this.#gateway as GatewayHandle;
    const ids = result.samples.map(({ id }) => id);
    const { started = ids.length } = result;
    const isOurs = !this.#suspects && !this.#setup.agent;
    const wire = await (isOurs ? api.totals(ids) : api.totalsWithUnkeyed(ids, started));
    const played = result.samples.flatMap(({ id: play, outcome }) => {
      const { turnsAt, turnsMs = [] }: Played = outcome;
      return turnsAt ? { play, turnsAt, turnsMs } : [];
    });
    const timeParts = played.length > 0 ? await api.timeParts(played) : undefined;
    const window = await (this.#window as Promise<GatewayWindow>);
    // With one run at a time, the window holds just the timed calls. The gateway hears of its
    // opening a moment late, and in a short window a call that it missed would show.
    const isAlone = result.meanInFlight <= 1 && started <= ids.length + 1;
    return {
      ...result,
      wire,
      timeParts,
      gateway: isAlone ? { ...window, calls: wire.calls } : window,
    };
  }

  /** Rejects if the gateway dies, or if code that is not ours hangs. */
  watch<T>(work: Promise<T>, { mayIdle = false } = {}): Promise<T> {
    const [gateway, suspects] = [this.#gateway, this.#suspects];
    if (!gateway) return work;
    const alive = Promise.race([work, gateway.died]);
    if (!suspects) return this.sealing?.unlessBreached(alive) ?? alive;
    const inFlight = (): Promise<string[]> =>
      this.api.inFlight().then((ids) => (mayIdle ? [] : ids));
    return unlessHung(alive, { suspects, inFlight, calling: () => gateway.api.calling() });
  }

  /** Rejects if an agent's seal has refused something that no other call has told of. */
  async stop(): Promise<void> {
    const { agent, loop } = this.#setup;
    const notice = agent && (await this.api.stopAgent().catch(() => undefined));
    if (notice && !stubborn.has(loop)) notify(`loop-bench: ${notice}`);
    if (notice) stubborn.add(loop);
    await this.#child.stop();
    await this.sealing?.close();
  }
}

/** It is undefined where all the code is ours, which is not watched. */
function suspectsOf(loop: LoopName | undefined, work: Work): Watched["suspects"] | undefined {
  const path = typeof work === "object" && "file" in work ? work.file : undefined;
  const file = path === undefined ? undefined : workloadParty(path);
  const contestant = loop && contestantOf(loop);
  const worker = contestant && contestant.kind !== "builtIn" ? contestant.party : file;
  return worker && { worker, gateway: file ?? GATEWAY };
}

/** Starts a fresh process for a contestant. The experiment always stops it again. */
export type Driver<C, Load, Result> = (contestant: C) => Session<Load, Result>;

export interface Session<Load, Result> {
  setUp(): Promise<unknown>;
  run(load: Load): Promise<Result>;
  stop(): Promise<unknown>;
}
