import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { rebuildReport } from "../report/report.ts";
import { Store } from "../results/store.ts";
import { SUITE_NAMES } from "../suites/index.ts";
import { notify } from "../terminal.ts";
import { userPath } from "./values.ts";

export function addReport(program: Command): void {
  program
    .command("report")
    .description("rebuild the report from stored results")
    .option(
      "--out <dir>",
      "the folder of the results and the report (default: results/ and REPORT.md)",
      userPath,
    )
    .action(async ({ out }: { out?: string }) => {
      const store = out ? new Store(out) : Store.published();
      if (store.read(SUITE_NAMES).length === 0) {
        throw new InputError(
          `there are no results in ${store.folder}. Make some with "loop-bench run".`,
        );
      }
      await rebuildReport(store);
      notify(`Wrote ${store.reportPath}.`);
    });
}
