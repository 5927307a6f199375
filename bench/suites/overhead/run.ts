import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { explainingFailure } from "../../../shared/text/files.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Failure } from "../../failure.ts";
import type { LoopName } from "../../registry.ts";
import type { Metrics, Parity } from "../../results/format.ts";
import type { Child } from "../../runner/child.ts";
import { endpointOf } from "../../runner/conditions.ts";
import { failuresOf, problemOf } from "../../runner/metrics.ts";
import { checkParity, parityPairs } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway, withOwnWorker } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import type { Measured, SuiteOptions } from "../suite.ts";
import { type Cell, loopsOf, MAIN_STEPS, mainCells, planRounds, type Visit } from "./plan.ts";
import { sharesByPackage } from "./profile.ts";
import { cellKey, type Measurement, rowsOf } from "./rows.ts";
import type { Batch, OverheadWorkerApi } from "./worker.ts";

type Worker = Child<OverheadWorkerApi>["api"];

const WORKER_FILE = new URL("./worker.ts", import.meta.url);

export function runOverhead(options: SuiteOptions): Promise<Measured> {
  return withGateway((gateway) => new OverheadRun(gateway, options).measure());
}

class OverheadRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #loops: readonly LoopName[];
  readonly #parity: Parity[];

  constructor(gateway: GatewayProcess, options: SuiteOptions) {
    this.#gateway = gateway;
    this.#options = options;
    this.#loops = loopsOf(options);
    // The floor reads no replies, so it has no transcript to compare.
    this.#parity = parityPairs(this.#loops.filter((loop) => loop !== "floor"));
  }

  async measure(): Promise<Measured> {
    const { profilesDir, quick } = this.#options;
    const rounds = planRounds(this.#options);
    const kinds = [
      "prime",
      ...rounds.flat().map(({ name, cells }) => `${name} ${cells.length}`),
      ...(profilesDir ? this.#loops.map(() => "profile") : []),
    ];
    const progress = new Progress(kinds.map((kind) => ({ kind, guessMs: quick ? 5_000 : 9_000 })));

    progress.begin("overhead: warming the gateway and the compile cache");
    await this.#prime();
    const measurements: Measurement[] = [];
    for (const [index, visits] of rounds.entries()) {
      const inRound: Measurement[] = [];
      for (const visit of visits) {
        progress.begin(`overhead: round ${index + 1} of ${rounds.length}, ${visit.name}`);
        inRound.push(...(await this.#visit(visit)));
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
    const problem = problemOf(
      measurements.flatMap(({ trial }) => failuresOf(trial)),
      "run",
    );
    return { rows: rowsOf(measurements, shares), parity: this.#parity, problem };
  }

  /** Otherwise the first round would pay for compiling each loop's files, and meet a slower gateway. */
  async #prime(): Promise<void> {
    for (const loop of this.#loops) await this.#inWorker(loop, async () => {});
    await this.#inWorker("floor", async (worker) => {
      for (const stream of [false, true]) {
        await worker.warmUp({ idPrefix: `prime${stream}`, runs: 40, steps: MAIN_STEPS, stream });
      }
    });
  }

  #visit({ name, loop, cells }: Visit): Promise<Measurement[]> {
    const gateway = this.#gateway.api;
    return this.#inWorker(loop, async (worker, coldStartMs) => {
      const measurements: Measurement[] = [];
      for (const cell of cells) {
        const timed = await this.#warmUp(worker, cell);
        let lastWarmUp: Measurement["lastWarmUp"];
        for (let number = 1; number <= cell.rehearsals; number++) {
          lastWarmUp = await worker.time({ ...timed, idPrefix: `rehearsal${number}` });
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
    return this.#inWorker(loop, async (worker) => {
      for (const cell of mainCells(loop, this.#options)) {
        const profile = await worker.profile(await this.#warmUp(worker, cell));
        const path = join(
          folder,
          `overhead-${loop}-${cell.stream ? "streamed" : "plain"}.cpuprofile`,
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

  async #inWorker<T>(
    loop: LoopName,
    use: (worker: Worker, coldStartMs: number) => Promise<T>,
  ): Promise<T> {
    const endpoint = { ...endpointOf(this.#options), baseUrl: await this.#gateway.api.baseUrl() };
    return withOwnWorker<OverheadWorkerApi, T>(
      this.#gateway,
      { loop, file: WORKER_FILE },
      async (worker) => use(worker, await worker.start(loop, endpoint)),
    ).catch((error: unknown) => {
      if (error instanceof Failure || error instanceof InputError) throw error;
      throw new Failure(`the ${loop} worker failed: ${errorText(error)}`);
    });
  }
}
