import { Pool } from "undici";
import { type Child, startChild } from "../../core/child.ts";
import { Failure } from "../../core/failure.ts";
import { rounded } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { sum } from "../../core/statistics.ts";
import { DEFAULT_CACHE } from "../../gateway/cache/models.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { Progress } from "../../runner/progress.ts";
import { CALLS_PER_CONVERSATION, conversation, pairOfSize, SHAPES } from "./load-traffic.ts";
import type { LoadWorkerApi } from "./load-worker.ts";

interface Subject {
  readonly api: Child<LoadWorkerApi>["api"];
  readonly pool: Pool;
  readonly progress: Progress;
  readonly cache: string;
}

const LANES = 4;
const BATCHES = 10;
/** The largest nearly fills the simulator's window. */
const SIZES_KB = [6, 24, 96, 384];

export async function runGatewayLoad({
  quick,
  cache = DEFAULT_CACHE,
}: SuiteOptions): Promise<Measured> {
  const [requests, kbPerSize] = quick ? [1_000, 768] : [100_000, 3_072];
  const progress = new Progress([
    ...Array.from({ length: BATCHES }, () => ({ kind: "batch", guessMs: requests / BATCHES })),
    ...SHAPES.map(() => ({ kind: "shape", guessMs: kbPerSize })),
  ]);
  const worker = startChild<LoadWorkerApi>(
    "the gateway",
    new URL("./load-worker.ts", import.meta.url),
  );
  let pool: Pool | undefined;
  try {
    const { api } = worker;
    pool = new Pool(new URL(await api.start(cache)).origin);
    const subject = { api, pool, progress, cache };
    // Sizes come second, so that they meet a warm gateway whose stores are full.
    return {
      parity: [],
      rows: [...(await byCount(subject, requests)), ...(await bySize(subject, kbPerSize))],
    };
  } finally {
    await pool?.destroy();
    await worker.stop();
  }
}

async function byCount(subject: Subject, total: number): Promise<Row[]> {
  const { api, progress, cache } = subject;
  const perBatch = total / BATCHES / CALLS_PER_CONVERSATION;
  const rows: Row[] = [];
  for (let batch = 0; batch < BATCHES; batch++) {
    const requests = ((batch + 1) * total) / BATCHES;
    progress.begin(`up to request ${figure(requests)}`);
    const sent = await send(subject, perBatch, (index) => conversation(batch * perBatch + index));
    const avoidableMisses = sum((await api.statement()).causes.map(({ count }) => count));
    const metrics = { ...sent, avoidableMisses, liveHeapMb: (await api.liveHeapBytes()) / 1e6 };
    rows.push({ loop: "gateway", params: { cache, requests }, metrics: rounded(metrics) });
  }
  return rows;
}

async function bySize(subject: Subject, kbPerSize: number): Promise<Row[]> {
  const { progress, cache } = subject;
  const rows: Row[] = [];
  for (const shape of SHAPES) {
    progress.begin(shape);
    for (const sizeKb of SIZES_KB) {
      const pairs = kbPerSize / sizeKb / 2;
      const sent = await send(subject, pairs, (index) => pairOfSize(shape, sizeKb * 1000, index));
      rows.push({ loop: "gateway", params: { cache, shape, sizeKb }, metrics: rounded(sent) });
    }
  }
  return rows;
}

/** Sends `count` series of requests, each in its order. */
async function send(
  { api, pool }: Subject,
  count: number,
  seriesAt: (index: number) => string[],
): Promise<Row["metrics"]> {
  const cpuBeforeMs = await api.cpuMs();
  let [next, calls, bytes] = [0, 0, 0];
  async function lane(): Promise<void> {
    while (next < count) {
      for (const body of seriesAt(next++)) {
        const response = await pool.request({ method: "POST", path: "/v1/chat/completions", body });
        const text = await response.body.text();
        if (response.statusCode !== 200) throw new Error(text);
        calls++;
        bytes += body.length;
      }
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane)).catch((error: Error) => {
    throw new Failure(`the gateway failed a request (${error.message}). Nothing was stored.`);
  });
  const cpuMs = (await api.cpuMs()) - cpuBeforeMs;
  return { calls, cpuMsPerCall: cpuMs / calls, cpuUsPerKb: (cpuMs * 1e6) / bytes };
}
