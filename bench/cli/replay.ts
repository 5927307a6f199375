import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { Failure } from "../core/failure.ts";
import { counted } from "../core/numbers.ts";
import { terminalLine } from "../core/terminal.ts";
import type { LoopName } from "../registry.ts";
import { readTrace } from "../trace/format.ts";
import { rerun } from "../trace/rerun.ts";
import { timeline } from "../trace/timeline.ts";
import { anyLoop, userPath } from "./values.ts";

export function addReplay(program: Command): void {
  program
    .command("replay")
    .description("show a trace as a timeline, or run it again with no model and no tool")
    .argument("<trace...>", "files that --trace wrote")
    .option("--loop <name>", "run it again on this loop", anyLoop)
    .option("--html <file>", "write one trace, or two side by side, as an offline page", userPath)
    .action(replay);
}

interface ReplayFlags {
  readonly loop?: LoopName;
  readonly html?: string;
}

async function replay(paths: string[], { loop, html }: ReplayFlags): Promise<void> {
  if (html && loop)
    throw new InputError(
      "--html shows traces, and --loop runs them again. Give only one of the two.",
    );
  if (html && paths.length > 2)
    throw new InputError(`a page shows one trace or two, not ${paths.length}. Name fewer.`);
  const traces = paths.map((path) => ({ path, trace: readTrace(path && userPath(path)) }));
  if (html) {
    const { writePage } = await import("../trace/page/page.ts");
    await writePage(html, traces);
    console.log(terminalLine(`Wrote ${html}. Open it in a browser.`));
    return;
  }
  if (!loop) {
    console.log(traces.map(({ trace }) => timeline(trace).join("\n")).join("\n\n"));
    return;
  }
  let diverged = 0;
  for (const { path, trace } of traces) {
    const { matched, divergence } = await rerun(trace, loop);
    const same = counted(matched, "event");
    if (!divergence) {
      console.log(
        terminalLine(`${path}: ${loop} does the same, in all ${same} that a loop decides.`),
      );
      continue;
    }
    diverged++;
    console.log(terminalLine(`${path}: ${loop} diverges after ${same}, at ${divergence.where}.`));
    console.log(
      `  trace:  ${terminalLine(divergence.was)}\n  replay: ${terminalLine(divergence.now)}`,
    );
  }
  if (diverged > 0) throw new Failure(`the replay diverged from ${counted(diverged, "trace")}.`);
}
