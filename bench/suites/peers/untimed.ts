// The parts that only count. Each loop has processes of its own in each.

import { type Child, startChild } from "../../core/child.ts";
import { rounded } from "../../core/metrics.ts";
import { notify } from "../../core/terminal.ts";
import { FAULT_NAMES } from "../../gateway/backends/faults-catalogue.ts";
import type { LoopName } from "../../registry.ts";
import { inTime } from "../../runner/hangs.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { withGateway } from "../../runner/processes.ts";
import { runCells } from "../cache/run.ts";
import { meetFaults, PLAIN_FAULTS, problemIn } from "../faults/run.ts";
import type { Collector, Part } from "./collector.ts";
import { BASELINE, cacheCells, featuresOf, formsOf, loopsOf } from "./plan.ts";
import { surplusOf } from "./sources.ts";
import type { Anatomy, PeersWorkerApi } from "./worker.ts";

const LANES = 2;

/** The options of one loop in one form. */
type Alone = SuiteOptions & { readonly loops: readonly [LoopName] };

export async function countAll(options: SuiteOptions, collector: Collector): Promise<void> {
  const loops = loopsOf(options);
  const jobs: (() => Promise<void>)[] = [];
  async function plan(
    part: Part,
    named: readonly LoopName[],
    stream: boolean,
    run: (alone: Alone) => Promise<Pick<Measured, "rows" | "problem">>,
  ): Promise<void> {
    for (const loop of await collector.able(part, named, stream)) {
      jobs.push(async () => {
        notify(`${part}, ${stream ? "streamed" : "plain"}: ${loop}`);
        await run({ ...options, loops: [loop], stream }).then(
          ({ rows, problem }) =>
            collector.add(part, { rows, problem: problem && `${loop}: ${problem}` }),
          (error: unknown) => collector.lose(part, [loop], error),
        );
      });
    }
  }

  const baseline = await anatomyOf({ ...options, loops: [BASELINE], stream: true });
  for (const stream of formsOf(options)) await plan("faults", loops, stream, faults);
  // Alone, since a busy machine could keep a request open past the watch time.
  for (const job of jobs.splice(0)) await job();
  for (const stream of formsOf(options)) await plan("triage", loops, stream, triage);
  await plan("cache", [...loops, ...featuresOf(options)], true, (alone) =>
    runCells(alone, alone.loops[0], cacheCells(alone.loops[0])),
  );
  await plan("surplus", loops, true, async (alone) => {
    const [loop] = alone.loops;
    const { modelCalls, tokens, footprint } = loop === BASELINE ? baseline : await anatomyOf(alone);
    const timed = collector.rows.find((row) => row.loop === loop && "coldStartMs" in row.metrics);
    const size = rounded({ ...footprint, coldStartMs: timed?.metrics.coldStartMs ?? null });
    collector.add("footprint", { rows: [{ loop, params: { stream: true }, metrics: size }] });
    const metrics = { modelCalls, ...surplusOf(tokens, baseline.tokens) };
    return { rows: [{ loop, params: { workload: "conversation", stream: true }, metrics }] };
  });

  const queue = jobs.values();
  await Promise.all(
    Array.from({ length: LANES }, async () => {
      for (const job of queue) await job();
    }),
  );
}

/** With the shorter timers. */
async function faults(alone: Alone): Promise<Pick<Measured, "rows" | "problem">> {
  const names = alone.stream ? FAULT_NAMES : PLAIN_FAULTS;
  const rows = await withGateway((gateway) =>
    meetFaults(gateway, alone.loops[0], { ...alone, quick: true }, names),
  );
  return { rows, problem: problemIn(rows) };
}

/** One task of each class. */
function triage(alone: Alone): Promise<Measured> {
  return inWorker(alone, (worker) => worker.triage({ ...alone, quick: true }));
}

function anatomyOf(alone: Alone): Promise<Anatomy> {
  return inWorker(alone, (worker) => worker.anatomy(alone));
}

async function inWorker<T>(
  { loops: [loop] }: Alone,
  use: (worker: Child<PeersWorkerApi>["api"]) => Promise<T>,
): Promise<T> {
  const name = `the ${loop} worker`;
  const worker = startChild<PeersWorkerApi>(name, new URL("./worker.ts", import.meta.url));
  try {
    return await inTime(use(worker.api), name, "this part");
  } finally {
    await worker.stop();
  }
}
