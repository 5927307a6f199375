// Results hold free text in three fields: `firstDifference`, `problem` and a row's `note`.
// Results that passed through here hold no text of a conversation, and no end of a log.

import { counted, figure } from "../../core/numbers.ts";
import type { Parity, Results } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { noteWithoutQuotes } from "../../suites/gateway/row.ts";
import { partsOfDifference } from "../../suites/sentences.ts";
import { unitOf } from "./scope.ts";
import { isOwn, loopsNamed, playsOwnText } from "./whose.ts";

const LEFT_OUT =
  "The message may quote a conversation, so it is stored and shown only with --quote.";

export function withoutQuotes(results: Results): Results {
  if (!isOwn(results)) return results;
  const parity = results.parity.map(placeOnly);
  if (!playsOwnText(results)) return { ...results, parity };
  const rows = results.rows.map((row) => ({
    ...row,
    note: row.note && (results.suite === "gateway" ? noteWithoutQuotes(row.note) : LEFT_OUT),
  }));
  return { ...results, parity, rows, problem: problemOf(results) };
}

/** Keeps the place of the first difference and the extent of all, which stand around the excerpts. */
function placeOnly(pair: Parity): Parity {
  if (pair.firstDifference === null) return pair;
  const { first, extent } = partsOfDifference(pair.firstDifference);
  return { ...pair, firstDifference: first.split(":", 1).join("") + extent };
}

/** An error can repeat anything that was said, so the problem is told again from the figures. */
function problemOf(results: Results): string | undefined {
  const { suite, problem, rows, merged, unsupported = [] } = results;
  // A gateway's problem is its cap, and that of a merge with no failure is a count that is off.
  if (!problem || suite === "gateway" || (merged && !total(rows, "failures"))) return problem;
  const failed = [...Map.groupBy(rows, ({ loop }) => loop)].flatMap(([loop, own]) => {
    const count = total(own, "failures", "untimedFailures");
    return count > 0 ? `On ${loop}, ${counted(count, unitOf(results))} failed.` : [];
  });
  const named = loopsNamed(results).length;
  const missing = named - new Set([...rows, ...unsupported].map(({ loop }) => loop)).size;
  const dropped =
    missing > 0 ? [`An error left out ${figure(missing)} of ${counted(named, "contestant")}.`] : [];
  const known = [...failed, ...dropped];
  return [...(known.length > 0 ? known : ["It did not end as planned."]), LEFT_OUT].join(" ");
}
