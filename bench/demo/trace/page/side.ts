// One trace, with all that the page shows of it.
import { judgeDebate, UNHEARD, type Verdict } from "../../../../shared/debate/judge.ts";
import type { Trace } from "../format.ts";
import type { Span } from "./spans.ts";
import { linesOf, type Step, stepsOf } from "./steps.ts";

/** The steps of a trace, or those of a recording, which have no header. */
export interface Column {
  /** "A" or "B". It is empty for a recording, which is shown alone. */
  readonly letter: string;
  readonly steps: readonly Step[];
  readonly header?: Trace["header"];
}

export interface ShownTrace extends Trace, Omit<Column, "header"> {
  readonly file: string;
  readonly spans: readonly Span[];
  /** It is undefined when the trace was cut off. */
  readonly stop: string | undefined;
  /** The last words of each agent run that came to an answer. */
  readonly answers: ReadonlyMap<string, string>;
  readonly verdict: Verdict | undefined;
}

export async function sideOf(trace: Trace, letter: string, file: string): Promise<ShownTrace> {
  const steps = stepsOf(trace.lines);
  const stop = linesOf(trace, "finish")[0]?.stop;
  const judged = trace.header.task.kind === "debate" && stop === "answer";
  const spans = steps.flatMap((step) => step.spans);
  return { ...trace, letter, file, steps, spans, stop, ...(await outcomeOf(steps, judged)) };
}

export async function outcomeOf(
  steps: readonly Step[],
  judged: boolean,
): Promise<Pick<ShownTrace, "answers" | "verdict">> {
  const answers = new Map<string, string>();
  for (const step of steps) {
    const message = linesOf(step, "reply")[0]?.message;
    const purpose = linesOf(step, "step")[0]?.purpose;
    if (message?.toolCalls.length === 0 && !purpose) answers.set(step.run, message.text);
  }
  return { answers, verdict: judged ? await recount(steps, answers) : undefined };
}

/** The debate's own rules count the ballots that the trace holds. */
async function recount(steps: readonly Step[], answers: ShownTrace["answers"]): Promise<Verdict> {
  if (!steps.some(({ run }) => run.startsWith("judge"))) return UNHEARD;
  return judgeDebate({
    heading: "",
    speeches: { for: [], against: [] },
    ask: async (key) => ({ text: answers.get(key) ?? "", history: [] }),
  });
}
