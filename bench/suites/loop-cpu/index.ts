// The hand-written loop's CPU time for a call, between the floor and the peers, on whole workloads.
import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { Failure, loopFailure } from "../../core/failure.ts";
import { type Metrics, rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import type { LoopName } from "../../registry.ts";
import {
  byRow,
  type Contestant,
  contestantsOf,
  problemsOf,
  runExperiment,
} from "../../runner/experiment.ts";
import { causeOf, failuresOf } from "../../runner/figures.ts";
import { admit } from "../../runner/guests/admit.ts";
import { isInstalled } from "../../runner/guests/peers.ts";
import { assignmentOf, type Measured, type SuiteOptions } from "../../runner/options.ts";
import type { GatewayHandle, Worker } from "../../runner/processes.ts";
import { withGateway, workerDriver } from "../../runner/processes.ts";
import { cpuRow } from "../gateway-cpu/rows.ts";
import { answeringOf, checkTraffic, type Traffic, trafficsOf } from "../gateway-cpu/traffic.ts";
import { FRAMEWORKS } from "../peers/plan.ts";
import type { Suite } from "../suite.ts";
import { BASELINE, FLOOR, section, summary } from "./view.ts";

/** The same runs, played several times over. */
interface Load {
  readonly stream: boolean;
  readonly plays: number;
}

/** The floor and the hand-written loop play this many times as often, to run about as long as a peer. */
const CHEAP_PLAYS = 4;

export const loopCpuSuite: Suite = {
  question:
    "How much CPU time does the hand-written loop take on whole workloads, beside bare requests and the fastest framework?",
  command: "loop-bench run --suite loop-cpu --recording FILE",
  leftOut: () => "it checks this project's own targets for the hand-written loop",
  check: (options) => checkTraffic("loop-cpu", options),
  needs: () => ["stream"],
  run,
  summary,
  section,
};

async function run(options: SuiteOptions): Promise<Measured> {
  const { loops = FRAMEWORKS.filter(isInstalled), quick, stream } = options;
  const named = [...new Set<LoopName>([FLOOR, BASELINE, ...loops])];
  const plain = stream ? undefined : await admit(named, ["plain"], { stream: false });
  const { traffics, recording } = trafficsOf(options, quick ? 2 : 30);
  const rows: Row[] = [];
  const dropped: string[] = [];
  for (const traffic of traffics) {
    const part = await withGateway((gateway) =>
      measure(gateway, options, traffic, { named, plain: plain?.loops ?? [] }),
    );
    rows.push(...part.rows);
    dropped.push(...part.dropped);
  }
  const { unsupported } = plain ?? {};
  return { rows, parity: [], recording, unsupported, problem: problemsOf({ dropped }) };
}

async function measure(
  gateway: GatewayHandle,
  options: SuiteOptions,
  traffic: Traffic,
  { named, plain }: Record<"named" | "plain", readonly LoopName[]>,
): Promise<{ rows: Row[]; dropped: string[] }> {
  const { quick, rounds = quick ? 2 : STEADY_ROUNDS } = options;
  const { name, conversations, runs } = traffic;
  const { backend, workload: builtIn } = answeringOf(traffic);
  if (builtIn) await gateway.api.useWorkload(builtIn);
  const work = (builtIn ?? conversations) ? { name, builtIn, conversations } : "debate";

  async function play(worker: Worker, { stream, plays }: Load, loop: LoopName): Promise<Metrics> {
    await gateway.api.begin(backend);
    const plan = { idPrefix: "cpu", firstNumber: 0, concurrency: 1, runs, staggerMs: 0, stream };
    let [cpuMs, calls, inputTokens] = [0, 0, 0];
    for (let played = 0; played < plays; played++) {
      const timing = await worker.time(worker.api.drive(plan));
      const [failure] = failuresOf(timing);
      if (failure) throw loopFailure(loop, `${loop} failed on ${name}: ${causeOf(failure)}`);
      cpuMs += timing.cpuMs;
      // The ledger adds up the plays, since their runs have the same ids.
      [calls, inputTokens] = [timing.wire.calls, timing.wire.usage.input ?? 0];
    }
    return rounded({
      cpuMsPerCall: cpuMs / calls,
      modelCalls: calls / plays / runs,
      inputTokens: inputTokens / plays / runs,
    });
  }

  const { trials, dropped } = await runExperiment<Required<Contestant>, Load, Metrics>({
    contestants: contestantsOf(named),
    driver: workerDriver(
      gateway,
      ({ loop }) => assignmentOf(options, loop, work),
      (worker, load, { loop }) => play(worker, load, loop),
    ),
    rounds: Array.from({ length: rounds }, (_, index) => ({
      title: `${name}, round ${index + 1} of ${rounds}`,
      index,
      guessMs: quick ? 2_000 : 10_000,
      steps({ loop }) {
        const plays = !quick && (loop === FLOOR || loop === BASELINE) ? CHEAP_PLAYS : 1;
        return (plain.includes(loop) ? [true, false] : [true]).flatMap((stream) => [
          { load: { stream, plays: stream && !quick ? 2 * plays : plays } },
          { load: { stream, plays }, params: { workload: name, stream } },
        ]);
      },
    })),
  });
  const rows = byRow(trials).map((own) => cpuRow(own, ["cpuMsPerCall"]));
  for (const [floor, loop] of pairsWithFloor(rows)) {
    if (floor.metrics.inputTokens === loop.metrics.inputTokens) continue;
    throw new Failure(`on ${name}, the floor did not send the hand-written loop's prompts.`);
  }
  return { rows, dropped };
}

function pairsWithFloor(rows: readonly Row[]): [Row, Row][] {
  const ours = rows.filter(({ loop }) => loop === FLOOR || loop === BASELINE);
  return [...Map.groupBy(ours, ({ params }) => params.stream).values()] as [Row, Row][];
}
