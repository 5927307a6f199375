// LangGraph 0.2 on the debate, and LangGraph in Python on conversations, each beside a hand-written loop.
// LangGraph 0.2 drops any text beside a tool call, so its prompts differ. The Python agents have only the tools of
// examples/bookshop.jsonl, so on another recording their tokens leave out the tools' results.
import { join } from "node:path";
import { InputError } from "../../../../shared/input-error.ts";
import { STEADY_ROUNDS } from "../../../core/comparison.ts";
import { notify } from "../../../core/terminal.ts";
import { LANGCHAIN, versionsFrom } from "../../../runner/contestants/packages.ts";
import { isInstalled, peerFolder, refuseMissing } from "../../../runner/contestants/peers.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import type { Suite } from "../../../suites/suite.ts";
import { runDebates } from "../debate/index.ts";
import { pythonInstalls, runPython } from "./python.ts";
import { EARLIER, HAND, TODAY, versionsText } from "./rows.ts";
import { versionsSection, versionsSummary } from "./view.ts";

export const versionsSuite: Suite = {
  name: "versions",
  question: "What do LangGraph 0.2 and LangGraph in Python cost, each against a hand-written loop?",
  check,
  leftOut({ loops }): string | undefined {
    if (loops) return "it takes no --loops";
    if (isInstalled(EARLIER) && pythonInstalls().length === 0) return undefined;
    return "its packages are not all installed: `--suite versions` says how to install them";
  },
  run,
  summary: versionsSummary,
  section: versionsSection,
};

function check({ loops, source }: SuiteOptions): void {
  if (loops) {
    throw new InputError(
      "the versions suite has its own contestants. Leave out --loops, or choose another --suite.",
    );
  }
  if (source.live || source.runs) {
    throw new InputError(
      "the versions suite takes only a recording of conversations, or none. Leave out --live, --local, --base-url and --recording, or choose another --suite.",
    );
  }
  refuseMissing([EARLIER]);
  const installs = pythonInstalls();
  if (installs.length === 0) return;
  throw new InputError(
    `the Python agents' packages are not installed. With Python 3.11 or later, run:\n${installs.join("\n")}`,
  );
}

async function run(given: SuiteOptions): Promise<Measured> {
  const { quick, concurrency, profile = "fast", rounds = quick ? 2 : STEADY_ROUNDS } = given;
  const options = { ...given, profile, rounds, workload: undefined, baseline: undefined };
  notify("LangGraph 0.2, on the debate.");
  const debates = await runEarlier({
    ...options,
    concurrency: concurrency ?? (quick ? [10] : [10, 100]),
  });
  notify("The Python agents, on conversations.");
  const python = await runPython({ ...options, concurrency: concurrency ?? [1, 10] });
  return {
    ...python,
    rows: [...debates.rows, ...python.rows],
    parity: [...debates.parity, ...python.parity],
    problem: [debates.problem, python.problem].filter(Boolean).join("\n") || undefined,
  };
}

async function runEarlier(options: SuiteOptions): Promise<Measured> {
  const loops = [HAND, EARLIER, TODAY] as const;
  const measured = await runDebates({ ...options, source: SIMULATED, loops });
  // The peer has no `langchain` of its own, and would find today's.
  const scoped = LANGCHAIN.filter((name) => name !== "langchain");
  const notes: Record<string, string> = {
    [EARLIER]: versionsText(versionsFrom(join(peerFolder(EARLIER), "package.json"), scoped)),
    [TODAY]: versionsText(versionsFrom(import.meta.url, LANGCHAIN)),
  };
  return { ...measured, rows: measured.rows.map((row) => ({ ...row, note: notes[row.loop] })) };
}
