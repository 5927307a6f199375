// The rules by which one side wins. docs/advise.md gives them in words.

import { TOLERANCE } from "../../core/comparison.ts";
import { counted, figure, percent, timeText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { isSaturated } from "../../core/rows.ts";
import { splitOf } from "../suites/overhead/split.ts";
import { capacityRules } from "./capacity.ts";
import type { Stored } from "./evidence.ts";
import {
  DEFAULT,
  failedText,
  HAND,
  isLive,
  langGraphIn,
  loadOf,
  mainWork,
  modelOf,
  rowLike,
  rowsIn,
  STOCK,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { type Finding, findingsOf, type Reading, type Rule } from "./findings.ts";
import { waitRule } from "./headline.ts";
import {
  bytesAt,
  databaseRuns,
  guarantee,
  linesMeasure,
  linesOf,
  localRow,
  measuredSteps,
  recoveries,
  savingRows,
  writtenLines,
} from "./readings.ts";
import {
  comparisons,
  cpuComparison,
  cpuText,
  isBound,
  type LoopComparison,
  levelComparisons,
} from "./speed.ts";

const GUARANTEE = { suite: "durability", higherWins: true };

/** The rules that compare exact counts. */
export function countRules(
  stored: Stored,
): Record<
  "faults" | "agentCode" | "graphCode" | "crash" | "database" | "forks" | "race" | "approval",
  Rule
> {
  return {
    faults: {
      suite: "faults",
      topic: "recovery from faults",
      title: "Faults recovered from, of those that can be",
      read: (loop) => recoveries(rowsIn(stored, "faults", loop)),
      higherWins: true,
      note: "We wrote our error handling with these faults in view.",
    },
    agentCode: {
      suite: "source",
      topic: "code for an agent with tools",
      ...linesMeasure(stored),
      rivals: [STOCK, DEFAULT],
      note: `The model client and the tool protocol are ${writtenLines(stored, HAND, "tools")?.text ?? "none"} of the hand-written lines.`,
    },
    graphCode: {
      suite: "source",
      topic: "code for graphs",
      title: "Lines written for the same graphs, our engine included",
      read(loop): Reading | undefined {
        const score = linesOf(stored, loop, "graphs");
        return score > 0 ? { text: figure(score), score } : undefined;
      },
    },
    crash: {
      ...GUARANTEE,
      topic: "surviving a crash",
      title: "Killed runs that finish from a local file",
      read: (loop) => guarantee(localRow(stored, loop), "kills", "finished"),
    },
    database: {
      ...GUARANTEE,
      topic: "state in a shared database",
      title: "Killed runs that finish from PostgreSQL, which other machines can reach",
      read: (loop) => databaseRuns(stored, loop),
    },
    forks: {
      ...GUARANTEE,
      topic: "forks",
      title: "Forks that finish from an earlier step of a saved run",
      read: (loop) => guarantee(localRow(stored, loop, { part: "fork" }), "forks", "forked"),
    },
    race: {
      ...GUARANTEE,
      topic: "resuming a run twice",
      title: "Runs whose state is right after two processes resume them with no lock",
      read: (loop) =>
        guarantee(localRow(stored, loop, { part: "race", lease: false }), "races", "readableAfter"),
      note: "A right state does not mean that the tool ran only once. That takes a lock.",
    },
    approval: {
      ...GUARANTEE,
      topic: "waiting for a person",
      title: "Verdicts from another process that a paused run obeys",
      read: (loop) =>
        guarantee(localRow(stored, loop, { part: "approval" }), "verdicts", "approved", "rejected"),
    },
  };
}

/** LangGraph scores with its leanest set-up that saves every step. Each size names its store. */
export function storageRule(stored: Stored, wantedSteps?: number): Rule {
  const steps = measuredSteps(stored, wantedSteps) ?? 0;
  const [deltas] = savingRows(stored, TUNED, { part: "crash", deltaMessages: true });
  const setUps = [localRow(stored, STOCK), localRow(stored, TUNED), deltas];
  const leanest = Math.min(...setUps.map((row) => bytesAt(row, steps) || Infinity));
  const sizeText = (bytes: number): string =>
    bytes >= 1e6 ? `${figure(bytes / 1e6, 1)} MB` : `${figure(bytes / 1e3)} kB`;
  return {
    suite: "durability",
    topic: "storage",
    title: `Saved state after ${figure(steps)} steps`,
    read(loop): Reading | undefined {
      const [shared] = savingRows(stored, loop, { part: "crash", store: "postgres" });
      const sizes = [
        { bytes: bytesAt(shared, steps), place: "PostgreSQL" },
        {
          bytes: bytesAt(localRow(stored, loop), steps),
          place: loop === HAND ? "a journal" : "SQLite",
        },
      ].filter(({ bytes }) => bytes > 0);
      const text = sizes.map(({ bytes, place }) => `${sizeText(bytes)} in ${place}`).join(", or ");
      return sizes[0] && { text, score: loop === HAND ? sizes[0].bytes : leanest };
    },
    margin: TOLERANCE,
    note: `The leanest set-up of LangGraph that saves every step takes ${sizeText(leanest)}.`,
  };
}

export function tokenRule(stored: Stored): Rule | undefined {
  const { suite, unit } = mainWork(stored);
  const rival = langGraphIn(stored, suite);
  const base = rowsIn(stored, suite, HAND).findLast((row) => rowLike(stored, suite, rival, row));
  if (!base) return undefined;
  const hasFailed = [base, rowLike(stored, suite, rival, base)].some(
    (row) => row?.metrics.failures,
  );
  return {
    suite,
    topic: "tokens",
    title: `Input tokens of a ${unit}, ${loadOf(base)}`,
    read(loop): Reading | undefined {
      const { inputTokens, cacheHitRate } = rowLike(stored, suite, loop, base)?.metrics ?? {};
      const cached = cacheHitRate == null ? "" : ` (${percent(cacheHitRate)} cached)`;
      return inputTokens ? { text: figure(inputTokens) + cached, score: inputTokens } : undefined;
    },
    rivals: [rival],
    margin: TOLERANCE,
    doubt: isLive(stored, suite)
      ? "a live model gave the loops different work"
      : hasFailed
        ? "some runs failed"
        : undefined,
  };
}

function timingRule(
  stored: Stored,
  comparison: LoopComparison,
  text: (row: Row) => string,
): Omit<Rule, "topic" | "title"> {
  const { suite, base, other, lead, ratio, doubt } = comparison;
  const read: Rule["read"] = (loop) => {
    const row = rowLike(stored, suite, loop, base);
    return row && { text: text(row) };
  };
  return { suite, read, rivals: [other.loop], lead, ratio, doubt };
}

export function latencyRule(stored: Stored, comparison: LoopComparison): Rule {
  const { suite, metric, base } = comparison;
  const isRecorded = suite === "workload";
  const text = (row: Row): string =>
    timeText(row.metrics[metric]) +
    failedText(row) +
    (isSaturated(row) ? " (out of CPU)" : "") +
    (isBound(suite, row) ? " (the gateway may be the limit)" : "");
  return {
    ...timingRule(stored, comparison, text),
    topic: `latency${isRecorded ? " of recorded conversations" : ""} on a ${modelOf(base).replace(", streamed", "")}`,
    title: `p95 of a ${isRecorded ? "recorded turn" : "debate"}, ${loadOf(base)}`,
  };
}

function cpuRule(stored: Stored): Rule | undefined {
  const comparison = cpuComparison(stored);
  if (!comparison) return undefined;
  const { suite, base, other } = comparison;
  const rows = soundRun(stored, suite)?.rows ?? [];
  const clientMs = splitOf(rows, other.loop, Boolean(base.params.stream))?.clientMs ?? 0;
  const runs = `runs of ${counted(base.metrics.modelCalls ?? 0, "call")}, ${modelOf(base)}`;
  return {
    ...timingRule(stored, comparison, cpuText),
    topic: "CPU time",
    title: `CPU per call, ${suite === "overhead" ? runs : loadOf(base)}`,
    note:
      clientMs > 0
        ? `Of the gap, ${figure(clientMs, 2)} ms comes from the HTTP client, and not from the loop.`
        : undefined,
  };
}

/** Gives a rule for every load, or else for the highest load of each model. */
export function latencyRules(stored: Stored, loads: "every" | "highest"): Rule[] {
  return [
    levelComparisons(stored, { profile: "chat" }),
    comparisons(stored, "debate", "p95Ms"),
    comparisons(stored, "workload", "turnP95Ms"),
  ].flatMap((all) => {
    const rising = all.toSorted(
      (a, b) => Number(a.base.params.concurrency) - Number(b.base.params.concurrency),
    );
    const highest = new Map(rising.map((one) => [modelOf(one.base), one])).values();
    return (loads === "every" ? all : [...highest]).map((one) => latencyRule(stored, one));
  });
}

export function allFindings(stored: Stored, loads: "every" | "highest"): Finding[] {
  return findingsOf(
    waitRule(stored),
    ...capacityRules(stored),
    ...latencyRules(stored, loads),
    // The headline has the CPU time at a real model's pace, where the gap is far smaller.
    loads === "every" || !waitRule(stored) ? cpuRule(stored) : undefined,
    tokenRule(stored),
    ...Object.values(countRules(stored)),
    storageRule(stored),
  );
}
