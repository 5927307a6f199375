// The gateway's heap as calls add up, and its CPU as requests grow.

import { Failure } from "../../core/failure.ts";
import { type Metrics, rounded } from "../../core/metrics.ts";
import { counted, figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { type Contestant, type Round, runExperiment } from "../../runner/experiment.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import type { Driver, Worker } from "../../runner/processes.ts";
import { inLanes } from "./client.ts";
import { addressOf, ask, forwardingDriver, GATEWAY, simulatorDriver } from "./drivers.ts";
import { CALLS_PER_CONVERSATION, conversation, pairOfSize, SHAPES } from "./requests.ts";
import type { Series } from "./wire.ts";

interface Load {
  /** How many series of requests are sent. */
  readonly count: number;
  seriesAt(index: number): Series;
  readonly readsHeap?: boolean;
}

type Rounds = Round<Contestant, Load, Metrics>[];

const LANES = 4;
const CHECKPOINTS = 10;
/** The largest nearly fills the simulator's window. */
const SIZES_KB = [6, 24, 96, 384];

export async function measureResources({ quick, cache }: SuiteOptions): Promise<Row[]> {
  const [requests, kbPerSize] = quick ? [1_000, 768] : [100_000, 3_072];
  const simulated = { backend: "simulator", ...(cache && { cache }) };
  return [
    // Sizes come second, so that they meet a warm gateway whose stores are full.
    ...(await rowsOf(simulatorDriver(cache, send), [
      ...byCount(requests, simulated),
      ...bySize(kbPerSize, simulated),
    ])),
    ...(await rowsOf(
      forwardingDriver("instant", send),
      byCount(requests, { backend: "forwarding" }),
    )),
  ];
}

async function rowsOf(driver: Driver<Contestant, Load, Metrics>, rounds: Rounds): Promise<Row[]> {
  const plan = { contestants: [GATEWAY], driver, keepsProcesses: true, rounds };
  const { trials } = await runExperiment(plan);
  return trials.map(({ params, result }) => ({
    loop: GATEWAY.name,
    params,
    metrics: rounded(result),
  }));
}

function byCount(total: number, params: Row["params"]): Rounds {
  const count = total / CHECKPOINTS / CALLS_PER_CONVERSATION;
  return Array.from({ length: CHECKPOINTS }, (_, at) => {
    const requests = ((at + 1) * total) / CHECKPOINTS;
    const load: Load = {
      count,
      seriesAt: (index) => conversation(at * count + index),
      readsHeap: true,
    };
    return {
      title: `${params.backend}, up to request ${figure(requests)}`,
      index: 0,
      guessMs: total / CHECKPOINTS,
      steps: () => [{ load, params: { ...params, requests } }],
    };
  });
}

function bySize(kbPerSize: number, params: Row["params"]): Rounds {
  return SHAPES.map((shape) => ({
    title: shape,
    index: 0,
    kind: "sizes",
    guessMs: kbPerSize,
    steps: () =>
      SIZES_KB.map((sizeKb) => ({
        load: {
          count: kbPerSize / sizeKb / 2,
          seriesAt: (index) => pairOfSize(shape, sizeKb * 1000, index),
        },
        params: { ...params, shape, sizeKb },
      })),
  }));
}

async function send(gateway: Worker, { count, seriesAt, readsHeap }: Load): Promise<Metrics> {
  const baseUrl = await addressOf(gateway);
  let [next, calls, bytes] = [0, 0, 0];
  await gateway.api.openWindow();
  await inLanes(baseUrl, LANES, async (exchanges) => {
    while (next < count) {
      for await (const { sentBytes } of exchanges(seriesAt(next++))) {
        calls++;
        bytes += sentBytes;
      }
    }
  });
  const { cpuMs } = await gateway.api.closeWindow();
  const sent = { calls, cpuMsPerCall: cpuMs / calls, cpuUsPerKb: (cpuMs * 1e6) / bytes };
  if (!readsHeap) return sent;
  const { avoidableMisses, failedCalls, liveHeapMb } = await ask(gateway, "state");
  if (failedCalls > 0) {
    throw new Failure(`the gateway counted ${counted(failedCalls, "call")} as failed.`, {
      culprit: "gateway",
    });
  }
  return { ...sent, avoidableMisses, liveHeapMb };
}
