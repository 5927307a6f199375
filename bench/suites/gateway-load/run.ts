import { Pool } from "undici";
import { Failure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import { rounded } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import { DEFAULT_CACHE } from "../../gateway/cache/models.ts";
import type { Step } from "../../runner/experiment.ts";
import { runExperiment } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type Worker, workerDriver } from "../../runner/processes.ts";
import { CALLS_PER_CONVERSATION, conversation, pairOfSize, SHAPES } from "./requests.ts";
import type { GatewayState } from "./work.ts";

interface Load {
  /** How many series of requests are sent. The requests of one series go in their order. */
  readonly count: number;
  seriesAt(index: number): string[];
  readonly readsHeap?: boolean;
}

const LANES = 4;
const CHECKPOINTS = 10;
/** The largest nearly fills the simulator's window. */
const SIZES_KB = [6, 24, 96, 384];

export async function runGatewayLoad({
  quick,
  cache = DEFAULT_CACHE,
}: SuiteOptions): Promise<Measured> {
  const [requests, kbPerSize] = quick ? [1_000, 768] : [100_000, 3_072];
  const count = requests / CHECKPOINTS / CALLS_PER_CONVERSATION;
  const byCount = Array.from({ length: CHECKPOINTS }, (_, at) => {
    const params = { cache, requests: ((at + 1) * requests) / CHECKPOINTS };
    const load: Load = {
      count,
      seriesAt: (index) => conversation(at * count + index),
      readsHeap: true,
    };
    return {
      title: `up to request ${figure(params.requests)}`,
      index: 0,
      guessMs: requests / CHECKPOINTS,
      steps: () => [{ load, params }],
    };
  });
  const bySize = SHAPES.map((shape) => ({
    title: shape,
    index: 0,
    kind: "sizes",
    guessMs: kbPerSize,
    steps: (): Step<Load>[] =>
      SIZES_KB.map((sizeKb) => ({
        load: {
          count: kbPerSize / sizeKb / 2,
          seriesAt: (index) => pairOfSize(shape, sizeKb * 1000, index),
        },
        params: { cache, shape, sizeKb },
      })),
  }));
  const assignment = {
    name: "the gateway",
    work: new URL("./work.ts", import.meta.url),
    settings: cache,
  };
  const { trials } = await runExperiment({
    contestants: [{ name: "gateway" }],
    driver: workerDriver(undefined, () => assignment, send),
    keepsProcesses: true,
    // Sizes come second, so that they meet a warm gateway whose stores are full.
    rounds: [...byCount, ...bySize],
  });
  return {
    parity: [],
    rows: trials.map(({ params, result }) => ({
      loop: "gateway",
      params,
      metrics: rounded(result),
    })),
  };
}

async function send(worker: Worker, { count, seriesAt, readsHeap }: Load): Promise<Metrics> {
  const ask = async (id: string): Promise<GatewayState> =>
    (await worker.play<GatewayState>([{ id }]))[0] as GatewayState;
  const pool = new Pool(new URL((await ask("address")).baseUrl).origin);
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

  await worker.api.openWindow();
  await Promise.all(Array.from({ length: LANES }, lane))
    .catch((error: Error) => {
      throw new Failure(`the gateway failed a request (${error.message}).`, { culprit: "gateway" });
    })
    .finally(() => pool.destroy());
  const { cpuMs } = await worker.api.closeWindow();
  const sent = { calls, cpuMsPerCall: cpuMs / calls, cpuUsPerKb: (cpuMs * 1e6) / bytes };
  if (!readsHeap) return sent;
  const { avoidableMisses, liveHeapMb } = await ask("state");
  return { ...sent, avoidableMisses, liveHeapMb };
}
