// Five other frameworks beside our loops, on a compact form of six other suites.
// Each fault is injected at a fixed call number, so it is not comparable on a loop that needs more calls. An
// installed size counts the packages that a loop really loads, with their dependencies. Not measured: what needs
// Bedrock's protocol, routing or /responses/compact, Strands' automatic context manager (the conversation is too
// short), handoffs, hooks whose policy the user writes, and the markers of @ai-sdk/anthropic.
import { Failure } from "../../../core/failure.ts";
import { rounded } from "../../../core/metrics.ts";
import { notify } from "../../../core/terminal.ts";
import type { LoopName } from "../../../registry.ts";
import { kindOf } from "../../../registry.ts";
import { isInstalled, isPeer, refuseMissing } from "../../../runner/contestants/peers.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { measureCaches } from "../cache/run.ts";
import { runDebates } from "../debate/index.ts";
import { FAULT_NAMES } from "../faults/catalogue.ts";
import { meetFaults, PLAIN_FAULTS } from "../faults/index.ts";
import { runOverhead } from "../overhead/index.ts";
import { runTriageLoops } from "../triage/index.ts";
import { Collector, type Part } from "./collector.ts";
import { summarise, summarising } from "./context.ts";
import {
  BASELINE,
  cacheConditions,
  debateOptions,
  featuresOf,
  formsOf,
  loopsOf,
  overheadRungs,
  timedIn,
  timedLoopsOf,
} from "./plan.ts";
import { anatomyOf } from "./prompts.ts";
import { surplusOf } from "./sources.ts";
import { footprintTable, headlineTable } from "./tables.ts";
import { peersSection } from "./view.ts";
import "../cache/metrics.ts";
import "../faults/metrics.ts";
import "../grades.ts";
import "./metrics.ts";

function neededBy(options: SuiteOptions): string[] {
  return [...loopsOf(options), ...featuresOf(options)];
}

export const peersSuite: Suite = {
  name: "peers",
  question: "How do five other frameworks compare, in cost, behaviour and size?",
  check(options): void {
    simulatedOnly("peers")(options);
    refuseMissing(neededBy(options));
  },
  // Each part asks for what it needs.
  needs: () => [],
  leftOut(options): string | undefined {
    const missing = neededBy(options).some((loop) => isPeer(loop) && !isInstalled(loop));
    return missing
      ? "the peers are not all installed: `loop-bench peers` installs them"
      : undefined;
  },
  run: runPeers,
  summary: (results) => [headlineTable(results), footprintTable(results)],
  section: peersSection,
};

export async function runPeers(given: SuiteOptions): Promise<Measured> {
  const options = { ...given, cache: undefined, workload: undefined, profilesDir: undefined };
  const named = loopsOf(options);
  const collector = new Collector();

  /** The suite drops a guest that breaks. It throws if none is left, or if one of ours is at fault. */
  async function timed(part: Part, loops: LoopName[], run: () => Promise<Measured>): Promise<void> {
    try {
      if (loops.length > 0) collector.add(part, await run());
    } catch (error) {
      if (!(error instanceof Failure) || loops.some((loop) => kindOf(loop) === "builtIn"))
        throw error;
      collector.lose(part, loops, error);
    }
  }

  const forms = new Map<LoopName, boolean[]>();
  // The headline table has CPU time in both forms of reply, so a quick run has both too.
  for (const stream of formsOf({ ...options, quick: false })) {
    for (const loop of await collector.able("overhead", timedIn(options, stream), stream)) {
      forms.set(loop, [...(forms.get(loop) ?? []), stream]);
    }
  }
  const able = [...forms.keys()];
  await timed("overhead", able, () =>
    runOverhead({ ...options, loops: able }, overheadRungs(options, forms)),
  );

  // Each loop debates in one form: streamed if it can, as every peer can.
  let left = named;
  for (const stream of formsOf(options)) {
    const loops = await collector.able("debate", left, stream);
    left = left.filter((loop) => !loops.includes(loop));
    if (loops.length > 0) notify(`The debate, ${stream ? "streamed" : "plain"}.`);
    await timed("debate", loops, () => runDebates({ ...debateOptions(options), loops, stream }));
  }

  await countAll(options, collector);
  return collector.measured([...timedLoopsOf(options), ...featuresOf(options)]);
}

// The parts that only count. Each loop has processes of its own in each.

const LANES = 2;

/** The options of one loop in one form. */
type Alone = SuiteOptions & { readonly loops: readonly [LoopName] };

async function countAll(options: SuiteOptions, collector: Collector): Promise<void> {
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
  // These mostly wait. Beside a part that keeps a core busy, a request could stay open past the watch time.
  await inLanes(jobs.splice(0));
  for (const stream of formsOf(options)) await plan("triage", loops, stream, triage);
  await plan("cache", [...loops, ...featuresOf(options)], true, (alone) =>
    measureCaches(alone, alone.loops, cacheConditions(alone.loops[0])),
  );
  await plan("context", await summarising(loops), true, summarise);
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
  await inLanes(jobs);
}

async function inLanes(jobs: readonly (() => Promise<void>)[]): Promise<void> {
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
