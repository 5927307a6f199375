// The sizes of the coding workload in tokens, fitted to a real coding agent. docs/method.md names the data.
import { seededRandom } from "../../random.ts";

/** A distribution, as rising pairs of a percentile and its value. */
type Quantiles = readonly (readonly [percentile: number, value: number])[];

export const TOOL_TOKENS = 12_300;
export const SYSTEM_TOKENS = 2_800;
const TASKS = 10;

// biome-ignore format: a table
const FITTED = {
  calls: [[0, 4], [25, 7], [50, 13], [75, 20], [90, 27], [100, 42]],
  /** What the first prompt holds beside the tools and the system prompt. */
  opening: [[0, 150], [25, 500], [35, 30_000], [50, 54_000], [75, 110_000], [90, 140_000], [95, 230_000], [100, 240_000]],
  /** It ends early, since the loops on Anthropic's protocol ask for at most 4,096 tokens. */
  output: [[0, 60], [5, 100], [25, 150], [50, 260], [75, 520], [90, 1_000], [95, 1_500], [98, 3_800], [100, 3_900]],
  /** What a prompt grows by, less the output before it. */
  result: [[0, 15], [10, 20], [25, 130], [50, 550], [75, 1_550], [90, 4_300], [95, 6_400], [99, 13_000], [100, 18_000]],
} satisfies Record<string, Quantiles>;

export interface Step {
  readonly outputTokens: number;
  /** It is absent in a task's last step, which is the answer. */
  readonly resultTokens?: number;
}

export interface Task {
  readonly openingTokens: number;
  readonly steps: readonly Step[];
}

/** Every call gives the same tasks. Together they cover each distribution evenly. */
export function plannedTasks(): Task[] {
  const random = seededRandom("coding sizes");
  const calls = spread(FITTED.calls, TASKS);
  // In the data, the runs that start with the longest prompts make the fewest calls.
  const openings = spread(FITTED.opening, TASKS).reverse();
  const allCalls = calls.reduce((sum, count) => sum + count);
  const outputs = shuffled(spread(FITTED.output, allCalls), random);
  const results = shuffled(spread(FITTED.result, allCalls - TASKS), random);
  const tasks = calls.map((length, task) => ({
    openingTokens: openings[task] as number,
    steps: Array.from({ length }, (_, step) => ({
      outputTokens: outputs.pop() as number,
      resultTokens: step < length - 1 ? results.pop() : undefined,
    })),
  }));
  return shuffled(tasks, random);
}

/** Gives the middles of `count` equal parts of a distribution, interpolated on a log scale. */
function spread(quantiles: Quantiles, count: number): number[] {
  return Array.from({ length: count }, (_, index) => {
    const wanted = (100 * (index + 0.5)) / count;
    const above = quantiles.findIndex(([percentile]) => percentile >= wanted);
    const [from, low] = quantiles[above - 1] as Quantiles[number];
    const [to, high] = quantiles[above] as Quantiles[number];
    return Math.round(low * (high / low) ** ((wanted - from) / (to - from)));
  });
}

function shuffled<T>(items: readonly T[], random: () => number): T[] {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}
