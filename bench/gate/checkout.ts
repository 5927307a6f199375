import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { Failure } from "../core/failure.ts";
import { INSTALLED, ROOT } from "../core/paths.ts";
import { outputOf, temporaryFolder } from "../core/system.ts";
import { notify } from "../core/terminal.ts";

export interface Checkout {
  readonly commit: string;
  readonly root: string;
}

/** A commit's files, with the dependencies that it locked. The working tree is not touched. */
export function checkOut(ref: string): Checkout {
  if (INSTALLED) {
    throw new InputError("--against compares loop-bench's own commits. Run it in a checkout.");
  }
  const commit = outputOf(
    ROOT,
    "git",
    "rev-parse",
    "--verify",
    "--short=12",
    "--end-of-options",
    `${ref}^{commit}`,
  );
  if (commit === undefined) {
    throw new InputError(
      `--against ${ref} is no commit of this checkout. Name a branch, tag or hash, and fetch it first.`,
    );
  }
  const root = temporaryFolder();
  const archive = join(root, "commit.tar");
  if (
    outputOf(ROOT, "git", "archive", "-o", archive, commit) === undefined ||
    outputOf(root, "tar", "-xf", archive) === undefined
  ) {
    throw new Failure(
      `commit ${commit} could not be unpacked. Check that git and tar work, and that the disk has room.`,
    );
  }
  if (!existsSync(join(root, "bench/registry.ts"))) {
    throw new InputError(`commit ${commit} has no loops to measure. Name a later one.`);
  }

  const lockOf = (folder: string): string =>
    readFileSync(join(folder, "package-lock.json"), "utf8");
  if (lockOf(root) === lockOf(ROOT)) {
    symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  } else {
    notify(`Commit ${commit} has other dependencies. Installing them.`);
    if (outputOf(root, "npm", "ci", "--omit=dev", "--ignore-scripts") === undefined) {
      throw new Failure(
        `npm ci failed for commit ${commit}. Check that commit out, and run it to see why.`,
      );
    }
  }
  return { commit, root };
}
