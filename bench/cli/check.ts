import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { errorText } from "../../shared/text/strings.ts";
import { isSuite, loadSuite } from "../catalogue.ts";
import { checkReplaceable, holdFolder, removeOwn, SCRATCH, writeOwn } from "../core/own-files.ts";
import { whereTyped } from "../core/paths.ts";
import { Store } from "../core/store.ts";
import { exitOnSignals } from "../core/system.ts";
import { notify, terminalJson } from "../core/terminal.ts";
import { type Tolerances, tolerancesIn } from "../gate/against/tolerances.ts";
import { type Budget, readBudgets } from "../gate/budgets.ts";
import { type GateFlags, planGate } from "../gate/gate.ts";
import { type Check, type Judged, judgeSuite, overall, withoutQuotes } from "../gate/judge.ts";
import { junitXml, markdownSummary, terminalSummary } from "../gate/outputs.ts";
import { anyLoop, listOf, QUOTE_FLAG, someText, userPath, wholeNumber } from "./values.ts";

interface CheckFlags extends GateFlags {
  readonly budgets?: string;
  readonly results?: string;
  readonly out: string;
  readonly quote?: boolean;
  readonly json?: boolean;
}

const USUAL_OUT = `${SCRATCH}/check`;
const [JUNIT, SUMMARY] = ["junit.xml", "summary.md"];
const EXIT_CODES = { pass: 0, fail: 1, unmeasured: 2, inconclusive: 3 };

export function defineCheck(command: Command): void {
  command
    .option("--against <ref>", "compare the working tree with this git commit", someText)
    .option("--loops <names>", "what to compare, such as ./agent.json", listOf(anyLoop))
    .option("--recording <file>", "the conversations to play to them", userPath)
    .option("--workload <file>", "your own task, for loops", someText)
    .option("--sample <n>", "judge only this many conversations", wholeNumber(1, 1e9))
    .option(
      "--tolerance <list>",
      "how many percent worse a metric may get, such as inputTokens=5,cpuMsPerTurn=20",
      tolerances,
    )
    .option("--budgets <file>", "default with no --loops: bench/budgets.json", userPath)
    .addOption(
      new Option("--results <dir>", "judge stored results, and measure nothing")
        .argParser(userPath)
        .conflicts(["against", "rounds", "loops", "recording", "workload", "sample", "tolerance"]),
    )
    .option(
      "--rounds <n>",
      "default: 4, and against a commit as many as it takes, up to 12",
      wholeNumber(2, 50),
    )
    .option("--out <dir>", `where to write ${JUNIT} and ${SUMMARY}`, userPath, USUAL_OUT)
    .option(...QUOTE_FLAG)
    .option("--json", "print { verdict, checks, headlines, remarks } as JSON, and no table")
    .action(check);
  command.parent?.hook("preSubcommand", ({ args }) => removeVerdict(args));
}

/** It goes before the flags are checked, so that no way to fail leaves an earlier pass behind. */
function removeVerdict(args: string[]): void {
  const options = { out: { type: "string" }, help: { type: "boolean", short: "h" } } as const;
  const { out, help } = parseArgs({ args, options, strict: false }).values;
  const folder = typeof out === "string" ? whereTyped(out.trim()) : USUAL_OUT;
  if (help || !folder || !existsSync(folder)) return;
  holdFolder(folder);
  for (const name of [JUNIT, SUMMARY]) removeOwn(join(folder, name));
}

function tolerances(text: string, earlier?: Tolerances): Tolerances {
  try {
    return { ...earlier, ...tolerancesIn(text) };
  } catch (error) {
    throw new InvalidArgumentError(errorText(error));
  }
}

async function check(flags: CheckFlags): Promise<void> {
  const namesOwn = flags.loops ?? flags.recording ?? flags.workload;
  const path =
    flags.budgets ?? (namesOwn ? undefined : join(import.meta.dirname, "../budgets.json"));
  const budgets = path === undefined ? [] : readBudgets(path);
  exitOnSignals();
  const [junit, summary] = [join(flags.out, JUNIT), join(flags.out, SUMMARY)];
  for (const file of [junit, summary]) checkReplaceable(file);
  const { results, quote } = flags;
  // Stored results may be of a suite that this release cannot run.
  const names = budgets.map(({ suite }) => suite).filter((name) => !results || isSuite(name));
  const suites = await Promise.all(names.map(loadSuite));
  const judge = results
    ? async () => ({ checks: judgeStored(budgets, new Store(results)) })
    : planGate(budgets, suites, flags);
  holdFolder(flags.out);
  const judged: Judged = await judge();
  const verdict = overall(judged.checks);
  console.log(
    flags.json
      ? terminalJson({ verdict, headlines: [], remarks: [], ...judged })
      : terminalSummary(judged),
  );
  const stored = quote ? judged.checks : judged.checks.map(withoutQuotes);
  writeOwn(junit, junitXml(stored));
  writeOwn(summary, markdownSummary({ ...judged, checks: stored }));
  notify(`Wrote ${junit} and ${summary}.`);
  process.exitCode = EXIT_CODES[verdict];
}

function judgeStored(budgets: readonly Budget[], store: Store): Check[] {
  return [...Map.groupBy(budgets, ({ suite }) => suite)].flatMap(([suite, own]) => {
    const [results] = store.read([suite]);
    if (!results) {
      throw new InputError(
        `the budgets on ${suite} match no row: there is no ${store.pathOf(suite)}. Run that suite first.`,
      );
    }
    if (own.some(({ recording }) => recording) && results.provenance.source !== "recorded") {
      throw new InputError(
        `the budgets on ${suite} match no row: they name a recording, and ${store.pathOf(suite)} is not from one. Run that suite with --recording.`,
      );
    }
    return judgeSuite(suite, results, own);
  });
}
