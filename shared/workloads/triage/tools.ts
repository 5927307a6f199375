// The only way in which any contestant sees a task.
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, resolve, sep } from "node:path";
import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools.ts";
import { clip } from "../../text/strings.ts";
import { LIST_TOOL, READ_TOOL, RUN_TOOL } from "./brief.ts";
import type { TaskFolder } from "./folder.ts";
import { runScript } from "./run-script.ts";

const SCRIPT_TIMEOUT_MS = 10_000;
const MAX_ENTRIES = 200;
const MAX_FILE_BYTES = 1_000_000;
const PAGE_CHARS = 8_000;

class Refused extends Error {}

export function triageTools({ root, scripts }: TaskFolder, timeoutMs = SCRIPT_TIMEOUT_MS): Tool[] {
  const path = z.string().describe('Relative to the top of the workspace, which is "."');
  return [
    defineTool({
      name: LIST_TOOL,
      description: "Lists a folder. The names of folders end in a slash.",
      schema: z.object({ path }),
      run: (args) => observed(() => listing(inside(root, args.path, "folder"))),
    }),
    defineTool({
      name: READ_TOOL,
      description: "Reads a text file. A long one comes in pages, each with the next offset.",
      schema: z.object({ path, offset: z.number().min(0).optional() }),
      run: (args) => observed(() => page(inside(root, args.path, "file"), args.offset)),
    }),
    defineTool({
      name: RUN_TOOL,
      description: "Runs a script in the working directory cwd. Gives its exit code and output.",
      schema: z.object({ path, cwd: path }),
      run: (args, signal) =>
        observed(() => {
          const script = inside(root, args.path, "file");
          if (!scripts.has(script)) throw refusal(args.path, "is not one of the task's scripts");
          const cwd = inside(root, args.cwd, "folder");
          return runScript({ root, script, cwd, timeoutMs, signal });
        }),
    }),
  ];
}

/** A failure is returned and not thrown, so that a script and a model read the very same words. */
async function observed(work: () => string | Promise<string>): Promise<string> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refused) return `Error: ${error.message}`;
    // The system's own message would name the temporary folder.
    return `Error: the system refused, with ${(error as NodeJS.ErrnoException).code}.`;
  }
}

function refusal(path: string, why: string): Refused {
  return new Refused(`${JSON.stringify(clip(path, 200))} ${why}.`);
}

/** The real path. It must lie under `root` both as written and with its links followed. */
function inside(root: string, path: string, kind: "file" | "folder"): string {
  const confined = (full: string): string => {
    if (!isAbsolute(path) && `${full}${sep}`.startsWith(`${root}${sep}`)) return full;
    throw refusal(path, "is outside the workspace");
  };
  const written = confined(resolve(root, path));
  if (!statSync(written, { throwIfNoEntry: false })) throw refusal(path, "does not exist");
  const real = confined(realpathSync(written));
  const stats = statSync(real);
  if (kind === "file" ? stats.isFile() : stats.isDirectory()) return real;
  throw refusal(path, `is not a ${kind}`);
}

function listing(folder: string): string {
  const names = readdirSync(folder, { withFileTypes: true })
    .map((entry) => `${entry.name}${entry.isDirectory() ? "/" : ""}`)
    .sort();
  if (names.length === 0) return "[The folder is empty.]";
  const more = names.length > MAX_ENTRIES ? [`[And ${names.length - MAX_ENTRIES} more.]`] : [];
  return [...names.slice(0, MAX_ENTRIES), ...more].join("\n");
}

function page(file: string, offset = 0): string {
  if (statSync(file).size > MAX_FILE_BYTES) throw new Refused("the file is too large to read.");
  const text = readFileSync(file, "utf8");
  if (text.includes("\0")) throw new Refused("the file is not text.");
  const end = offset + PAGE_CHARS;
  const more = end < text.length ? `\n[More follows, from offset ${end}.]` : "";
  return text.slice(offset, end).toWellFormed() + more || "[Nothing to read.]";
}
