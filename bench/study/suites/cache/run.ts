import { costOf, type Prices } from "../../../../shared/agent/prices.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import { type Metrics, only } from "../../../core/metrics.ts";
import { counted } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import { hitRate, ratio } from "../../../core/statistics.ts";
import { notify } from "../../../core/terminal.ts";
import { CACHE_MODELS, type CacheModel } from "../../../gateway/cache/models.ts";
import { listedPrices } from "../../../gateway/prices.ts";
import { metricsOf, type Totals, USAGE_METRICS } from "../../../gateway/totals.ts";
import type { LoopName } from "../../../registry.ts";
import type { Participant } from "../../../runner/experiment.ts";
import { participantsOf, problemsOf, runExperiment } from "../../../runner/experiment.ts";
import { causeOf } from "../../../runner/figures.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { assignmentOf, cacheOf } from "../../../runner/options.ts";
import { parityOfAnswers, parityPairs } from "../../../runner/parity.ts";
import type { Assignment } from "../../../runner/processes.ts";
import { type Worker, withGateway, workerDriver } from "../../../runner/processes.ts";
import { checkAgainstLlama } from "./llama.ts";
import type { BurstJob } from "./work.ts";
import { type CacheConditions, loopsOf, planConditions } from "./work.ts";

interface Result {
  readonly rows: Row[];
  readonly samples: { id: string; outcome: Outcome }[];
}

export async function runCache(options: SuiteOptions): Promise<Measured> {
  const measured = await measureCaches(options, loopsOf(options), planConditions(options));
  notify("Checking the simulator against llama.cpp.");
  return { ...measured, rows: [...measured.rows, ...(await checkAgainstLlama())] };
}

/** Nothing is timed, so each loop has one process. Prompts are compared and dropped after each round. */
export function measureCaches(
  options: SuiteOptions,
  loops: readonly LoopName[],
  plan: readonly CacheConditions[],
): Promise<Measured> {
  const contestants = participantsOf(loops);
  let bursts = 0;
  return withGateway(async (gateway) => {
    async function measure(
      worker: Worker,
      conditions: CacheConditions,
      { name: loop }: Participant,
    ): Promise<Result> {
      const { workload, mistake, cache, breakpoints, concurrency, profile, starts } = conditions;
      const { seed, stream } = options;
      const ids = starts.map((_, at) =>
        Array.from({ length: concurrency }, (_, lane) => `s${seed}w${at + 1}-${lane + 1}`),
      );
      await gateway.api.begin({ kind: "simulated", profile, seed, cache });
      const outcomes: Outcome[][] = [];
      for (const together of ids) {
        const shared = { workload, mistake, breakpoints, stream, burst: ++bursts };
        outcomes.push(
          await worker.play(together.map((id, number): BurstJob => ({ ...shared, id, number }))),
        );
      }
      const prices = weightsOf(cacheOf({ ...options, cache }));
      const best = await gateway.api.bestReadTokens(ids);
      const rows = starts.map(async (start, at): Promise<Row> => {
        const wire = await gateway.api.totals(ids[at] as string[]);
        const failed = (outcomes[at] ?? []).filter(({ stop }) => stop !== "answer");
        return {
          loop,
          params: {
            workload,
            mistake: mistake ?? "none",
            cache,
            breakpoints,
            concurrency,
            start,
            profile,
            stream,
          },
          metrics: {
            ...cacheMetrics(wire, {
              runs: concurrency,
              prices,
              bestReadTokens: best[at] as number,
            }),
            failures: failed.length,
          },
          ...(failed[0] && { note: causeOf(failed[0]) }),
        };
      });
      const samples = outcomes
        .flat()
        .map((outcome, at) => ({ id: ids.flat()[at] as string, outcome }));
      return { rows: await Promise.all(rows), samples };
    }

    const assign = ({ loop }: Required<Participant>): Assignment =>
      assignmentOf(options, loop, new URL("./work.ts", import.meta.url));
    const completed = await runExperiment<Required<Participant>, CacheConditions, Result>({
      gateway,
      contestants,
      quiet: options.quiet,
      driver: workerDriver(gateway, assign, measure),
      keepsProcesses: true,
      rounds: plan.map((load) => ({
        title: titleOf(load),
        index: 0,
        kind: `${load.workload} ${load.concurrency} ${load.starts.length}`,
        guessMs:
          load.starts.length * (load.concurrency === 1 ? 100 : 1_500 + load.concurrency * 60),
        contestants: contestants.filter(({ loop }) => load.loops.includes(loop)),
        steps: () => [{ load, params: {} }],
      })),
      parity: parityOfAnswers(parityPairs(loops)),
    });
    const rows = completed.trials.flatMap(({ result }) => result.rows);
    return { rows, parity: completed.parity, problem: problemsOf(completed, problemIn(rows)) };
  });
}

function problemIn(rows: readonly Row[]): string | undefined {
  const failures = total(rows, "failures");
  const cause = rows.find(({ note }) => note)?.note;
  return cause && `${counted(failures, "run")} failed. The first: ${cause}`;
}

function cacheMetrics(
  totals: Totals,
  {
    runs,
    prices,
    bestReadTokens,
  }: { runs: number; prices: Required<Prices>; bestReadTokens: number },
): Metrics {
  const { input, cacheRead, cacheWrite } = totals.usage;
  const cost = costOf(totals.usage, prices);
  return {
    runs,
    ...only(metricsOf(totals, runs), USAGE_METRICS),
    uncachedTokens: ratio(input && input - (cacheRead ?? 0) - (cacheWrite ?? 0), runs),
    bestHitRate: hitRate([{ input, cacheRead: bestReadTokens }]),
    costInInputTokens: ratio(cost && Math.round(cost * 1e6), runs),
    // Stored, so that the report does not change when the price list does.
    readPrice: prices.cacheRead,
    writePrice: prices.cacheWrite,
    outputPrice: prices.output,
  };
}

function titleOf({ workload, mistake, cache, breakpoints, concurrency }: CacheConditions): string {
  const traffic = mistake ? `${workload} with ${mistake}` : workload;
  return `${traffic}, ${cache}${breakpoints ? " with breakpoints" : ""}, ${concurrency} at once`;
}

/** Each kind of token, as a multiple of the input price. On one's own server, a hit saves only time. */
function weightsOf({ typicalModel }: CacheModel): Required<Prices> {
  const prices = listedPrices(typicalModel ?? CACHE_MODELS.openai.typicalModel) as Prices;
  const { input, output } = prices;
  const { cacheRead = input, cacheWrite = input } = typicalModel ? prices : {};
  const weight = (price: number): number => Number((price / input).toFixed(4));
  return {
    input: 1,
    output: weight(output),
    cacheRead: weight(cacheRead),
    cacheWrite: weight(cacheWrite),
  };
}
