import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { type LoopName, namesToHide } from "../../registry.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type GatewayProcess, withGateway, withOwnWorker } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import { problemIn, rowsOf, type Soaked } from "./rows.ts";
import type { SoakWorkerApi } from "./worker.ts";

const FULL = { batches: 20, count: 500 };
const QUICK = { batches: 8, count: 50 };
const CONCURRENCY = 20;
const FAULT_SHARE = 0.05;
/** Longer than all of LangChain's retries of one call, which take two minutes at most. */
const TIMEOUT_MS = 180_000;

export function runSoak(options: SuiteOptions): Promise<Measured> {
  const { loops = ["handwritten"] } = options;
  const { batches, count } = options.quick ? QUICK : FULL;
  const progress = new Progress(
    loops.flatMap((kind) => Array(batches).fill({ kind, guessMs: count * 20 })),
  );
  const conditions = { profile: "instant", concurrency: CONCURRENCY, faultShare: FAULT_SHARE };
  return withGateway(async (gateway) => {
    const rows: Row[] = [];
    for (const loop of loops) {
      rows.push(...rowsOf(loop, conditions, await soak(gateway, loop, options, progress)));
    }
    return { rows, parity: [], problem: problemIn(rows) };
  });
}

function soak(
  gateway: GatewayProcess,
  loop: LoopName,
  { source: { model }, seed, stream, quick, motions, corpus }: SuiteOptions,
  progress: Progress,
): Promise<Soaked[]> {
  const { batches, count } = quick ? QUICK : FULL;
  const file = new URL("./worker.ts", import.meta.url);
  return withOwnWorker<SoakWorkerApi, Soaked[]>(gateway, { loop, file }, async (worker) => {
    const endpoint = { baseUrl: await gateway.api.baseUrl(), model };
    const settings = { motions, corpus, hiddenNames: namesToHide(model) };
    await worker.setUp({ loop, endpoint, workload: "debate", settings }, CONCURRENCY);

    const soaked: Soaked[] = [];
    for (let first = 0; first < batches * count; first += count) {
      progress.begin(`${loop} soaks, from debate ${figure(first + 1)}`);
      // The gateway forgets the batch before, or its ledger would hold every prompt of the soak.
      await gateway.api.beginFaults({ seed, share: FAULT_SHARE });
      const batch = { idPrefix: `s${seed}`, first, count, allStreamed: stream };
      const tally = await worker.runBatch({ ...batch, timeoutMs: TIMEOUT_MS });
      const counts = await gateway.api.faultCounts();
      soaked.push({ ...tally, ...counts, heapBytes: await worker.liveHeapBytes() });
      if (tally.endings.neverEnded) break; // The soak has failed, and each further one costs minutes.
    }
    return soaked;
  });
}
