import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { explainingFailure } from "../../../shared/text/files.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Failure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import type { Parity } from "../../core/results.ts";
import { notify } from "../../core/terminal.ts";
import { isBuiltIn, type LoopName } from "../../registry.ts";
import { failuresOf, problemOf } from "../../runner/metrics.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { endpointOf } from "../../runner/options.ts";
import { checkParity, parityPairs } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway, withOwnWorker } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import { watched } from "../watched.ts";
import { type Cell, loopsOf, MAIN_STEPS, mainCells, planRounds, type Visit } from "./plan.ts";
import { sharesByPackage } from "./profile.ts";
import { cellKey, type Measurement, rowsOf } from "./rows.ts";
import type { Batch, OverheadWorkerApi } from "./worker.ts";

type Worker = Omit<OverheadWorkerApi, "start">;

const WORKER_FILE = new URL("./worker.ts", import.meta.url);

export function runOverhead(
  options: SuiteOptions,
  rounds: readonly Visit[][] = planRounds(options),
): Promise<Measured> {
  return withGateway((gateway) => new OverheadRun(gateway, options).measure(rounds));
}

class OverheadRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #loops: readonly LoopName[];
  readonly #parity: Parity[];
  /** The guests that broke, and how. The other loops go on. */
  readonly #dropped = new Map<string, string>();

  constructor(gateway: GatewayProcess, options: SuiteOptions) {
    this.#gateway = gateway;
    this.#options = options;
    this.#loops = loopsOf(options);
    // The floor reads no replies, so it has no transcript to compare.
    this.#parity = parityPairs(this.#loops.filter((loop) => loop !== "floor"));
  }

  async measure(rounds: readonly Visit[][]): Promise<Measured> {
    const { profilesDir, quick } = this.#options;
    const kinds = [
      "prime",
      ...rounds.flat().map(({ name, cells }) => `${name} ${cells.length}`),
      ...(profilesDir ? this.#loops.map(() => "profile") : []),
    ];
    const progress = new Progress(kinds.map((kind) => ({ kind, guessMs: quick ? 5_000 : 9_000 })));

    progress.begin("overhead: warming the gateway and the compile cache");
    await this.#prime((rounds[0] ?? []).filter(({ name, loop }) => name === loop));
    const measurements: Measurement[] = [];
    for (const [index, visits] of rounds.entries()) {
      const inRound: Measurement[] = [];
      for (const visit of visits) {
        progress.begin(`overhead: round ${index + 1} of ${rounds.length}, ${visit.name}`);
        inRound.push(...((await this.#visit(visit)) ?? []));
      }
      const contestants = inRound.filter(({ name, loop }) => name === loop); // Not the A/A control.
      const groups = Map.groupBy(contestants, ({ cell }) => cellKey("", cell));
      await checkParity(this.#gateway, this.#parity, groups.values());
      measurements.push(...inRound);
    }

    const shares = new Map<string, Metrics>();
    for (const loop of profilesDir ? this.#loops : []) {
      progress.begin(`overhead: profiling ${loop}`);
      await this.#profile(loop, profilesDir as string, shares);
    }
    const whole = measurements.filter(({ loop }) => !this.#dropped.has(loop));
    const failures = whole.flatMap(({ trial }) => failuresOf(trial));
    const problem = [...this.#dropped.values(), problemOf(failures, "run")]
      .filter(Boolean)
      .join("\n");
    if (whole.length === 0) throw new Failure(`${problem} Nothing was stored.`);
    const parity = this.#parity.filter(({ loops }) => !loops.some((l) => this.#dropped.has(l)));
    return { rows: rowsOf(whole, shares), parity, problem: problem || undefined };
  }

  /** Otherwise the first round would pay for compiling each loop's files, and meet a slower gateway. */
  async #prime(visits: readonly Visit[]): Promise<void> {
    for (const visit of visits) await this.#inWorker(visit, async () => {});
    await this.#inWorker({ loop: "floor", cells: [] }, async (worker) => {
      for (const stream of [false, true]) {
        await worker.warmUp({ idPrefix: `prime${stream}`, runs: 40, steps: MAIN_STEPS, stream });
      }
    });
  }

  #visit({ name, loop, cells }: Visit): Promise<Measurement[] | undefined> {
    const gateway = this.#gateway.api;
    return this.#inWorker({ loop, cells }, async (worker, coldStartMs) => {
      const measurements: Measurement[] = [];
      for (const cell of cells) {
        const timed = await this.#warmUp(worker, cell);
        let lastWarmUp: Measurement["lastWarmUp"];
        for (let number = 1; number <= cell.rehearsals; number++) {
          lastWarmUp = await worker.time({
            ...timed,
            idPrefix: `rehearsal${number}`,
            runs: cell.rehearsalRuns,
          });
        }
        await gateway.openWindow();
        const load = await worker.time(timed);
        const window = await gateway.closeWindow();
        const wire = await gateway.totals(load.samples.map(({ id }) => id));
        const label = cellKey(name, cell);
        await gateway.keep(label);
        const trial = { ...load, wire, gateway: window };
        measurements.push({ name, loop, label, cell, trial, coldStartMs, lastWarmUp });
      }
      return measurements;
    });
  }

  /** In processes of its own, since the profiler slows what it watches. */
  #profile(loop: LoopName, folder: string, shares: Map<string, Metrics>): Promise<void> {
    const cells = mainCells(loop, this.#options);
    return this.#inWorker({ loop, cells }, async (worker) => {
      for (const cell of cells) {
        const profile = await worker.profile(await this.#warmUp(worker, cell));
        const name = loop.replace(/^\W+/, "").replace(/[^\w-]+/g, "-"); // It may be a path.
        const path = join(
          folder,
          `overhead-${name}-${cell.stream ? "streamed" : "plain"}.cpuprofile`,
        );
        explainingFailure(path, "CPU profile", () => writeFileSync(path, JSON.stringify(profile)));
        shares.set(cellKey(loop, cell), sharesByPackage(profile));
      }
    });
  }

  /** Gives the batch to measure next. The gateway has then seen its prompts, and is at its fastest. */
  async #warmUp(worker: Worker, cell: Cell): Promise<Batch> {
    const { stream, steps = MAIN_STEPS, runs, warmUpRuns } = cell;
    await this.#gateway.api.begin({
      kind: "simulated",
      profile: "instant",
      seed: this.#options.seed,
      cache: this.#options.cache,
    });
    await worker.warmUp({ idPrefix: "warm", runs: warmUpRuns, steps, stream });
    return { idPrefix: "timed", runs, steps, stream };
  }

  #watched(loop: LoopName, worker: Worker): Worker {
    const watch = <T>(work: Promise<T>, { idPrefix, runs }: Batch): Promise<T> => {
      const ids = Array.from({ length: runs }, (_, run) => `${idPrefix}-${run + 1}`);
      return watched(work, this.#gateway, loop, ids);
    };
    return {
      warmUp: (batch) => watch(worker.warmUp(batch), batch),
      time: (batch) => watch(worker.time(batch), batch),
      profile: (batch) => watch(worker.profile(batch), batch),
    };
  }

  /** The cold start takes the form of the first cell. */
  async #inWorker<T>(
    { loop, cells }: Omit<Visit, "name">,
    use: (worker: Worker, coldStartMs: number) => Promise<T>,
  ): Promise<T | undefined> {
    if (this.#dropped.has(loop)) return undefined;
    const endpoint = { ...endpointOf(this.#options), baseUrl: await this.#gateway.api.baseUrl() };
    return withOwnWorker<OverheadWorkerApi, T>(
      this.#gateway,
      { loop, file: WORKER_FILE },
      async (worker) => {
        const started = worker.start(loop, endpoint, cells[0]?.stream ?? false);
        return use(this.#watched(loop, worker), await watched(started, this.#gateway, loop, []));
      },
    ).catch((error: unknown) => {
      if (!isBuiltIn(loop) && !errorText(error).startsWith("the gateway")) {
        this.#dropped.set(loop, errorText(error).replace(" Stored results are unchanged.", ""));
        notify(`Going on without ${loop}: ${this.#dropped.get(loop)}`);
        return undefined;
      }
      if (error instanceof Failure || error instanceof InputError) throw error;
      throw new Failure(`the ${loop} worker failed: ${errorText(error)}`);
    });
  }
}
