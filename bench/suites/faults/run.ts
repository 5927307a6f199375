import { rightAnswer } from "../../../shared/workloads/faults.ts";
import type { Child } from "../../core/child.ts";
import { Failure } from "../../core/failure.ts";
import type { Row } from "../../core/results.ts";
import { FAULT_NAMES, FAULTS, type FaultName } from "../../gateway/backends/faults-catalogue.ts";
import type { LoopName } from "../../registry.ts";
import { admit } from "../../runner/guests/admit.ts";
import { inTime } from "../../runner/hangs.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type GatewayProcess, withGateway, withOwnWorker } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import type { Assignment, Observed } from "./subject.ts";
import { OUTCOMES, type Verdict, watchRun } from "./verdict.ts";
import type { FaultWorkerApi } from "./worker.ts";

const DEFAULT_LOOPS: readonly LoopName[] = ["handwritten", "langgraph", "langgraph-default"];
/** Those that can strike a reply that is not streamed. */
export const PLAIN_FAULTS = FAULT_NAMES.filter((name) => !FAULTS[name].streamed);
const FULL = { timerMs: 2_000, watchMs: 10_000 };
const QUICK = { timerMs: 1_000, watchMs: 5_000 };
/** Five times the longest backoff that these faults cause: LangChain's, after two failures. */
const TIMEOUT_MS = 30_000;

interface Bench {
  readonly loop: LoopName;
  readonly gateway: GatewayProcess["api"];
  readonly worker: Child<FaultWorkerApi>["api"];
  readonly options: SuiteOptions;
}

interface Played extends Verdict {
  readonly calls: number;
  readonly reads: readonly string[];
}

export function runFaults(options: SuiteOptions): Promise<Measured> {
  const loops = options.loops ?? DEFAULT_LOOPS;
  const progress = new Progress(loops.map((kind) => ({ kind, guessMs: 10_000 })));
  return withGateway(async (gateway) => {
    const { loops: streaming, unsupported: lacking } = await admit(loops, ["stream"]);
    const rows: Row[] = [];
    for (const loop of loops) {
      const names = streaming.includes(loop) ? FAULT_NAMES : PLAIN_FAULTS;
      progress.begin(`${loop} meets ${names.length} faults`);
      rows.push(...(await meetFaults(gateway, loop, options, names)));
    }
    const unsupported = lacking.flatMap((entry) =>
      FAULT_NAMES.filter((fault) => FAULTS[fault].streamed).map((fault) => ({
        ...entry,
        params: { fault, stream: true },
      })),
    );
    const problem = problemIn(rows);
    return { rows, parity: [], problem, ...(unsupported.length > 0 && { unsupported }) };
  });
}

/** In a fresh process, all at once. */
export function meetFaults(
  gateway: GatewayProcess,
  loop: LoopName,
  options: SuiteOptions,
  names: readonly FaultName[],
): Promise<Row[]> {
  const file = new URL("./worker.ts", import.meta.url);
  return withOwnWorker<FaultWorkerApi, Row[]>(gateway, { loop, file }, (worker) =>
    measureLoop({ loop, gateway: gateway.api, worker, options }, names),
  );
}

/** People copy the hand-written loop, so it alone is held to a standard. The rest are reported. */
export function problemIn(rows: readonly Row[]): string | undefined {
  const failed = rows.filter(
    ({ loop, metrics, note }) =>
      loop === "handwritten" &&
      (metrics.hung || metrics.silentlyWrong || note?.startsWith("threw")),
  );
  const list = failed.map(({ params, note }) => `${params.fault} (${note})`).join(", ");
  return list ? `handwritten hung, threw or was silently wrong on: ${list}.` : undefined;
}

async function measureLoop(bench: Bench, names: readonly FaultName[]): Promise<Row[]> {
  const { loop, gateway, worker, options } = bench;
  await gateway.beginFaults({ seed: options.seed });
  const endpoint = { baseUrl: await gateway.baseUrl(), model: options.source.model };
  await answerOf(loop, worker.setUp(loop, endpoint));
  const forms = new Set(names.map((name) => FAULTS[name].streamed ?? options.stream));
  const [plain = 0, streamed = 0] = await Promise.all(
    [false, true].map((stream) => (forms.has(stream) ? cleanCalls(bench, stream) : undefined)),
  );
  return Promise.all(names.map((name) => measureFault(bench, name, { plain, streamed })));
}

/** The control. A loop that fails with no fault would make every other outcome meaningless. */
async function cleanCalls(bench: Bench, stream: boolean): Promise<number> {
  const { outcome, note, calls } = await play(bench, { key: `control-${stream}`, stream });
  if (outcome === "recovered") return calls;
  throw new Failure(`the ${bench.loop} worker failed the task with no fault (${note}).`);
}

async function measureFault(
  bench: Bench,
  name: FaultName,
  clean: { plain: number; streamed: number },
): Promise<Row> {
  const { loop, gateway, options } = bench;
  const { tool, aborts, streamed, needsTimer } = FAULTS[name];
  const stream = streamed ?? options.stream;
  const { watchMs, ...timing } = options.quick ? QUICK : FULL;
  const timerMs = needsTimer && timing.timerMs;
  const { outcome, note, calls, reads } = await play(bench, {
    key: name,
    stream,
    tool,
    aborts,
    timerMs,
  });

  const struck = tool ? reads.includes(tool.gate) : (await gateway.faultCounts()).injected[name];
  if (!struck) throw new Failure(`the ${loop} worker never met the fault ${name}.`);
  return {
    loop,
    params: { fault: name, stream, watchMs, ...(timerMs && { timerMs }) },
    metrics: {
      ...Object.fromEntries(OUTCOMES.map((each) => [each, Number(each === outcome)])),
      modelCalls: calls,
      extraCalls: calls - (stream ? clean.streamed : clean.plain),
    },
    ...(note && { note }),
  };
}

async function play(
  { loop, gateway, worker, options: { seed, quick } }: Bench,
  assignment: Omit<Assignment, "seed">,
): Promise<Played> {
  const { key } = assignment;
  const observe = (): Promise<Observed> => answerOf(loop, worker.observe(key));
  await answerOf(loop, worker.start({ ...assignment, seed }));
  const verdict = await watchRun(
    async () => ({ ...(await observe()), requestOpenMs: await gateway.openMs(key) }),
    { ...(quick ? QUICK : FULL), timeoutMs: TIMEOUT_MS, rightAnswer: rightAnswer(seed) },
  );
  const [{ calls }, { reads }] = await Promise.all([gateway.totals([key]), observe()]);
  await answerOf(loop, worker.abandon(key));
  return { ...verdict, calls, reads };
}

/** A loop that spins would keep its process from answering. */
function answerOf<T>(loop: LoopName, call: Promise<T>): Promise<T> {
  return inTime(call, `the ${loop} worker`, "an answer from its process");
}
