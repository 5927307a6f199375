import type { LoopName } from "../../registry.ts";
import type { TaskOptions } from "../../runner/drivers/tasks.ts";

/** The gateway refuses a longer prompt, whatever the model could take, so that a run stays cheap. */
export const WINDOW_TOKENS = 6_000;
/** For the history. It leaves room for the system prompt, the tool and the error of the estimate. */
export const BUDGET_TOKENS = 4_800;

const STRATEGIES = ["none", "trim", "summarise"] as const;

export interface Strategy {
  readonly strategy: (typeof STRATEGIES)[number];
  readonly reasoning: "kept" | "dropped";
}

export interface Plan {
  readonly loops: readonly LoopName[];
  readonly strategies: readonly Strategy[];
  /** Enough to overflow the window under every strategy: several times, or in a quick run once. */
  readonly days: number;
}

export function planOf({ loops = ["handwritten", "langgraph"], quick }: TaskOptions): Plan {
  const strategies = STRATEGIES.flatMap((strategy) =>
    (["kept", "dropped"] as const).map((reasoning) => ({ strategy, reasoning })),
  );
  return { loops, strategies, days: quick ? 14 : 40 };
}

/** Two a day and the question. Summaries come on top. */
export function plannedCalls({ loops, strategies, days }: Plan): number {
  return loops.length * strategies.length * (2 * days + 1);
}
