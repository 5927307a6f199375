// Nothing here is timed, so the loops and the gateway share this process.
import { costOf, type Prices } from "../../../shared/agent/prices.ts";
import { keepWatch, plantedFacts } from "../../../shared/workloads/context.ts";
import { Failure } from "../../failure.ts";
import { CACHE_MODELS, DEFAULT_CACHE, needsBreakpoints } from "../../gateway/cache/models.ts";
import type { Ledger } from "../../gateway/ledger.ts";
import { LiveProvider } from "../../gateway/live.ts";
import { firstPromptDifference } from "../../gateway/parity.ts";
import { Refusal } from "../../gateway/request.ts";
import { type Backend, Gateway } from "../../gateway/server.ts";
import { simulator } from "../../gateway/simulator.ts";
import { type LoopName, loadLoop } from "../../registry.ts";
import { counted, figure } from "../../report/numbers.ts";
import type { Parity, Row } from "../../results/format.ts";
import { causeOf, rounded } from "../../runner/metrics.ts";
import { differenceText, parityPairs } from "../../runner/parity.ts";
import { Progress } from "../../runner/progress.ts";
import { ratio } from "../../stats/summary.ts";
import { notify } from "../../terminal.ts";
import type { Measured, SuiteOptions } from "../suite.ts";
import { BUDGET_TOKENS, type Cell, plannedCalls, planOf, WINDOW_TOKENS } from "./plan.ts";

interface Setting {
  readonly options: SuiteOptions;
  readonly gateway: Gateway;
  readonly provider: LiveProvider | undefined;
  readonly days: number;
}

interface Measurement {
  readonly id: string;
  readonly row: Row;
  readonly ledger: Ledger;
}

/** What the window saw of one task. */
interface Seen {
  overflows: number;
  firstOverflowCall: number | null;
  /** The body of the last request that fitted. */
  lastRequest: string;
}

/** A call, the reply, a summary before either, and room for a model that calls again. */
const STEPS_PER_TURN = 6;

export async function runContext(options: SuiteOptions): Promise<Measured> {
  const plan = planOf(options);
  const { source } = options;
  const provider = source.kind === "live" ? new LiveProvider(source.live) : undefined;
  if (provider) {
    notify(
      `Planned: about ${figure(plannedCalls(plan))} calls to ${source.model}, of at most ${figure(WINDOW_TOKENS)} input tokens each.`,
    );
  }
  const trials = plan.cells.flatMap((cell) => plan.loops.map((loop) => ({ cell, loop })));
  const guessMs = plan.days * (provider ? 2_000 : 20);
  const progress = new Progress(trials.map(({ loop }) => ({ kind: loop, guessMs })));
  const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
  const measurements: Measurement[] = [];
  try {
    for (const { cell, loop } of trials) {
      progress.begin(`${cell.strategy}, reasoning ${cell.reasoning}: ${loop}`);
      measurements.push(await measure({ options, gateway, provider, days: plan.days }, cell, loop));
      // A provider that fails every call would fail the rest too, after all their retries.
      if (provider?.spending.spent.stopped || measurements.every(failed)) break;
    }
  } finally {
    await gateway.close();
  }

  const spent = provider?.spending.spent;
  if (spent) notify(`Charged to the cap: ${counted(spent.tokens, "token")}.`);
  const failures = measurements.filter(failed);
  const problem = spent?.stopped
    ? `the next call could have gone over ${spent.stopped}. Raise the cap to finish.`
    : failures[0] &&
      `${counted(failures.length, "task")} failed. The first: ${failures[0].row.note}`;
  if (failures.length === measurements.length) throw new Failure(`${problem} Nothing was stored.`);
  const rows = measurements.map(({ row }) => row);
  return { rows, parity: parityOf(plan.loops, measurements), problem };
}

