// The two ends of a test on k6: `export k6` before it, and `merge` after it.
import { join } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { InputError } from "../../shared/input-error.ts";
import { Failure } from "../core/failure.ts";
import { counted } from "../core/numbers.ts";
import { Store } from "../core/store.ts";
import { terminalText } from "../core/terminal.ts";
import { readBudgets } from "../gate/budgets.ts";
import { exportK6 } from "../k6/export.ts";
import { mergeFiles } from "../k6/merge.ts";
import { suiteSummary } from "../report/report.ts";
import { readAgentFile } from "../runner/contestants/agent-file.ts";
import { warnOfTools } from "../runner/load/first-turn.ts";
import { conversationsIn } from "./gateway.ts";
import { prepareStore, storeResults } from "./storing.ts";
import { numberFrom, QUOTE_FLAG, someText, userPath, wholeNumber } from "./values.ts";

interface ExportFlags {
  readonly recording: string;
  readonly out: string;
  readonly budgets?: string;
  readonly concurrency: number;
  readonly thinkTime: number;
  readonly sample?: number;
  readonly seed: number;
}

export function defineExport(command: Command): void {
  command
    .command("k6")
    .description("write a k6 script that plays a recording to an agent's service")
    .argument("<agent>", "the agent's .json file", someText)
    .requiredOption("--recording <file>", "the conversations to play", userPath)
    .requiredOption("--out <dir>", "where to write the script and its data", userPath)
    .option("--budgets <file>", "turn this agent's budgets into thresholds", userPath)
    .option(
      "--concurrency <n>",
      "the script's virtual users, and the load of its budgets",
      wholeNumber(1, 1e7),
      10,
    )
    .option("--think-time <seconds>", "a user's time between two turns", numberFrom(0, 3_600), 0)
    .option("--sample <n>", "export only this many conversations", wholeNumber(1, 1e9))
    .option("--seed <n>", "chooses the sample", wholeNumber(0, 2 ** 32), 1)
    .action(runExport);
}

export function defineMerge(command: Command): void {
  command
    .argument("<files...>", "what k6 run --out json wrote, and each gateway's ledger")
    .requiredOption("--out <dir>", "where to write the results and a report", userPath)
    .option(...QUOTE_FLAG)
    .action(runMerge);
}

async function runExport(path: string, flags: ExportFlags): Promise<void> {
  const agent = readAgentFile(path);
  const budgets = flags.budgets ? readBudgets(flags.budgets) : [];
  const settings = { ...flags, budgets, thinkMs: Math.round(flags.thinkTime * 1000) };
  const { plan, leftOut } = await exportK6(agent, conversationsIn(flags.recording), settings);
  const thresholds = Object.entries(plan.options.thresholds).map(
    ([name, all]) => `${name} ${all.join(" and ")}`,
  );
  const variables = plan.variables.map((name) => ` -e ${name}=VALUE`).join("");
  const lines = [
    `Wrote a script for ${counted(Number(plan.tags.exported), "conversation")} in ${flags.out}. Its thresholds are: ${thresholds.join("; ")}.`,
    ...(leftOut.length > 0
      ? ["These budgets are no thresholds:", ...leftOut.map((line) => `  ${line}.`)]
      : []),
    "Point the service at a gateway with the same --recording, and run:",
    `  k6 run --no-usage-report -e BASE_URL=http://HOST:PORT${variables} --out json=k6.json ${quote(join(flags.out, "script.js"))}`,
  ];
  console.log(terminalText(lines.join("\n")));
  warnOfTools(path);
}

async function runMerge(
  files: string[],
  { out, quote }: { out: string; quote?: boolean },
): Promise<void> {
  const results = mergeFiles(files.map(userPath));
  const store = new Store(out);
  const earlier = prepareStore(store, [results.suite]).find(({ suite }) => suite === results.suite);
  if (earlier && !earlier.merged) {
    throw new InputError(
      `${store.pathOf(results.suite)} holds the results of a run. Choose another --out.`,
    );
  }
  await storeResults(store, results, quote);
  console.log(suiteSummary(results));
  if (results.problem) throw new Failure(results.problem);
}
