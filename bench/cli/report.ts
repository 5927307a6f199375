import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { SCRATCH } from "../core/own-files.ts";
import { saveDocument } from "../core/page/document.ts";
import { whereTyped } from "../core/paths.ts";
import { ownPricesIn, readSettings } from "../core/settings.ts";
import { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import type { Entry } from "../report/entry.ts";
import { entriesIn, isStudyReport, rebuildReport } from "./storing.ts";
import { userPath } from "./values.ts";

interface ReportFlags {
  readonly out?: string;
  readonly csv?: boolean;
  readonly compare?: string;
  readonly html?: string | true;
  readonly quote?: boolean;
}

export function defineReport(command: Command): void {
  command
    .option(
      "--out <dir>",
      "the folder of the results and the report (default: results/ and REPORT.md, or else scratch/)",
      userPath,
    )
    .option("--csv", "print every figure as CSV, and write nothing")
    .addOption(
      new Option("--compare <dir>", "show what changed since the results there")
        .argParser(userPath)
        .conflicts("csv"),
    )
    .addOption(
      new Option("--html [file]", "write one page to send (default: report.html beside the report)")
        .argParser(userPath)
        .conflicts("csv"),
    )
    .option("--quote", "show the excerpts and error messages that a run with --quote stored")
    .action(report);
}

async function report({ out, csv, compare, html, quote }: ReportFlags): Promise<void> {
  const published = Store.published();
  const isPublished = !out && (existsSync(published.folder) || !existsSync(whereTyped(SCRATCH)));
  const store = isPublished ? published : new Store(out ?? whereTyped(SCRATCH));
  const stored = await contentsOf(store, quote);
  const before = compare
    ? { folder: compare, stored: await contentsOf(new Store(compare), quote) }
    : undefined;
  if (html) {
    const target = html === true ? join(dirname(store.reportPath), "report.html") : html;
    saveDocument(target, "report", await htmlPage(store, stored, before?.stored));
    notify(`Wrote ${target}.`);
  } else if (before) {
    const { comparison } = await import("../report/compare.ts");
    console.log(comparison(before, { folder: store.folder, stored }));
  } else if (csv) {
    const { resultsCsv } = await import("../report/csv.ts");
    console.log(resultsCsv(stored).trimEnd());
  } else {
    store.prepare();
    await rebuildReport(store, stored);
    notify(`Wrote ${store.reportPath}.`);
  }
}

async function htmlPage(store: Store, entries: Entry[], before?: Entry[]): Promise<string> {
  const { comparisonPage, reportPage } = await import("../report/html/index.ts");
  const study = isStudyReport(store, entries) ? await import("../study/page.ts") : undefined;
  const prices = ownPricesIn(readSettings());
  if (before) return comparisonPage(before, entries, prices, study?.mainOf(entries));
  return (study?.studyPage ?? reportPage)(entries, prices);
}

async function contentsOf(store: Store, quote = false): Promise<Entry[]> {
  const entries = await entriesIn(store, quote);
  if (entries.length === 0) {
    throw new InputError(
      `there are no results in ${store.folder}. Make some with "loop-bench run".`,
    );
  }
  return entries;
}
