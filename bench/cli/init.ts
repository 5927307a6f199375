import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { explainingFailure } from "../../shared/text/files.ts";
import { whereTyped } from "../core/paths.ts";
import { outputOf } from "../core/system.ts";
import { terminalText } from "../core/terminal.ts";
import { agentFileFor, type Project, projectIn, USUAL_PORT } from "../gate/starter/project.ts";
import { workflowFor } from "../gate/starter/workflow.ts";
import { someText } from "./values.ts";

interface InitFlags {
  readonly name?: string;
  readonly start?: string;
  readonly recording: string;
}

export function defineInit(command: Command): void {
  command
    .option("--name <name>", "the agent's name in tables (default: the folder's)", someText)
    .option(
      "--start <command>",
      "what starts the service (default: what the project's files show)",
      someText,
    )
    .option(
      "--recording <file>",
      "the conversations that the gate plays",
      someText,
      "traffic.jsonl",
    )
    .action(init);
}

function init({ recording, ...given }: InitFlags): void {
  const folder = resolve(whereTyped("."));
  const root = outputOf(folder, "git", "rev-parse", "--show-toplevel") ?? folder;
  const project = { ...projectIn(folder), ...given };
  const workflow = workflowFor(project, { folder: relative(root, folder) || ".", recording });
  const lines = [
    create(join(folder, "agent.json"), agentFileFor(project), folder),
    create(join(root, ".github/workflows/loop-bench.yml"), workflow, folder),
    ...(project.server.kind ? [`The service is ${project.server.kind}.`] : []),
    "",
    ...stepsFor(project, recording, existsSync(resolve(folder, recording))).map(
      (step, at) => `${at + 1}. ${step}`,
    ),
    "",
    "The model is replayed, but your agent's tools really run. Point them at test data first.",
  ];
  console.log(terminalText(lines.join("\n")));
}

function stepsFor(
  { start, install, needsInstall, server, hasLoopBench }: Project,
  recording: string,
  isRecorded: boolean,
): string[] {
  return [
    !start &&
      `Add "start" to agent.json, with \${PORT} in its "url": no file shows how the service starts. Until then, it must be running on port ${USUAL_PORT}.`,
    !server.kind &&
      'Make "request" in agent.json fit your service, which must listen on PORT. Its path and its body are a guess.',
    needsInstall && `Install the agent: ${install}`,
    isRecorded
      ? `Commit ${recording}, once you know that it holds nothing private.`
      : `Record it, from your logs or a file with one prompt on each line: loop-bench record ./agent.json --from prompts.txt --out ${quote(recording)} --live --max-tokens 500000`,
    `Measure it: loop-bench run --quick --loops ./agent.json --recording ${quote(recording)}`,
    hasLoopBench
      ? "Commit the workflow."
      : "Set the repository variable LOOP_BENCH_PACKAGE to loop-bench's git URL or tarball, and commit the workflow.",
  ].filter((step) => typeof step === "string");
}

/** A file that exists is never replaced. */
function create(path: string, text: string, from: string): string {
  const shown = relative(from, path);
  if (existsSync(path)) return `Kept ${shown}, which exists. Delete it to get a new one.`;
  explainingFailure(shown, "new file", () => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
  });
  return `Wrote ${shown}.`;
}
