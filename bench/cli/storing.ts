// How `run`, `gateway` and `merge` store their results.
import type { Results } from "../core/results.ts";
import type { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import { withoutQuotes } from "../report/own/quotes.ts";
import { rebuildReport } from "../report/report.ts";
import { SUITE_NAMES } from "../suites/index.ts";

/** `written` names the suites whose results the command will write. */
export function prepareStore(store: Store, written: readonly string[]): Results[] {
  const stored = store.read(SUITE_NAMES); // It must be readable, or the report would fail at the end.
  store.prepare(written);
  return stored;
}

export async function storeResults(store: Store, results: Results, quote = false): Promise<void> {
  store.write(quote ? results : withoutQuotes(results));
  await rebuildReport(store, quote);
  notify(`Wrote ${store.pathOf(results.suite)} and ${store.reportPath}.`);
}
