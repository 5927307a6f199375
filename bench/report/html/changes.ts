// The details of a before and after: what changed in each suite, and what else differs.
import { figure } from "../../core/numbers.ts";
import { html } from "../../core/page/html.ts";
import type { Results } from "../../core/results.ts";
import { READING, suiteChanges } from "../compare.ts";
import { folded, list, type Part, table } from "./elements.ts";
import { runText } from "./suites.ts";

/** A suite can hold thousands of figures. The clearest changes come first. */
const MAX_CHANGES = 100;

export function changesPart(pairs: readonly (readonly [Results, Results])[]): Part {
  const suites = pairs.map(([before, after]) => {
    const { summary, warnings, unmatched, changes } = suiteChanges(before, after);
    const more = changes.rows.length - MAX_CHANGES;
    const notes = more > 0 ? [`Without --html, the command prints ${figure(more)} more.`] : [];
    return folded(summary, [
      list([`Before: ${runText(before)}`, `After: ${runText(after)}`, ...warnings, ...unmatched]),
      table(`Changes in ${after.suite}`, {
        ...changes,
        rows: changes.rows.slice(0, MAX_CHANGES),
        notes,
      }),
    ]);
  });
  return {
    id: "details",
    title: "Every change",
    intro: READING,
    content: html`<div class="card">${suites}</div>`,
  };
}
