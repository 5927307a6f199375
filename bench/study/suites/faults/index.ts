// A rule that knows neither the loop nor the fault grades each run. For faults that only a timer can end, the
// timeouts are two seconds. Plain createAgent has none, although a `timeout` in its run config would turn its
// hangs into stops.
import { rightAnswer } from "../../../../shared/workloads/faults.ts";
import { loopFailure } from "../../../core/failure.ts";
import type { Row } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import type { LoopName } from "../../../registry.ts";
import {
  type Participant,
  participantsOf,
  problemsOf,
  runExperiment,
} from "../../../runner/experiment.ts";
import { admit } from "../../../runner/load/admit.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import {
  type Assignment,
  type GatewayHandle,
  type Worker,
  withGateway,
  workerDriver,
} from "../../../runner/processes.ts";
import { type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { FAULT_NAMES, FAULTS, type FaultName } from "./catalogue.ts";
import { OUTCOMES, type Watch } from "./grade.ts";
import { faultCountsIn, faultyBackend } from "./provider.ts";
import { faultsSection, totalsTable } from "./view.ts";
import type { FaultJob, GradedRun } from "./work.ts";
import "./metrics.ts";

export { recoveryOf } from "./view.ts";

export const faultsSuite: Suite = {
  name: "faults",
  question: "What does each loop do when a tool, the provider or the model misbehaves?",
  check: simulatedOnly("faults"),
  run: runFaults,
  summary: ({ rows }) => [totalsTable(rows)],
  section: faultsSection,
};

const DEFAULT_LOOPS: readonly LoopName[] = [
  "handwritten",
  "langgraph",
  "langgraph-stock",
  "langgraph-default",
];
/** These faults can strike a reply that is not streamed. */
export const PLAIN_FAULTS = FAULT_NAMES.filter((name) => !FAULTS[name].streamed);
const FULL = { timerMs: 2_000, watchMs: 10_000 };
const QUICK = { timerMs: 1_000, watchMs: 5_000 };
/** Five times the longest backoff that these faults cause: LangChain's, after two failures. */
const TIMEOUT_MS = 30_000;

async function runFaults(options: SuiteOptions): Promise<Measured> {
  const { loops = DEFAULT_LOOPS } = options;
  const { loops: streaming, unsupported: lacking } = await admit(loops, ["stream"]);
  const measured = await meetFaults({ ...options, loops }, (loop) =>
    streaming.includes(loop) ? FAULT_NAMES : PLAIN_FAULTS,
  );
  const unsupported = lacking.flatMap((entry) =>
    FAULT_NAMES.filter((fault) => FAULTS[fault].streamed).map((fault) => ({
      ...entry,
      params: { fault, stream: true },
    })),
  );
  return { ...measured, ...(unsupported.length > 0 && { unsupported }) };
}

/** Each loop meets all its faults at once, in a fresh process. */
export function meetFaults(
  options: SuiteOptions & { readonly loops: readonly LoopName[] },
  faultsOf: (loop: LoopName) => readonly FaultName[],
): Promise<Measured> {
  const { source, seed, quick, quiet, loops } = options;
  const settings: Watch = {
    watchMs: (quick ? QUICK : FULL).watchMs,
    timeoutMs: TIMEOUT_MS,
    rightAnswer: rightAnswer(seed),
  };
  return withGateway(async (gateway) => {
    const assign = ({ loop }: Participant): Assignment => ({
      loop,
      settings,
      work: new URL("./work.ts", import.meta.url),
      endpoint: { model: source.model },
      offered: { openMs: (id: string) => gateway.api.ask("openMs", id) },
    });
    const completed = await runExperiment({
      quiet,
      contestants: participantsOf(loops),
      driver: workerDriver(gateway, assign, (worker, names: readonly FaultName[], { name: loop }) =>
        measureLoop({ gateway, worker, loop, options }, names),
      ),
      rounds: [
        {
          title: "faults",
          index: 0,
          guessMs: 10_000,
          steps: ({ loop }) => [{ load: faultsOf(loop as LoopName), params: {} }],
        },
      ],
    });
    const rows = completed.trials.flatMap(({ result }) => result);
    return { rows, parity: [], problem: problemsOf(completed, problemIn(rows)) };
  });
}

/** People copy the hand-written loop, so it alone is held to a standard. The rest are reported. */
export function problemIn(rows: readonly Row[]): string | undefined {
  const failed = rows.filter(
    (row) => row.loop === "handwritten" && total([row], "hung", "silentlyWrong", "thrown") > 0,
  );
  const list = failed.map(({ params, note }) => `${params.fault} (${note})`).join(", ");
  return list ? `handwritten hung, threw or was silently wrong on: ${list}.` : undefined;
}

async function measureLoop(
  {
    gateway,
    worker,
    loop,
    options,
  }: { gateway: GatewayHandle; worker: Worker; loop: string; options: SuiteOptions },
  names: readonly FaultName[],
): Promise<Row[]> {
  const { seed, quick } = options;
  const { watchMs, timerMs: shortMs } = quick ? QUICK : FULL;
  const streamOf = (name: FaultName): boolean => FAULTS[name].streamed ?? options.stream;

  async function play(job: Omit<FaultJob, "seed">): Promise<GradedRun & { calls: number }> {
    const [graded] = await worker.play<GradedRun, FaultJob>([{ ...job, seed }], { mayIdle: true });
    return { ...(graded as GradedRun), calls: (await gateway.api.totals([job.id])).calls };
  }

  await gateway.api.begin(faultyBackend({ seed }));
  // A loop that fails with no fault would make every other outcome meaningless.
  const controls = [...new Set(names.map(streamOf))].map(
    async (stream): Promise<[boolean, number]> => {
      const { outcome, note, calls } = await play({ id: `control-${stream}`, stream });
      if (outcome === "recovered") return [stream, calls];
      throw loopFailure(loop, `the ${loop} worker failed the task with no fault (${note}).`);
    },
  );
  const cleanCalls = new Map(await Promise.all(controls));

  const rows = names.map(async (name): Promise<Row> => {
    const { tool, aborts, needsTimer } = FAULTS[name];
    const [stream, timerMs] = [streamOf(name), needsTimer && shortMs];
    const { outcome, note, calls, reads, threw } = await play({
      id: name,
      stream,
      tool,
      aborts,
      timerMs,
    });
    const struck = tool ? reads.includes(tool.gate) : (await faultCountsIn(gateway)).injected[name];
    if (!struck) throw loopFailure(loop, `the ${loop} worker never met the fault ${name}.`);
    return {
      loop,
      params: { fault: name, stream, watchMs, ...(timerMs && { timerMs }) },
      metrics: {
        ...Object.fromEntries(OUTCOMES.map((each) => [each, Number(each === outcome)])),
        thrown: Number(threw),
        modelCalls: calls,
        extraCalls: calls - (cleanCalls.get(stream) ?? 0),
      },
      ...(note && { note }),
    };
  });
  return Promise.all(rows);
}
