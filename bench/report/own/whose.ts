// Which results are of a user's own run. The stored command tells, in results of any release.
import type { Results } from "../../core/results.ts";

/** Whether the run played the user's own conversations, tasks or documents. */
export function playsOwnText({ suite, provenance }: Results): boolean {
  const flags = / --(recording|workload|motions|corpus|exchanges) /;
  return suite === "workload" || suite === "gateway" || flags.test(provenance.command);
}

export function isOwn(results: Results): boolean {
  return playsOwnText(results) || loopsNamed(results).length > 0;
}

/** The whole benchmark plays a few recordings too, so it takes half of the results to make a report a user's. */
export function isOwnRun(stored: readonly Results[]): boolean {
  return stored.length > 0 && stored.filter(isOwn).length >= stored.length / 2;
}

/** What `--loops` named. */
export function loopsNamed({ provenance }: Results): string[] {
  return / --loops (.+?)(?= --|$)/.exec(provenance.command)?.[1]?.split(",") ?? [];
}

/** The user's own results come first, and of those the latest. */
export function ownFirst(stored: readonly Results[]): Results[] {
  return stored.toSorted(
    (a, b) =>
      Number(isOwn(b)) - Number(isOwn(a)) || b.provenance.date.localeCompare(a.provenance.date),
  );
}
