import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { InputError } from "../../input-error.ts";

/** Contents by relative path. A path that ends in a slash is an empty folder. */
export type Files = Readonly<Record<string, string>>;

export interface TaskFolder {
  /** A real path, with no link in it. */
  readonly root: string;
  /** The real paths of the scripts that the task brought. Nothing else may run. */
  readonly scripts: ReadonlySet<string>;
}

/** The folder goes when the work ends, or when the process exits first, as it does on Ctrl-C. */
export async function withFolder<T>(
  files: Files,
  work: (folder: TaskFolder) => Promise<T>,
): Promise<T> {
  const root = newFolder();
  const remove = (): void => rmSync(root, { recursive: true, force: true });
  process.once("exit", remove);
  try {
    for (const [path, text] of Object.entries(files)) {
      const isFolder = path.endsWith("/");
      mkdirSync(join(root, isFolder ? path : dirname(path)), { recursive: true });
      if (!isFolder) writeFileSync(join(root, path), text);
    }
    const scripts = Object.keys(files).filter((path) => path.endsWith(".mjs"));
    return await work({ root, scripts: new Set(scripts.map((path) => join(root, path))) });
  } finally {
    process.off("exit", remove);
    remove();
  }
}

function newFolder(): string {
  try {
    return mkdtempSync(join(realpathSync(tmpdir()), "loop-bench-triage-"));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new InputError(
      `cannot make a folder in ${tmpdir()} (${code}). Set TMPDIR to a folder that you can write to.`,
    );
  }
}
