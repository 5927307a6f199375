import { split } from "shlex";
import { InputError } from "../../input-error.ts";

/** The backslashes of a Windows path, which a shell would take for escapes. */
const PATH_BACKSLASHES = /(?<!\S)\\\\|(?<!\\)\\(?![\s"'\\])/g;

/** Splits as a shell does, but expands nothing, and lets a Windows path be typed as it is. */
export function splitCommandLine(line: string): string[] {
  const masked = line.replace(PATH_BACKSLASHES, ({ length }) => "\0".repeat(length));
  try {
    return split(masked).map((word) => word.replaceAll("\0", "\\"));
  } catch {
    throw new InputError("the command after --mcp stdio: has an open quote. Close it.");
  }
}
