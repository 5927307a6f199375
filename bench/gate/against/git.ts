// Reads a repository. Neither its working tree nor its index is written to.

import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { outputOf } from "../../core/system.ts";

/** The short hash of the commit that `ref` names. */
export function commitOf(repository: string, ref: string, more = ""): string {
  const flags = ["--verify", "--short=12", "--end-of-options"];
  const commit = outputOf(repository, "git", "rev-parse", ...flags, `${ref}^{commit}`);
  if (commit !== undefined) return commit;
  throw new InputError(
    `--against ${ref} is no commit of this checkout. Name a branch, tag or hash, and fetch it first.${more}`,
  );
}

/** It goes by way of an index of its own, since `git archive` leaves out what is marked export-ignore. */
export function unpack(repository: string, commit: string, into: string): void {
  const index = `${into}.index`;
  const options = { cwd: repository, env: { ...process.env, GIT_INDEX_FILE: index } };
  const git = (...args: string[]): boolean => spawnSync("git", args, options).status === 0;
  mkdirSync(into, { recursive: true });
  const done = git("read-tree", commit) && git("checkout-index", "--all", `--prefix=${into}/`);
  rmSync(index, { force: true });
  if (done) return;
  throw new Failure(`commit ${commit} could not be unpacked. Check that the disk has room.`);
}

/** The paths that `git ls-files` gives with these flags. That of a whole folder has no slash at its end. */
export function filesOf(repository: string, ...flags: string[]): string[] {
  const { stdout } = spawnSync("git", ["ls-files", "-z", "--exclude-standard", ...flags], {
    cwd: repository,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  return stdout.split("\0").flatMap((path) => path.replace(/\/$/, "") || []);
}

/** The messages of the commits that HEAD has and that one lacks, with the newest first. */
export function messagesSince(repository: string, commit: string): string {
  return outputOf(repository, "git", "log", "--format=%B", `${commit}..HEAD`, "--") ?? "";
}

/** The paths in which the working tree differs from the commit. */
export function changedSince(repository: string, commit: string, ...flags: string[]): string[] {
  const diff = ["--no-optional-locks", "diff", "--name-only", "-z", ...flags, commit, "--"];
  return (outputOf(repository, "git", ...diff) ?? "").split("\0").filter(Boolean);
}
