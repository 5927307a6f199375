// The parts that only count. Each loop has processes of its own in each.

import { rounded } from "../../core/metrics.ts";
import { notify } from "../../core/terminal.ts";
import { FAULT_NAMES } from "../../gateway/backends/faults-catalogue.ts";
import type { LoopName } from "../../registry.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { measureCaches } from "../cache/run.ts";
import { meetFaults, PLAIN_FAULTS } from "../faults/run.ts";
import { runTriageLoops } from "../triage/run.ts";
import type { Collector, Part } from "./collector.ts";
import { BASELINE, cacheConditions, featuresOf, formsOf, loopsOf } from "./plan.ts";
import { anatomyOf } from "./prompts.ts";
import { surplusOf } from "./sources.ts";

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
        await run({ ...options, loops: [loop], stream, quiet: true }).then(
          ({ rows, problem }) =>
            collector.add(part, { rows, problem: problem && `${loop}: ${problem}` }),
          (error: unknown) => collector.lose(part, [loop], error),
        );
      });
    }
  }

  const baseline = await anatomyOf({ ...options, stream: true, quiet: true }, BASELINE);
  for (const stream of formsOf(options)) await plan("faults", loops, stream, faults);
  // Alone, since a busy machine could keep a request open past the watch time.
  for (const job of jobs.splice(0)) await job();
  for (const stream of formsOf(options)) await plan("triage", loops, stream, triage);
  await plan("cache", [...loops, ...featuresOf(options)], true, (alone) =>
    measureCaches(alone, alone.loops, cacheConditions(alone.loops[0])),
  );
  await plan("surplus", loops, true, async (alone) => {
    const [loop] = alone.loops;
    const { modelCalls, tokens, footprint } =
      loop === BASELINE ? baseline : await anatomyOf(alone, loop);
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

/** The quick form has the shorter timers. */
function faults(alone: Alone): Promise<Measured> {
  return meetFaults({ ...alone, quick: true }, () => (alone.stream ? FAULT_NAMES : PLAIN_FAULTS));
}

/** The quick form has one task of each class. */
function triage(alone: Alone): Promise<Measured> {
  return runTriageLoops({ ...alone, quick: true });
}
