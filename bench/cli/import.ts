import type { Command } from "commander";
import { clip } from "../../shared/text/strings.ts";
import { counted, figure, listed } from "../core/numbers.ts";
import { notify, terminalJson, terminalText } from "../core/terminal.ts";
import { pairReader } from "../gateway/logged.ts";
import { type Imported, type ImportOptions, importFiles } from "../traffic/import/index.ts";
import type { RecordingSize } from "../traffic/writer.ts";
import { someText, userPath, wholeNumber } from "./values.ts";

export function defineImport(command: Command): void {
  command
    .argument("<files...>", "the form of each is told by its content")
    .requiredOption("--out <recording>", "the new file", userPath)
    .option("--tools <file>", "tool schemas, for conversations that hold none", userPath)
    .option("--limit <n>", "take only the first conversations", wholeNumber(1, 1e9))
    .option("--credit <text>", "whose data it is, which reports then say", someText)
    .option("--redact", "replace e-mail addresses, phone numbers and card numbers")
    .option("--json", "print the counts as JSON")
    .action(runImport);
}

function runImport(files: string[], flags: ImportOptions & { json?: boolean }): void {
  const { totals, skipped, doubts, redacted, undescribedTools, promptFiles } = importFiles(
    files.map(userPath),
    flags,
    pairReader(),
  );
  const { calls, inputTokens } = totals;
  const lines = [
    `Took ${totalsText(totals)}.`,
    ...(calls === 0 ? ["No reply was recorded, so the simulator will answer."] : []),
    ...(inputTokens === null ? [] : [`The providers counted ${figure(inputTokens)} input tokens.`]),
    ...(skipped.counts.length > 0 ? ["Skipped:", ...skipped.lines()] : ["Nothing was skipped."]),
    ...(doubts.counts.length > 0 ? ["Taken with a doubt:", ...doubts.lines()] : []),
    ...(redacted ? [redactedText(redacted)] : []),
  ];
  const summary = { ...totals, skipped: skipped.counts, doubts: doubts.counts, redacted };
  console.log(flags.json ? terminalJson(summary) : terminalText(lines.join("\n")));
  for (const path of promptFiles) {
    notify(`Each line of ${path} was read as a prompt.`);
  }
  if (undescribedTools.length > 0) {
    notify(
      `No schema was found for ${clip(listed(undescribedTools), 200)}, so requests will have fewer tokens than the real ones. --tools FILE adds schemas.`,
    );
  }
  notify(`Wrote ${flags.out}. Play it with: loop-bench run --recording ${flags.out}`);
}

function redactedText({ emails, phones, cards }: NonNullable<Imported["redacted"]>): string {
  const kinds = [
    `${figure(emails)} e-mail address${emails === 1 ? "" : "es"}`,
    counted(phones, "phone number"),
    counted(cards, "card number"),
  ];
  return `Replaced ${listed(kinds)}. Names and postal addresses are not found, so read the recording before you commit it.`;
}

/** Such as "2 conversations, with 5 turns, 8 calls and 3 tool calls". */
export function totalsText({ conversations, turns, calls, toolCalls }: RecordingSize): string {
  const parts = [counted(turns, "turn"), counted(calls, "call"), counted(toolCalls, "tool call")];
  return `${counted(conversations, "conversation")}, with ${listed(parts)}`;
}
