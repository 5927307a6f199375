// Puts stored results together with their suites, for the commands that store or show them.
import { isSuite, loadSuite, SUITE_NAMES } from "../catalogue.ts";
import type { Results } from "../core/results.ts";
import type { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import { type Entry, plainView } from "../report/entry.ts";
import { suiteSummary, userReport, writeReport } from "../report/report.ts";
import { withoutQuotes } from "../report/user/quotes.ts";

/** `written` names the suites whose results the command will write. */
export function prepareStore(store: Store, written: readonly string[]): Results[] {
  const stored = store.readAll(SUITE_NAMES); // It must be readable, or the report would fail at the end.
  store.prepare(written);
  return stored;
}

export async function storeResults(store: Store, results: Results, quote = false): Promise<void> {
  store.write(quote ? results : withoutQuotes(results));
  await rebuildReport(store, await entriesIn(store, quote));
  notify(`Wrote ${store.pathOf(results.suite)} and ${store.reportPath}.`);
}

export async function printSummary(results: Results): Promise<void> {
  console.log(suiteSummary(await entryOf(results)));
}

/** Loads the suite of the results, which also registers its metrics. */
export async function entryOf(results: Results): Promise<Entry> {
  const { suite } = results;
  return { ...results, view: isSuite(suite) ? await loadSuite(suite) : plainView(suite) };
}

/** The entries hold no text of a user's conversation, unless `quote` is set. */
export function entriesIn(store: Store, quote = false): Promise<Entry[]> {
  const stored = store.readAll(SUITE_NAMES);
  return Promise.all((quote ? stored : stored.map(withoutQuotes)).map(entryOf));
}

/** Outside the published store, one run of a user's makes the report theirs. */
export function isStudyReport(store: Store, stored: readonly Results[]): boolean {
  if (store.isPublished) return true;
  return (
    stored.every(({ owner }) => owner === "study") && stored.some(({ suite }) => isSuite(suite))
  );
}

export async function rebuildReport(store: Store, entries: readonly Entry[]): Promise<void> {
  if (!isStudyReport(store, entries)) {
    return writeReport(store, userReport(entries, store), SUITE_NAMES);
  }
  const { refreshReadme, studyReport } = await import("../study/report.ts");
  await writeReport(store, studyReport(entries, store), SUITE_NAMES);
  if (store.readmePath) refreshReadme(store.readmePath, entries);
}
