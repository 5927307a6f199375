import { costOf } from "../../../shared/agent/prices.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import type { Child } from "../../core/child.ts";
import type { Metrics } from "../../core/metrics.ts";
import { counted } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { ratio, sum } from "../../core/statistics.ts";
import { CACHE_MODELS } from "../../gateway/cache/models.ts";
import type { WireTotals } from "../../gateway/ledger.ts";
import { type LoopName, namesToHide } from "../../registry.ts";
import { causeOf } from "../../runner/metrics.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { checkParity, type KeptTrial, parityPairs } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway, withOwnWorker } from "../../runner/processes.ts";
import { Progress, type Step } from "../../runner/progress.ts";
import { watched } from "../watched.ts";
import { type Cell, loopsOf, planCells } from "./plan.ts";
import type { CacheWorkerApi } from "./worker.ts";

type Workers = ReadonlyMap<LoopName, Child<CacheWorkerApi>["api"]>;

interface Stage {
  readonly gateway: GatewayProcess;
  readonly workers: Workers;
  readonly options: SuiteOptions;
}

export async function runCache(options: SuiteOptions): Promise<Measured> {
  const cells = planCells(options);
  const steps = cells.flatMap((cell) => cell.loops.map((loop) => stepOf(cell, loop)));
  const progress = new Progress([...steps, { kind: "llama.cpp", guessMs: 6_000 }]);
  const rows: Row[] = [];
  const parity = parityPairs(loopsOf(options));

  await withGateway((gateway) =>
    withWorkers(gateway, loopsOf(options), async (workers) => {
      for (const cell of cells) {
        const kept: KeptTrial[] = [];
        for (const loop of cell.loops) {
          progress.begin(`${labelOf(cell)}: ${loop}`);
          const measured = await measure({ gateway, workers, options }, cell, loop);
          rows.push(...measured.rows);
          kept.push(measured.kept);
        }
        await checkParity(gateway, parity, [kept]);
      }
    }),
  );
  progress.begin("the simulator against llama.cpp");
  // Loaded late, since the tokenizer takes a second that no other command needs.
  const { checkAgainstLlama } = await import("./llama.ts");

  return { rows: [...rows, ...(await checkAgainstLlama())], parity, problem: problemIn(rows) };
}

/** One loop alone, so with no parity. */
export async function runCells(
  options: SuiteOptions,
  loop: LoopName,
  cells: readonly Cell[],
): Promise<Measured> {
  const rows: Row[] = [];
  await withGateway((gateway) =>
    withWorkers(gateway, [loop], async (workers) => {
      for (const cell of cells) {
        rows.push(...(await measure({ gateway, workers, options }, cell, loop)).rows);
      }
    }),
  );
  return { rows, parity: [], problem: problemIn(rows) };
}

function problemIn(rows: readonly Row[]): string | undefined {
  const failures = sum(rows.map(({ metrics }) => metrics.failures ?? 0));
  const cause = rows.find(({ note }) => note)?.note;
  return cause && `${counted(failures, "run")} failed. The first: ${cause}`;
}

async function measure(
  { gateway, workers, options }: Stage,
  cell: Cell,
  loop: LoopName,
): Promise<{ rows: Row[]; kept: KeptTrial }> {
  const { workload, mistake, cache, breakpoints, concurrency, profile } = cell;
  const { source, seed, stream, motions, corpus } = options;
  const endpoint = { baseUrl: await gateway.api.baseUrl(), model: source.model };
  const settings = { motions, corpus, hiddenNames: namesToHide(source.model) };
  const waves = cell.starts.map((_, wave) =>
    Array.from({ length: concurrency }, (_, lane) => `s${seed}w${wave + 1}-${lane + 1}`),
  );

  await gateway.api.begin({ kind: "simulated", profile, seed, cache });
  const outcomes: Outcome[] = [];
  const worker = workers.get(loop) as Child<CacheWorkerApi>["api"];
  for (const ids of waves) {
    const wave = { workload, mistake, breakpoints, loop, endpoint, settings, ids, stream };
    outcomes.push(...(await watched(worker.play(wave), gateway, loop, ids)));
  }
  await gateway.api.keep(loop);

  const best = await gateway.api.bestReadTokens(waves);
  const conditions = { workload, mistake: mistake ?? "none", cache, breakpoints, concurrency };
  const rows = cell.starts.map(async (start, wave): Promise<Row> => {
    const wire = await gateway.api.totals(waves[wave] as string[]);
    const own = outcomes.slice(wave * concurrency, (wave + 1) * concurrency);
    const failed = own.filter(({ stop }) => stop !== "answer");
    return {
      loop,
      params: { ...conditions, start, profile, stream },
      metrics: { ...metricsOf(cell, wire, best[wave] as number), failures: failed.length },
      ...(failed[0] && { note: causeOf(failed[0]) }),
    };
  });
  const samples = waves.flat().map((id, index) => ({ id, outcome: outcomes[index] as Outcome }));
  return { rows: await Promise.all(rows), kept: { loop, label: loop, trial: { samples } } };
}

function metricsOf(
  { cache, concurrency: runs }: Cell,
  { calls, usage }: WireTotals,
  bestReadTokens: number,
): Metrics {
  const { input, output, cacheRead, cacheWrite } = usage;
  const { prices } = CACHE_MODELS[cache];
  const cost = costOf(usage, prices);
  return {
    runs,
    modelCalls: calls / runs,
    inputTokens: ratio(input, runs),
    uncachedTokens: ratio(input && input - (cacheRead ?? 0) - (cacheWrite ?? 0), runs),
    cacheWriteTokens: ratio(cacheWrite, runs),
    cacheReadTokens: ratio(cacheRead, runs),
    outputTokens: ratio(output, runs),
    cacheHitRate: ratio(cacheRead, input ?? 0),
    bestHitRate: ratio(bestReadTokens, input ?? 0),
    costInInputTokens: ratio(cost && Math.round(cost * 1e6), runs),
    // Stored, so that the report does not change when the price list does.
    readPrice: prices.cacheRead,
    writePrice: prices.cacheWrite,
    outputPrice: prices.output,
  };
}

/** All stay up, so that each cell's prompts can be compared and dropped before the next. */
function withWorkers(
  gateway: GatewayProcess,
  [loop, ...rest]: readonly LoopName[],
  use: (workers: Workers) => Promise<void>,
): Promise<void> {
  if (!loop) return use(new Map());
  const file = new URL("./worker.ts", import.meta.url);
  return withOwnWorker<CacheWorkerApi, void>(gateway, { loop, file }, (worker) =>
    withWorkers(gateway, rest, (others) => use(new Map([...others, [loop, worker]]))),
  );
}

function stepOf({ workload, concurrency, starts }: Cell, loop: LoopName): Step {
  const waveMs = concurrency === 1 ? 100 : 1_500 + concurrency * 60;
  return {
    kind: `${loop} ${workload} ${concurrency} ${starts.length}`,
    guessMs: starts.length * waveMs,
  };
}

function labelOf({ workload, mistake, cache, breakpoints, concurrency }: Cell): string {
  const traffic = mistake ? `${workload} with ${mistake}` : workload;
  return `${traffic}, ${cache}${breakpoints ? " with breakpoints" : ""}, ${concurrency} at once`;
}
