// The user's repository twice, in a temporary folder: as it stands, and as a commit had it.

import { globSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { whereTyped } from "../../core/paths.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { type Project, projectAt } from "../../runner/contestants/agent-setup.ts";
import { contestantOf } from "../../runner/contestants/contestant.ts";
import { copyEntries, type Entry, placeFor, replaceKeysIn } from "../../runner/contestants/copy.ts";
import { commitOf, filesOf, unpack } from "./git.ts";

export interface Trees {
  readonly commit: string;
  readonly project: Project;
  readonly places: { readonly now: string; readonly earlier: string };
  /** Where one of the user's files lies in each copy. */
  pathsOf(file: string): { readonly now: string; readonly earlier: string };
  /** Lends the commit the working tree's installed packages, where it installs none. */
  lendPackages(): void;
  /** The manifests and lock files that differ between the two. */
  readonly changedManifests: readonly string[];
  /** The ignored folders of built code that are older than one of the changes. */
  readonly staleBuilds: readonly string[];
}

const BUILD = /^(dist|build|out|target|\.next|\.output)$/;
const MANIFEST =
  /^(package(-lock)?\.json|pnpm-lock\.yaml|requirements.*\.txt|pyproject\.toml|\w+\.lock)$/;

/** `file` is any of the user's files, by which the repository is found. */
export function copyTrees(file: string, ref: string): Trees {
  const real = (path: string): string => realpathSync(whereTyped(path));
  const repository = outputOf(dirname(real(file)), "git", "rev-parse", "--show-toplevel");
  if (repository === undefined) {
    throw new InputError(`--against needs ${file} to be in a git repository. Commit it to one.`);
  }
  const commit = commitOf(repository, ref);
  const project = projectAt(repository, contestantOf(file).file);
  const { entries, dummies } = project;
  // The paths are of one length and end alike, since an agent may put its own in a prompt.
  const place = (at?: string): string => placeFor(repository, temporaryFolder(), dummies, at);
  const [now, earlier] = [place(), place(commit)];
  copyEntries(entries, { ...project, place: now });
  unpack(repository, commit, earlier);
  replaceKeysIn({ ...project, place: earlier });
  const lend = (...kinds: Entry["kind"][]): void =>
    copyEntries(
      entries.filter(({ kind }) => kinds.includes(kind)),
      { ...project, place: earlier },
    );
  lend("settings", "linked");

  const ignored = filesOf(repository, "--others", "--ignored", "--directory");
  const diff = ["--no-optional-locks", "diff", "--name-only", "-z", commit, "--"];
  const changed = (outputOf(repository, "git", ...diff) ?? "").split("\0").filter(Boolean);
  const changedAt = latestChange(repository, changed);
  const isStale = (path: string): boolean => {
    const cwd = join(repository, path);
    return BUILD.test(basename(path)) && latestChange(cwd, globSync("**", { cwd })) < changedAt;
  };
  return {
    commit,
    project,
    places: { now, earlier },
    changedManifests: changed.filter((path) => MANIFEST.test(basename(path))),
    staleBuilds: ignored.filter(isStale),
    lendPackages: () => lend("packages"),
    pathsOf(given): ReturnType<Trees["pathsOf"]> {
      const path = relative(repository, real(given));
      if (path.startsWith("../")) {
        throw new InputError(
          `${given} and ${file} are in different repositories. Check one at a time.`,
        );
      }
      if (ignored.some((one) => path.startsWith(`${one}/`))) {
        throw new InputError(`git ignores the folder of ${given}, so no commit has it. Move it.`);
      }
      return { now: join(now, path), earlier: join(earlier, path) };
    },
  };
}

function latestChange(folder: string, paths: readonly string[]): number {
  const times = paths.map(
    (path) => lstatSync(join(folder, path), { throwIfNoEntry: false })?.mtimeMs,
  );
  return times.reduce((latest: number, time = 0) => Math.max(latest, time), 0);
}
