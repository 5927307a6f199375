// The time to the first byte under load, straight to the upstream and through the gateway.

import { setTimeout as sleep } from "node:timers/promises";
import { modeOf } from "../../core/columns.ts";
import { rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { percentile, sum } from "../../core/statistics.ts";
import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import { byRow, runExperiment, type Step } from "../../runner/experiment.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import type { Worker } from "../../runner/processes.ts";
import { type Exchange, inLanes } from "./client.ts";
import { addressOf, forwardingDriver, GATEWAY } from "./drivers.ts";
import { task } from "./requests.ts";
import { OWN_TIME_HEADER, PROTOCOLS, type ProtocolName } from "./wire.ts";

type Conditions = {
  readonly profile: ProfileName;
  readonly concurrency: number;
  readonly protocol: ProtocolName;
  readonly stream: boolean;
  readonly route: "direct" | "forwarded";
};

interface Block extends Conditions {
  /** It sets the block's tasks apart from those of other blocks. */
  readonly name: string;
  readonly timedCalls: number;
}

interface Timed {
  /** `addedMs` is the part of `firstByteMs` that the call did not spend in the upstream. */
  readonly samples: readonly { firstByteMs: number; addedMs: number }[];
  readonly gatewayCpuMs: number;
  /** It includes the calls that were not timed. */
  readonly allCalls: number;
}

const FULL = { profile: "hosted", concurrency: 100, pairs: 2, timed: 1_000, warmUp: 400 } as const;
const QUICK = { profile: "fast", concurrency: 10, pairs: 1, timed: 10, warmUp: 1 } as const;

export async function measureLatency({ quick }: SuiteOptions): Promise<Row[]> {
  const { profile, concurrency, pairs, timed, warmUp } = quick ? QUICK : FULL;
  const kinds = PROTOCOLS.flatMap((protocol) =>
    [false, true].map((stream) => ({ profile, concurrency, protocol, stream })),
  );
  const blockMs = (calls: number): number => (calls / concurrency + 5) * PROFILES[profile].medianMs;
  const blockOf = (params: Conditions, pair: number, timedCalls: number): Block => ({
    ...params,
    name: `${params.protocol} ${modeOf(params.stream)} ${params.route} ${pair}`,
    timedCalls,
  });
  const warming = {
    title: "first byte, warming up",
    index: 0,
    kind: "warm-up",
    guessMs: kinds.length * blockMs(warmUp),
    steps: () =>
      kinds.map((kind) => ({ load: blockOf({ ...kind, route: "forwarded" }, 0, warmUp) })),
  };
  const timing = kinds.map((kind) => ({
    title: `first byte, ${kind.protocol}, ${modeOf(kind.stream)}`,
    index: 0,
    guessMs: 2 * pairs * blockMs(timed),
    *steps(): Generator<Step<Block>> {
      const routes = ["direct", "forwarded"] as const;
      for (let pair = 1; pair <= pairs; pair++) {
        for (const route of pair % 2 === 1 ? routes : routes.toReversed()) {
          const params = { ...kind, route };
          yield { params, load: blockOf(params, pair, timed) };
        }
      }
    },
  }));
  const { trials } = await runExperiment({
    contestants: [GATEWAY],
    driver: forwardingDriver(profile, timeBlock),
    keepsProcesses: true,
    rounds: [warming, ...timing],
  });
  return byRow(trials).map((blocks) =>
    rowOf(
      blocks[0].params,
      blocks.map(({ result }) => result),
    ),
  );
}

function rowOf(params: Row["params"], blocks: readonly Timed[]): Row {
  const samples = blocks.flatMap((block) => block.samples);
  const firstByte = samples.map(({ firstByteMs }) => firstByteMs);
  const added = samples.map(({ addedMs }) => addedMs);
  const total = (name: "gatewayCpuMs" | "allCalls"): number => sum(blocks.map((one) => one[name]));
  const metrics = {
    calls: samples.length,
    firstByteP50Ms: percentile(firstByte, 50),
    firstByteP99Ms: percentile(firstByte, 99),
    addedP50Ms: percentile(added, 50),
    addedP99Ms: percentile(added, 99),
    cpuMsPerCall: params.route === "direct" ? null : total("gatewayCpuMs") / total("allCalls"),
  };
  return { loop: GATEWAY.name, params, metrics: rounded(metrics) };
}

/**
 * The lanes start evenly over the time of one call. Timing begins once each has had a reply, so all
 * connections are open, and every lane goes on until the last timed call has ended.
 */
async function timeBlock(gateway: Worker, block: Block, upstream: Worker): Promise<Timed> {
  const { profile, concurrency, protocol, stream, route, name, timedCalls } = block;
  const baseUrl = await addressOf(route === "direct" ? upstream : gateway);
  const samples: Timed["samples"][number][] = [];
  const answered = new Set<number>();
  let [tasks, allCalls, chosen] = [0, 0, 0];

  await gateway.api.openWindow();
  await inLanes(baseUrl, concurrency, async (exchanges, lane) => {
    await sleep((lane * PROFILES[profile].medianMs) / concurrency);
    // A call is chosen before it is sent, since choosing by its end would favour the fast ones.
    let isTimed = false;
    while (true) {
      for await (const exchange of exchanges(task(protocol, stream, `${name} ${tasks++}`))) {
        allCalls++;
        answered.add(lane);
        if (isTimed) samples.push(sampleOf(exchange));
        if (samples.length === timedCalls) return;
        isTimed = answered.size === concurrency && chosen++ < timedCalls;
      }
    }
  });
  return { samples, allCalls, gatewayCpuMs: (await gateway.api.closeWindow()).cpuMs };
}

function sampleOf({ firstByteMs, headers }: Exchange): Timed["samples"][number] {
  const ownMs = Number(headers[OWN_TIME_HEADER]);
  if (Number.isNaN(ownMs)) throw new Error(`the reply has no header ${OWN_TIME_HEADER}`);
  return { firstByteMs, addedMs: firstByteMs - ownMs };
}
