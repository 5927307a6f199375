// Results hold free text in a difference's excerpts, in `problem`, and in a row's `note` and quotes.
// Results that passed through here hold no text of a conversation, and no end of a log.

import { counted, figure } from "../../core/numbers.ts";
import { hasInputs, type Parity, type Results } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { differenceText } from "../../runner/parity.ts";
import { unitOf } from "./scope.ts";

const LEFT_OUT =
  "The message may quote a conversation, so it is stored and shown only with --quote.";

export function withoutQuotes(results: Results): Results {
  if (!hasInputs(results.inputs)) return results;
  const parity = results.parity.map(placeOnly);
  if (results.inputs.texts.length === 0) return { ...results, parity };
  const rows = results.rows.map((row) => ({
    ...row,
    note: row.note && LEFT_OUT,
    examples: row.examples?.map(({ topic, text }) => ({ topic, text })),
  }));
  return { ...results, parity, rows, problem: problemOf(results) };
}

/** Keeps the place of the first difference and the extent of all. */
function placeOnly(pair: Parity): Parity {
  if (pair.firstDifference === null) return pair;
  const { place = "a place that is not stored", parts, surplus } = pair.difference ?? {};
  const difference = { place, parts, surplus };
  return { ...pair, difference, firstDifference: differenceText(difference, pair.loops) };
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
  const named = results.inputs.loops.length;
  const missing = named - new Set([...rows, ...unsupported].map(({ loop }) => loop)).size;
  const dropped =
    missing > 0 ? [`An error left out ${figure(missing)} of ${counted(named, "contestant")}.`] : [];
  const known = [...failed, ...dropped];
  return [...(known.length > 0 ? known : ["It did not end as planned."]), LEFT_OUT].join(" ");
}
