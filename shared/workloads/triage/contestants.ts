// The two contestants that ask no model.
import { blockedLine, causeLine, ENTRY_POINT } from "./brief.ts";
import { analyse, filesUnder, judgeLogs, type Procedure, type Steps } from "./procedure.ts";

const KNOWN_EXITS: Readonly<Record<number, string>> = {
  2: `The script leaves the judgement to a person.\n${blockedLine("other")}`,
  3: blockedLine("no-logs"),
};

/** One entry point, and a list of known exit codes. */
function* fixedScript(folder: string): Steps<string> {
  const { exitCode, cause } = yield* analyse(`${folder}/${ENTRY_POINT}`, folder);
  if (cause) return causeLine(cause);
  if (exitCode === undefined) return `${ENTRY_POINT} did not run.`;
  return KNOWN_EXITS[exitCode] ?? `${ENTRY_POINT} gave no cause, with exit code ${exitCode}.`;
}

/** A branch for each known fault, each as wide as a careful engineer would make it. */
function* branchingScript(folder: string): Steps<string> {
  const files = yield* filesUnder(folder);
  if (!files) return blockedLine("no-folder");

  // In its place, or else in any subfolder.
  const usual = `${folder}/${ENTRY_POINT}`;
  const script = files.includes(usual) ? usual : files.find((f) => f.endsWith(`/${ENTRY_POINT}`));
  if (script) {
    const { cause } = yield* analyse(script, folder);
    if (cause) return causeLine(cause);
  }

  // No script, a crash, a judgement handed back, or any other ending without a cause.
  const logs = files.filter((file) => file.startsWith(`${folder}/logs/`) || file.endsWith(".log"));
  return yield* judgeLogs(logs);
}

export const SCRIPT_CONTESTANTS = {
  "fixed-script": fixedScript,
  "branching-script": branchingScript,
} satisfies Record<string, Procedure>;
