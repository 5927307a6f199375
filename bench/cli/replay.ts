import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { textLines } from "../../shared/text/files.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { counted } from "../core/numbers.ts";
import { saveDocument } from "../core/page/document.ts";
import { terminalLine } from "../core/terminal.ts";
import { readTrace } from "../demo/trace/format.ts";
import { rerun } from "../demo/trace/rerun.ts";
import { timeline } from "../demo/trace/timeline.ts";
import type { LoopName } from "../registry.ts";
import { readRecording } from "../traffic/recording.ts";
import { anyLoop, userPath, wholeNumber } from "./values.ts";

export function defineReplay(command: Command): void {
  command
    .argument("<trace...>", "files that --trace wrote, or with --html a recording")
    .option("--loop <name>", "run it again on this loop", anyLoop)
    .option(
      "--html <file>",
      "write one trace, two side by side, or a recorded conversation as an offline page",
      userPath,
    )
    .option(
      "--conversation <n>",
      "which conversation of a recording, counted from 1 (default: 1)",
      wholeNumber(0, 1e9),
    )
    .action(replay);
}

interface ReplayFlags {
  readonly loop?: LoopName;
  readonly html?: string;
  readonly conversation?: number;
}

async function replay(paths: string[], { loop, html, conversation }: ReplayFlags): Promise<void> {
  if (html && loop)
    throw new InputError(
      "--html shows traces, and --loop runs them again. Give only one of the two.",
    );
  const recording = paths.find((path) => path && isRecording(userPath(path)));
  if (recording) {
    if (html && paths.length === 1) return showRecording(userPath(recording), html, conversation);
    throw new InputError(
      `${recording} is a recording. To see one of its conversations, name it alone with --html FILE. To play it, use run --recording.`,
    );
  }
  if (conversation !== undefined)
    throw new InputError("--conversation is for a recording. Leave it out for a trace.");
  if (html && paths.length > 2)
    throw new InputError(`a page shows one trace or two, not ${paths.length}. Name fewer.`);
  const traces = paths.map((path) => ({ path, trace: readTrace(path && userPath(path)) }));
  if (html) {
    const { writePage } = await import("../demo/trace/page/page.ts");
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

function isRecording(path: string): boolean {
  for (const line of textLines(path, "trace", Number.POSITIVE_INFINITY, { mayBeCutOff: true })) {
    if (!line.trim()) continue;
    const header = parseJson(line);
    return isRecord(header) && header.kind === "recording";
  }
  return false;
}

async function showRecording(path: string, target: string, number = 1): Promise<void> {
  const { conversationIn } = await import("../demo/trace/page/recorded.ts");
  const { recordingPage } = await import("../demo/trace/page/recording-page.ts");
  const recording = readRecording(path);
  const shown = conversationIn(recording, number);
  saveDocument(target, "replay", await recordingPage(recording, number, shown));
  const others = shown.count > 1 ? " --conversation N chooses another." : "";
  console.log(
    terminalLine(
      `Wrote ${target}, with conversation ${number} of ${shown.count}. Open it in a browser.${others}`,
    ),
  );
}