async function measure(setting: Setting, cell: Cell, name: LoopName): Promise<Measurement> {
  const { options, gateway, provider, days } = setting;
  const { source, seed, stream, cache = DEFAULT_CACHE } = options;
  const { strategy, reasoning } = cell;
  const id = `s${seed}-${strategy}-${reasoning}`;
  const seen: Seen = { overflows: 0, firstOverflowCall: null, lastRequest: "" };
  const model = provider?.backend() ?? simulator({ profile: "instant", seed, cache });
  gateway.reset(withWindow(model, seen));

  const live = source.kind === "live" ? source.live : undefined;
  const loop = (await loadLoop(name))({
    baseUrl: gateway.baseUrl,
    model: source.model,
    body: live?.endpoint.body,
    breakpoints: live ? live.endpoint.breakpoints : needsBreakpoints(cache),
  });
  const done = { compactions: 0, summaries: 0 };
  const { answer, ...ending } = await keepWatch(loop, {
    id,
    seed,
    days,
    stream,
    keepReasoning: reasoning === "kept",
    limits: { maxSteps: STEPS_PER_TURN },
    context: strategy === "none" ? undefined : { strategy, maxTokens: BUDGET_TOKENS },
    onEvent(event): void {
      if (event.type !== "compaction") return;
      done.compactions++;
      if (event.strategy === "summarise") done.summaries++;
    },
  }).finally(() => loop.close());

  const facts = plantedFacts(seed);
  const factsIn = (text: string): number => facts.filter(({ code }) => text.includes(code)).length;
  const finished = answer !== undefined;
  const graded = finished && live;
  const metrics = {
    runs: 1,
    failures: Number(!finished),
    ...wireMetrics(gateway.ledger, id, live ? live.cap.prices : CACHE_MODELS[cache].prices),
    overflows: seen.overflows,
    firstOverflowCall: seen.firstOverflowCall,
    ...done,
    factsPlanted: facts.length,
    factsInFinalRequest: finished ? factsIn(seen.lastRequest) : null,
    answerCorrect: graded ? Number(factsIn(answer) === facts.length) : null,
  };
  const params = {
    ...cell,
    days,
    windowTokens: WINDOW_TOKENS,
    cache: live ? "live" : cache,
    stream,
  };
  const note = finished ? undefined : causeOf({ ...ending, transcript: null });
  return {
    id,
    row: { loop: name, params, metrics: rounded(metrics), note },
    ledger: gateway.ledger,
  };
}

/** A model with a small window. It refuses in OpenAI's words, which every loop knows. */
function withWindow(model: Backend, seen: Seen): Backend {
  return async (call, response) => {
    const { tokenCount } = call.prompt;
    if (tokenCount > WINDOW_TOKENS) {
      seen.overflows++;
      seen.firstOverflowCall ??= call.number;
      const message = `The maximum context length is ${WINDOW_TOKENS} tokens, and this prompt has ${tokenCount}.`;
      throw new Refusal(400, "context_length_exceeded", message);
    }
    seen.lastRequest = call.body.toString();
    return model(call, response);
  };
}

function wireMetrics(ledger: Ledger, id: string, prices: Prices | undefined): Row["metrics"] {
  const { calls, usage, cacheReports } = ledger.totals([id]);
  return {
    modelCalls: calls,
    inputTokens: usage.input,
    outputTokens: usage.output,
    cacheReadTokens: usage.cacheRead,
    cacheWriteTokens: usage.cacheWrite,
    cacheHitRate: ratio(usage.cacheRead, cacheReports.input),
    cost: prices ? costOf(usage, prices) : null,
  };
}

function failed({ row }: Measurement): boolean {
  return row.metrics.failures !== 0;
}

/** In the tasks that both loops of a pair finished. */
function parityOf(loops: readonly LoopName[], measurements: readonly Measurement[]): Parity[] {
  return parityPairs(loops, { onlyReported: true }).map((parity) => {
    const [bases = [], others = []] = parity.loops.map((loop) =>
      measurements.filter((one) => one.row.loop === loop && !failed(one)),
    );
    const differences = bases.flatMap((base) =>
      others
        .filter(({ id }) => id === base.id)
        .map(({ id, ledger }) => firstPromptDifference(base.ledger, ledger, [id])),
    );
    const found = differences.find(Boolean);
    return {
      ...parity,
      runs: differences.length,
      firstDifference: found ? differenceText(parity, found) : null,
    };
  });
}
