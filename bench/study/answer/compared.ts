// What was compared and how, in plain text, for someone who has read nothing else.

import { capital, counted, figure, listed } from "../../core/numbers.ts";
import {
  DEFAULT,
  HAND,
  inOrder,
  mainWork,
  plainName,
  STOCK,
  type Stored,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { sharedRows } from "./headline.ts";
import { VERDICT_RULE } from "./speed.ts";
import { loadsOf } from "./table.ts";

const ABOUT = new Map([
  [
    HAND,
    "The hand-written loop is a plain while loop with its own model client, and no framework.",
  ],
  [
    STOCK,
    "Stock LangGraph is createAgent with ChatOpenAI, LangChain's own middleware, and a little code of ours for timeouts, long tool results and broken replies.",
  ],
  [
    TUNED,
    "Tuned LangGraph is createAgent made as fast as we could make it. It uses the hand-written loop's connection pool, retries and error handling in place of LangChain's.",
  ],
  [
    DEFAULT,
    "Plain createAgent is LangGraph as its quick start writes it, with ChatOpenAI and no middleware.",
  ],
]);

const SOURCES = {
  simulated:
    "A simulator plays the model, so every loop gets the same replies after the same delays. The figures measure the loops, and are no evidence about real models.",
  live: "The model was live, so each loop got different replies and did different work.",
  recorded: "Every loop was played the same recorded replies of a live model.",
};

export interface Compared {
  readonly work: string;
  /** A sentence for each loop. */
  readonly loops: readonly string[];
  readonly model: string;
}

export function comparedIn(stored: Stored): Compared | undefined {
  const rows = [...sharedRows(stored), ...loadsOf(stored).flat()];
  const { suite } = mainWork(stored);
  const run = soundRun(stored, suite) ?? soundRun(stored, "load");
  if (!run || rows.length === 0) return undefined;
  const loops = inOrder([...new Set(rows.map(({ loop }) => loop))], String);
  const calls = rows[0]?.metrics.modelCalls;
  const task =
    suite === "debate"
      ? `The task is a debate, in which two agents search for evidence and argue, and a third judges${calls ? `. One debate takes ${figure(calls)} model calls` : ""}.`
      : `The task is to answer the recorded conversations of ${run.recording?.name}.`;
  return {
    work: `An agent's loop calls a model, runs the tools that the model asks for, and repeats until it has an answer. We ran the same task on ${counted(loops.length, "loop")}. ${task}`,
    loops: loops.map((loop) => ABOUT.get(loop) ?? `${loop} is a loop that was named for this run.`),
    model: SOURCES[run.provenance.source],
  };
}

/** How the table's figures were measured. */
export function methodSentences(stored: Stored): string[] {
  const rows = loadsOf(stored).flat();
  if (rows.length === 0) return [];
  const rounds = Math.min(...rows.map(({ rounds = [] }) => rounds.length));
  const { suite, unit } = mainWork(stored);
  const run = soundRun(stored, suite);
  // A live model changes the prompts by itself.
  const pairs = run?.provenance.source === "live" ? [] : (run?.parity ?? []);
  const prompts = pairs.map(({ loops, runs, firstDifference }) =>
    firstDifference === null
      ? `they were the same for ${listed(loops.map(plainName))} in ${counted(runs, unit)}`
      : `they differed between ${listed(loops.map(plainName))}`,
  );
  return [
    "Each loop runs in its own process, and reaches the model over HTTP through one gateway. While a loop is timed, the gateway sends rehearsed replies, and it counts the tokens and cache hits afterwards.",
    ...(sharedRows(stored).length > 0
      ? [
          "Capacity is measured with whole debates at the model's own pace. Alternating rounds on a faster model find the level, and give its interval.",
        ]
      : []),
    `The loops take turns on the machine, and each load of the ${suite} suite was measured in ${counted(rounds, "round")}. ${VERDICT_RULE}`,
    ...(prompts.length > 0
      ? [`We compared the prompts of the timed runs. ${prompts.map(capital).join(". ")}.`]
      : []),
  ];
}
