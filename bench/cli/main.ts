import { Command, CommanderError } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { StoreFailure } from "../../shared/state/errors.ts";
import { Failure } from "../core/failure.ts";
import { notify } from "../core/terminal.ts";
import { stopLocal } from "../local/index.ts";
import { addAdvise } from "./advise.ts";
import { addAsk } from "./ask.ts";
import { addCheck } from "./check.ts";
import { addDebate } from "./debate.ts";
import { addGateway } from "./gateway.ts";
import { addImport } from "./import.ts";
import { addInit } from "./init.ts";
import { addK6 } from "./k6.ts";
import { addPeers } from "./peers.ts";
import { addReplay } from "./replay.ts";
import { addReport } from "./report.ts";
import { addResume } from "./resume.ts";
import { addRun } from "./run.ts";
import { addServe } from "./serve.ts";

const program = new Command("loop-bench")
  .description("Measures what an agent framework costs and buys, against a hand-written loop.")
  .showHelpAfterError("Add --help to see the usage.")
  .configureOutput({
    writeErr: (text) => notify(text.trimEnd()),
    outputError: (text, write) => write(text.replace(/^error:/, "loop-bench:")),
  })
  .exitOverride();

for (const add of [
  addInit,
  addRun,
  addCheck,
  addReport,
  addAdvise,
  addDebate,
  addAsk,
  addResume,
  addReplay,
  addImport,
  addGateway,
  addK6,
  addServe,
  addPeers,
])
  add(program);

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
  } else {
    throw error; // A bug, which its stack helps to find.
  }
} finally {
  await stopLocal();
}
