// From the gateway's statement to the one row of its results.
import type { Row } from "../../core/results.ts";
import { ratio, sum } from "../../core/statistics.ts";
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

/** Each line of the row's note starts with its topic: a cause's name, "failed", "unreconciled" or "other". */
export function rowOf(statement: Statement, { name, runs, params }: Session): Row {
  const { latency, causes, summaries, otherPaths } = statement;
  const { modelMsPerCall: _, ...counts } = metricsOf(totalsOfStatement(statement), runs);
  const groups = summaries ? [...causes, summaries] : causes;
  const otherTokens = otherPaths.flatMap(({ tokens }) => tokens ?? []);
  const note = [
    ...remarkLines("failed", statement.failures),
    ...remarkLines("unreconciled", statement.unreconciled),
    ...otherPaths.slice(0, LISTED_REMARKS).map(({ path, calls }) => `other ${path}: ${calls}`),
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
    note: note.join("\n") || undefined,
  };
}

/** The lines of the note on one topic. */
export function linesOn(topic: string, { note = "" }: Row): string[] {
  return note
    .split("\n")
    .flatMap((line) => (line.startsWith(`${topic} `) ? line.slice(topic.length + 1) : []));
}

/** What comes before an excerpt of a prompt, or before an error, which may repeat a prompt. */
const UNQUOTED =
  /^(?:unreconciled|other) .*|^\w+ Request \d+ lost \d+ tokens\. [^:\n]*|^failed Request .*?(?=: |$)/gm;

export function noteWithoutQuotes(note: string): string {
  return note.match(UNQUOTED)?.join("\n") ?? "";
}

/** The same for a ledger, in which the excerpts and the causes of failures are left empty. */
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

/** Requests with the same path and cause share a line. */
function remarkLines(topic: string, remarks: readonly Remark[]): string[] {
  const alike = Map.groupBy(remarks, ({ path, cause }) => `${path}: ${cause}`);
  return [...alike].slice(0, LISTED_REMARKS).map(([what, [first, ...others]]) => {
    const more = others.length > 0 ? ` and ${others.length} more` : "";
    return `${topic} Request ${first?.request}${more}, ${what}`;
  });
}

function examplesOf({ cause, misses }: MissGroup): string[] {
  return misses
    .toSorted((a, b) => b.lostTokens - a.lostTokens)
    .slice(0, EXAMPLES_PER_CAUSE)
    .map(({ request, closestRequest, place, excerpts, lostTokens }) => {
      const what =
        cause === "breakpointsMissing"
          ? `It repeats request ${closestRequest} up to ${place}: ${excerpts.request}`
          : `It first differs from request ${closestRequest} at ${place}: ${excerpts.closest} became ${excerpts.request}`;
      return `${cause} Request ${request} lost ${lostTokens} tokens. ${what}`;
    });
}
