import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { explainingFailure } from "../../shared/text/files.ts";
import { whereTyped } from "../core/paths.ts";
import { outputOf } from "../core/system.ts";
import { terminalText } from "../core/terminal.ts";
import { agentFileFor, projectIn, workflowFor } from "../gate/starter.ts";
import { someText } from "./values.ts";

interface InitFlags {
  readonly name?: string;
  readonly start?: string;
  readonly recording: string;
}

export function defineInit(command: Command): void {
  command
    .option("--name <name>", "the agent's name in tables (default: the folder's)", someText)
    .option("--start <command>", "what starts the service (default: a guess)", someText)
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
    "",
    `1. Make agent.json fit your service. It starts \`${project.start}\`, which must listen on PORT, and posts each message to /chat.`,
    ...(existsSync(resolve(folder, recording))
      ? [`2. Commit ${recording}, once you know that it holds nothing private.`]
      : [`2. Make a recording from your logs: loop-bench import LOGS --out ${recording}`]),
    `3. Try it: loop-bench run --quick --loops handwritten,./agent.json --recording ${recording}`,
    project.hasLoopBench
      ? "4. Commit the workflow."
      : "4. Set the repository variable LOOP_BENCH_PACKAGE to loop-bench's git URL or tarball, and commit the workflow.",
    "",
    "The model is replayed, but your agent's tools really run. Point them at test data first.",
  ];
  console.log(terminalText(lines.join("\n")));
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
