// From the gateway's statement to the one row of its results.
import type { Example, Row } from "../../core/results.ts";
import { ratio, sum } from "../../core/statistics.ts";
import { terminalLine } from "../../core/terminal.ts";
import {
  type MissGroup,
  type Remark,
  type Statement,
  totalsOfStatement,
} from "../../gateway/account.ts";
import { metricsOf } from "../../gateway/totals.ts";

export interface Session {
  /** Stands where a loop's name does, so that a budget can select it. */
  readonly name: string;
  /** How many tasks the agent ran. Sums are divided by it, as the debate's are. */
  readonly runs: number;
  readonly params: Row["params"];
}

const EXAMPLES_PER_CAUSE = 3;
const LISTED_REMARKS = 10;

export function rowOf(statement: Statement, { name, runs, params }: Session): Row {
  const { latency, causes, summaries, otherPaths } = statement;
  const { modelMsPerCall: _, ...counts } = metricsOf(totalsOfStatement(statement), runs);
  const groups = summaries ? [...causes, summaries] : causes;
  const otherTokens = otherPaths.flatMap(({ tokens }) => tokens ?? []);
  const examples = [
    ...remarksOn("failed", statement.failures),
    ...remarksOn("unreconciled", statement.unreconciled),
    ...otherPaths
      .slice(0, LISTED_REMARKS)
      .map(({ path, calls }) => ({ topic: "other", text: `${path}: ${calls}` })),
    ...groups.flatMap(examplesOf),
  ];
  return {
    loop: name,
    params,
    metrics: {
      runs,
      failedCalls: statement.failedCalls,
      unreconciledCalls: statement.unreconciledCalls,
      otherCalls: ratio(statement.otherCalls, runs),
      otherTokens: otherTokens.length > 0 ? ratio(sum(otherTokens), runs) : null,
      callP50Ms: latency.p50Ms,
      callP95Ms: latency.p95Ms,
      callP99Ms: latency.p99Ms,
      ...counts,
    },
    examples,
  };
}

/** The row's examples on one topic, a line each. */
export function linesOn(topic: string, { examples = [] }: Row): string[] {
  return examples
    .filter((example) => example.topic === topic)
    .map(({ text, quote }) => terminalLine(quote ? `${text}: ${quote}` : text));
}

/** Empties the excerpts, and the causes of failures, which may repeat a prompt. */
export function ledgerWithoutQuotes(statement: Statement): Statement {
  const unquoted = (group: MissGroup): MissGroup => ({
    ...group,
    misses: group.misses.map((miss) => ({ ...miss, excerpts: { closest: "", request: "" } })),
  });
  return {
    ...statement,
    causes: statement.causes.map(unquoted),
    summaries: statement.summaries && unquoted(statement.summaries),
    failures: statement.failures.map((failure) => ({ ...failure, cause: "" })),
  };
}

/** Requests with the same path and cause share an example. Only an error can repeat a prompt. */
function remarksOn(topic: "failed" | "unreconciled", remarks: readonly Remark[]): Example[] {
  const alike = Map.groupBy(remarks, ({ path, cause }) => `${path}: ${cause}`);
  return [...alike.values()].slice(0, LISTED_REMARKS).map((same) => {
    const { request, path, cause } = same[0] as Remark;
    const text = `Request ${request}${same.length > 1 ? ` and ${same.length - 1} more` : ""}, ${path}`;
    return topic === "failed"
      ? { topic, text, quote: cause }
      : { topic, text: `${text}: ${cause}` };
  });
}

function examplesOf({ cause, misses }: MissGroup): Example[] {
  return misses
    .toSorted((a, b) => b.lostTokens - a.lostTokens)
    .slice(0, EXAMPLES_PER_CAUSE)
    .map(({ request, closestRequest, place, excerpts, lostTokens }) => {
      const repeats = cause === "breakpointsMissing";
      const where = repeats
        ? `It repeats request ${closestRequest} up to ${place}`
        : `It first differs from request ${closestRequest} at ${place}`;
      return {
        topic: cause,
        text: `Request ${request} lost ${lostTokens} tokens. ${where}`,
        quote: repeats ? excerpts.request : `${excerpts.closest} became ${excerpts.request}`,
      };
    });
}
