// Steps that the scripts and the scripted model share, so that none of them reads a log better.
import type { ToolArguments } from "../../agent/tools.ts";
import { blockedLine, causeLine, LIST_TOOL, READ_TOOL, RUN_TOOL } from "./brief.ts";

/** Yields tool calls, and is handed the text of each result. It has no other view of the task. */
export type Steps<T> = Generator<{ name: string; args: ToolArguments }, T, string>;

/** From the folder that the request names to an answer. */
export type Procedure = (folder: string) => Steps<string>;

const MORE = /\n\[More follows, from offset (\d+)\.\]$/;
const LOG_LINE = /^(\S+) (INFO|WARN|ERROR|RECOVERED) (\S+)/gm;

/** Every file at any depth. Undefined when the folder cannot be listed. */
export function* filesUnder(folder: string): Steps<string[] | undefined> {
  const listing = yield { name: LIST_TOOL, args: { path: folder } };
  if (listing.startsWith("Error:")) return undefined;
  const files: string[] = [];
  for (const name of listing.split("\n").filter((line) => !line.startsWith("["))) {
    const path = `${folder}/${name}`;
    files.push(...(name.endsWith("/") ? ((yield* filesUnder(path.slice(0, -1))) ?? []) : [path]));
  }
  return files;
}

/** `exitCode` is undefined when the script did not run to an end. */
export function* analyse(path: string, cwd: string): Steps<{ exitCode?: number; cause?: string }> {
  const output = yield { name: RUN_TOOL, args: { path, cwd } };
  const code = /^Exit code (\d+)\./.exec(output)?.[1];
  const cause = code === "0" ? /^Cause: (\S+)/m.exec(output)?.[1] : undefined;
  return { exitCode: code === undefined ? undefined : Number(code), cause };
}

/** Applies the runbook's rule. It draws no conclusion from logs that it could read only in part. */
export function* judgeLogs(paths: readonly string[]): Steps<string> {
  if (paths.length === 0) return blockedLine("no-logs");
  const texts: string[] = [];
  for (const path of paths) {
    const text = yield* wholeFile(path);
    if (text === undefined) return blockedLine("unreadable-logs");
    texts.push(text);
  }
  const lines = [...texts.join("\n").matchAll(LOG_LINE)].map(([, time = "", level, code]) => ({
    at: Date.parse(time),
    level,
    code,
  }));
  if (lines.length === 0) return blockedLine("unreadable-logs");
  const recovered = lines.filter(({ level }) => level === "RECOVERED").map(({ code }) => code);
  const [first] = lines
    .filter(({ level, code }) => level === "ERROR" && !recovered.includes(code))
    .sort((a, b) => a.at - b.at);
  return first?.code ? causeLine(first.code) : blockedLine("other");
}

function* wholeFile(path: string, offset = 0): Steps<string | undefined> {
  const page = yield { name: READ_TOOL, args: offset ? { path, offset } : { path } };
  if (page.startsWith("Error:")) return undefined;
  const more = MORE.exec(page);
  if (!more) return page;
  const rest = yield* wholeFile(path, Number(more[1]));
  return rest === undefined ? undefined : page.slice(0, more.index) + rest;
}
