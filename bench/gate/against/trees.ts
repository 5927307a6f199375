// The user's repository twice, in a temporary folder: as it stands, and as a commit had it.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { whereTyped } from "../../core/paths.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { type Project, projectAt } from "../../runner/contestants/agent-setup.ts";
import { contestantOf } from "../../runner/contestants/contestant.ts";
import { copyEntries, placeFor, replaceKeysIn } from "../../runner/contestants/copy.ts";
import { changedSince, commitOf, filesOf, unpack } from "./git.ts";

export interface Trees {
  readonly commit: string;
  readonly project: Project;
  readonly places: { readonly now: string; readonly earlier: string };
  /** Where one of the user's files lies in each copy. */
  pathsOf(file: string): { readonly now: string; readonly earlier: string };
  /** Whether the path of one of the user's files had another name in the commit. */
  isMoved(file: string): boolean;
  /** The manifests and lock files that differ between the two, in the folder of a file or above it. */
  changedManifests(file: string): string[];
  /** What git ignores and a build has made. Neither copy has it. */
  readonly builds: readonly string[];
  /** Lends a copy the working tree's installed packages, where it installs none. */
  lendPackages(place: string): void;
}

const BUILD = /^(dist|build|out|lib|target|\.next|\.output)$/;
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
  const ignored = filesOf(repository, "--others", "--ignored", "--directory");
  const builds = ignored.filter(
    (path) =>
      BUILD.test(basename(path)) ||
      (/\.[cm]?js$/.test(path) && existsSync(join(repository, path.replace(/js$/, "ts")))),
  );
  const sources = entries.filter(
    ({ path, kind }) => kind === "linked" || (kind !== "packages" && !isIn(builds, path)),
  );
  copyEntries(sources, { ...project, place: now });
  unpack(repository, commit, earlier);
  replaceKeysIn({ ...project, place: earlier });
  // No commit has the user's settings and data, and both need them.
  const lent = sources.filter(
    ({ path, kind }) => ["settings", "linked"].includes(kind) || isIn(ignored, path),
  );
  copyEntries(lent, { ...project, place: earlier });

  const inRepository = (given: string): string => relative(repository, real(given));
  return {
    commit,
    project,
    places: { now, earlier },
    builds,
    isMoved: (given) =>
      changedSince(repository, commit, "-M", "--diff-filter=R").includes(inRepository(given)),
    changedManifests: (given) =>
      changedSince(repository, commit).filter(
        (path) =>
          MANIFEST.test(basename(path)) &&
          (dirname(path) === "." || isIn([dirname(path)], inRepository(given))),
      ),
    lendPackages: (place) =>
      copyEntries(
        entries.filter(({ path, kind }) => kind === "packages" && !isIn(builds, path)),
        { ...project, place },
      ),
    pathsOf(given): ReturnType<Trees["pathsOf"]> {
      const path = inRepository(given);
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

function isIn(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => path === folder || path.startsWith(`${folder}/`));
}
