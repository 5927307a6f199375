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

type Definition = (command: Command) => void;

const COMMANDS: Record<string, [description: string, load: () => Promise<Definition>]> = {
  init: [
    "write an agent file for this folder, and a CI workflow that runs the gate",
    async () => (await import("./init.ts")).defineInit,
  ],
  record: [
    "send your agent some users' messages, and store its calls, requests and answers",
    async () => (await import("./record.ts")).defineRecord,
  ],
  run: [
    "run suites, and write their results and the report",
    async () => (await import("./run.ts")).defineRun,
  ],
  check: [
    "judge budgets, or a change against a commit: exits 0 for pass, 1 for fail, 3 for inconclusive",
    async () => (await import("./check.ts")).defineCheck,
  ],
  report: [
    "rebuild the report from stored results",
    async () => (await import("./report.ts")).defineReport,
  ],
  advise: [
    "recommend your own loop or LangGraph, from stored results",
    async () => (await import("./advise.ts")).defineAdvise,
  ],
  debate: [
    "hold one debate, and show it as it happens",
    async () => (await import("./debate.ts")).defineDebate,
  ],
  ask: [
    "run one agent, with the evidence search tool",
    async () => (await import("./ask.ts")).defineAsk,
  ],
  resume: [
    "go on with a saved ask or debate, list its steps, or fork it",
    async () => (await import("./resume.ts")).defineResume,
  ],
  replay: [
    "show a trace as a timeline, or run it again with no model and no tool",
    async () => (await import("./replay.ts")).defineReplay,
  ],
  import: [
    "make a recording from transcripts, traces, logged calls or prompts",
    async () => (await import("./import.ts")).defineImport,
  ],
  gateway: [
    "stand between any agent and its model, count its tokens and explain its misses",
    async () => (await import("./gateway.ts")).defineGateway,
  ],
  export: [
    "write a load test for another tool",
    async () => (await import("./k6.ts")).defineExport,
  ],
  merge: [
    "make one result from k6's samples and the gateways' ledgers",
    async () => (await import("./k6.ts")).defineMerge,
  ],
  serve: [
    "offer one loop as an HTTP debate service, on loopback",
    async () => (await import("./serve.ts")).defineServe,
  ],
  peers: [
    "install the other frameworks, each in a folder of its own",
    async () => (await import("./peers.ts")).definePeers,
  ],
};

/** Only the command that was named is loaded, so the help starts at once. */
async function defineCommands([first, second]: readonly string[]): Promise<void> {
  for (const [name, [description, load]] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(description);
    if (name === (first === "help" ? second : first)) (await load())(command);
  }
}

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
  await defineCommands(process.argv.slice(2));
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
