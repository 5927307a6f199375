import { Failure } from "../../core/failure.ts";
import { notify } from "../../core/terminal.ts";
import { isBuiltIn, type LoopName } from "../../registry.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { runDebates } from "../debate/run.ts";
import { runOverhead } from "../overhead/run.ts";
import { Collector, type Part } from "./collector.ts";
import {
  debateOptions,
  featuresOf,
  formsOf,
  loopsOf,
  overheadRungs,
  timedLoopsOf,
} from "./plan.ts";
import { countAll } from "./untimed.ts";

export async function runPeers(given: SuiteOptions): Promise<Measured> {
  const options = { ...given, cache: undefined, workload: undefined, profilesDir: undefined };
  const named = loopsOf(options);
  const collector = new Collector();

  /** The suite drops a guest that breaks. It throws if none is left, or if one of ours is at fault. */
  async function timed(part: Part, loops: LoopName[], run: () => Promise<Measured>): Promise<void> {
    try {
      if (loops.length > 0) collector.add(part, await run());
    } catch (error) {
      if (!(error instanceof Failure) || loops.some(isBuiltIn)) throw error;
      collector.lose(part, loops, error);
    }
  }

  const forms = new Map<LoopName, boolean[]>();
  // The target is for both forms, so a quick run has both too.
  for (const stream of formsOf({ ...options, quick: false })) {
    for (const loop of await collector.able("overhead", timedLoopsOf(options), stream)) {
      forms.set(loop, [...(forms.get(loop) ?? []), stream]);
    }
  }
  const able = [...forms.keys()];
  await timed("overhead", able, () =>
    runOverhead({ ...options, loops: able }, overheadRungs(options, forms)),
  );

  for (const stream of formsOf(options)) {
    const loops = await collector.able("debate", named, stream);
    notify(`The debate, ${stream ? "streamed" : "plain"}.`);
    await timed("debate", loops, () => runDebates({ ...debateOptions(options), loops, stream }));
  }

  await countAll(options, collector);
  return collector.measured([...timedLoopsOf(options), ...featuresOf(options)]);
}
