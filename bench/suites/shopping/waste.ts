import type { RunResult } from "../../../shared/agent/loop.ts";
import { repeatGuard } from "../../../shared/agent/repeat-guard.ts";
import { sum } from "../../core/statistics.ts";
import type { Entry } from "../../gateway/ledger.ts";

export interface Waste {
  /** Tool calls with the name and the arguments of an earlier one, whether they ran or not. */
  readonly repeatedCalls: number;
  /** All of a runaway's, or else those of the steps that only repeated calls. Null if unreported. */
  readonly wastedTokens: number | null;
}

export function wasteOf(run: Pick<RunResult, "stop" | "added">, entries: readonly Entry[]): Waste {
  const guard = repeatGuard();
  const steps = run.added
    .filter((message) => message.role === "assistant")
    .map(({ toolCalls }) =>
      toolCalls.map((call) => !guard(call, call.unreadable ?? JSON.parse(call.arguments)).allow),
    );
  const repeatedCalls = steps.flat().filter(Boolean).length;

  // A refused request has no usage, and the attempts at one call make one step.
  const billed = entries.filter(({ usage }) => usage.input !== null);
  const tokens = [...Map.groupBy(billed, ({ number }) => number).values()].map((attempts) =>
    sum(attempts.map(({ usage }) => (usage.input ?? 0) + (usage.output ?? 0))),
  );
  if (tokens.length < steps.length) return { repeatedCalls, wastedTokens: null };
  const wasted = tokens.filter(
    (_, step) => run.stop === "max_steps" || (steps[step]?.length && steps[step].every(Boolean)),
  );
  return { repeatedCalls, wastedTokens: sum(wasted) };
}
