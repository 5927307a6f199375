import { type Command, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import { comparison, type Side } from "../report/compare.ts";
import { rebuildReport } from "../report/report.ts";
import { SUITE_NAMES } from "../suites/index.ts";
import { userPath } from "./values.ts";

interface ReportFlags {
  readonly out?: string;
  readonly csv?: boolean;
  readonly compare?: string;
}

export function addReport(program: Command): void {
  program
    .command("report")
    .description("rebuild the report from stored results")
    .option(
      "--out <dir>",
      "the folder of the results and the report (default: results/ and REPORT.md)",
      userPath,
    )
    .option("--csv", "print every figure as CSV, and write nothing")
    .addOption(
      new Option("--compare <dir>", "print what changed since the results there, and write nothing")
        .argParser(userPath)
        .conflicts("csv"),
    )
    .action(report);
}

async function report({ out, csv, compare }: ReportFlags): Promise<void> {
  const store = out ? new Store(out) : Store.published();
  const own = contentsOf(store);
  if (compare) {
    console.log(comparison(contentsOf(new Store(compare)), own));
  } else if (csv) {
    const { resultsCsv } = await import("../report/csv.ts");
    console.log(resultsCsv(own.stored).trimEnd());
  } else {
    await rebuildReport(store);
    notify(`Wrote ${store.reportPath}.`);
  }
}

function contentsOf(store: Store): Side {
  const stored = store.read(SUITE_NAMES);
  if (stored.length === 0) {
    throw new InputError(
      `there are no results in ${store.folder}. Make some with "loop-bench run".`,
    );
  }
  return { folder: store.folder, stored };
}
