import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { saveDocument } from "../core/page/document.ts";
import { pricesFrom, readSettings } from "../core/settings.ts";
import { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import { comparison, type Side } from "../report/compare.ts";
import { rebuildReport, shownResults } from "../report/report.ts";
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
      "the folder of the results and the report (default: results/ and REPORT.md)",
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
  const store = out ? new Store(out) : Store.published();
  const own = contentsOf(store, quote);
  const before = compare ? contentsOf(new Store(compare), quote) : undefined;
  if (html) {
    const { comparisonPage, reportPage } = await import("../report/html/index.ts");
    const prices = pricesFrom(readSettings(), undefined);
    const page = before
      ? comparisonPage(before.stored, own.stored, prices)
      : await reportPage(own.stored, prices);
    const target = html === true ? join(dirname(store.reportPath), "report.html") : html;
    saveDocument(target, "report", page);
    notify(`Wrote ${target}.`);
  } else if (before) {
    console.log(comparison(before, own));
  } else if (csv) {
    const { resultsCsv } = await import("../report/csv.ts");
    console.log(resultsCsv(own.stored).trimEnd());
  } else {
    store.prepare();
    await rebuildReport(store, quote);
    notify(`Wrote ${store.reportPath}.`);
  }
}

function contentsOf(store: Store, quote = false): Side {
  const stored = shownResults(store, quote);
  if (stored.length === 0) {
    throw new InputError(
      `there are no results in ${store.folder}. Make some with "loop-bench run".`,
    );
  }
  return { folder: store.folder, stored };
}
