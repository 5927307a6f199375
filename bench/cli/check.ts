import { join } from "node:path";
import { type Command, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { ROOT } from "../core/paths.ts";
import { replaceFile, Store } from "../core/store.ts";
import { exitOnSignals } from "../core/system.ts";
import { notify, terminalJson } from "../core/terminal.ts";
import { compareWithCommit } from "../gate/against.ts";
import { type Budget, readBudgets } from "../gate/budgets.ts";
import { checkOut } from "../gate/checkout.ts";
import { type Check, judgeSuite, overall } from "../gate/judge.ts";
import { measureAndJudge, planRuns } from "../gate/measure.ts";
import { junitXml, markdownSummary, terminalSummary } from "../gate/outputs.ts";
import { AGENT_NAMES } from "../registry.ts";
import { someText, userPath, wholeNumber } from "./values.ts";

interface CheckFlags {
  readonly budgets?: string;
  readonly results?: string;
  readonly against?: string;
  readonly rounds?: number;
  readonly out: string;
  readonly json?: boolean;
}

const ROUNDS = 4;
const AGAINST_ROUNDS = 6;
const EXIT_CODES = { pass: 0, fail: 1, inconclusive: 3 };

export function addCheck(program: Command): void {
  program
    .command("check")
    .description(
      "hold the loops to their budgets: exits 0 for pass, 1 for fail, 3 for inconclusive",
    )
    .option("--budgets <file>", "default: bench/budgets.json", userPath)
    .addOption(
      new Option("--results <dir>", "judge stored results, and measure nothing")
        .argParser(userPath)
        .conflicts(["against", "rounds"]),
    )
    .option("--against <ref>", "also compare CPU per call with this git commit", someText)
    .option(
      "--rounds <n>",
      `default: ${ROUNDS}, and ${AGAINST_ROUNDS} against a commit`,
      wholeNumber(2, 50),
    )
    .option("--out <dir>", "where to write junit.xml and summary.md", userPath, "scratch/check")
    .option("--json", "print { verdict, checks } as JSON, and no table")
    .action(check);
}

async function check(flags: CheckFlags): Promise<void> {
  const budgets = readBudgets(flags.budgets ?? join(ROOT, "bench/budgets.json"));
  const checks = flags.results
    ? judgeStored(budgets, new Store(flags.results))
    : await measure(budgets, flags);
  console.log(
    flags.json ? terminalJson({ verdict: overall(checks), checks }) : terminalSummary(checks),
  );
  new Store(flags.out).prepare();
  const [junit, summary] = [join(flags.out, "junit.xml"), join(flags.out, "summary.md")];
  replaceFile(junit, junitXml(checks));
  replaceFile(summary, markdownSummary(checks));
  notify(`Wrote ${junit} and ${summary}.`);
  process.exitCode = EXIT_CODES[overall(checks)];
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

async function measure(
  budgets: readonly Budget[],
  { against, rounds, out }: CheckFlags,
): Promise<Check[]> {
  exitOnSignals();
  const runs = planRuns(budgets, rounds ?? ROUNDS);
  const earlier = against === undefined ? undefined : checkOut(against);
  new Store(out).prepare();
  const checks: Check[] = [];
  for (const run of runs) checks.push(...(await measureAndJudge(run)));
  if (!earlier) return checks;
  const loops = AGENT_NAMES.filter((name) => budgets.some(({ loop }) => loop === name));
  return [
    ...checks,
    ...(await compareWithCommit({ earlier, loops, rounds: rounds ?? AGAINST_ROUNDS })),
  ];
}
