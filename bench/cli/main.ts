import { Command, CommanderError } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { StoreFailure } from "../../shared/state/errors.ts";
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { notify } from "../core/terminal.ts";
import { stopLocal } from "../local/index.ts";

const program = new Command("loop-bench")
  .description("Measures what an agent framework costs and buys, against a hand-written loop.")
  .showHelpAfterError("Add --help to see the usage.")
  .configureOutput({
    writeErr: (text) => notify(text.trimEnd()),
    outputError: (text, write) => write(text.replace(/^error:/, "loop-bench:")),
  })
  .exitOverride();

const COMMANDS: [names: string[], load: () => Promise<(program: Command) => void>][] = [
  [["init"], async () => (await import("./init.ts")).addInit],
  [["run"], async () => (await import("./run.ts")).addRun],
  [["check"], async () => (await import("./check.ts")).addCheck],
  [["report"], async () => (await import("./report.ts")).addReport],
  [["advise"], async () => (await import("./advise.ts")).addAdvise],
  [["debate"], async () => (await import("./debate.ts")).addDebate],
  [["ask"], async () => (await import("./ask.ts")).addAsk],
  [["resume"], async () => (await import("./resume.ts")).addResume],
  [["replay"], async () => (await import("./replay.ts")).addReplay],
  [["import"], async () => (await import("./import.ts")).addImport],
  [["gateway"], async () => (await import("./gateway.ts")).addGateway],
  [["export", "merge"], async () => (await import("./k6.ts")).addK6],
  [["serve"], async () => (await import("./serve.ts")).addServe],
  [["peers"], async () => (await import("./peers.ts")).addPeers],
];

// Only the command that was named is loaded, which shortens its start. The help needs them all.
const named = COMMANDS.filter(([names]) => names.includes(process.argv[2] ?? ""));
for (const [, load] of named.length > 0 ? named : COMMANDS) (await load())(program);

// Without "--", npm keeps a flag for itself, and the command would do something else than was asked.
program.hook("preSubcommand", (_program, { options }) => {
  const { npm_package_name: project, npm_lifecycle_event: script } = process.env;
  if (project !== "agent-loop-bench") return;
  const kept = options.find((option) => {
    const name = option.name().replace(/^no-/, "").replaceAll("-", "_");
    return name !== "cache" && `npm_config_${name}` in process.env; // npm always sets its own cache.
  });
  if (!kept) return;
  throw new InputError(
    `npm took ${kept.long} for itself. Put -- before the flags: npm run ${script} -- ${kept.long}`,
  );
});

// A reader such as `head` may leave early. Progress is not worth a run, so only results end it.
process.stdout.on("error", () => process.exit(1));
process.stderr.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (
    error instanceof InputError ||
    error instanceof Failure ||
    error instanceof StoreFailure
  ) {
    notify(`loop-bench: ${error.message}`);
    process.exitCode = error instanceof InputError ? 2 : 1;
  } else if (/^(ENOSPC|EDQUOT)$/.test(Object(error).code)) {
    notify(`loop-bench: the disk is full (${errorText(error)}). Make room, and try again.`);
    process.exitCode = 1;
  } else {
    throw error; // A bug, which its stack helps to find.
  }
} finally {
  await stopLocal();
}
