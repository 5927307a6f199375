// The user's repository twice, in a temporary folder: as it stands, and as a commit had it. An agent
// writes logs and databases beside its code, so neither side runs in the user's own folder.

import {
  cpSync,
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { whereTyped } from "../../core/paths.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { commitOf, filesOf, unpack } from "./git.ts";

export interface Trees {
  readonly commit: string;
  /** Where one of the user's files lies in each copy. */
  pathsOf(file: string): { readonly now: string; readonly earlier: string };
  /** Lends the commit the working tree's installed packages, where it installs none. */
  lendPackages(): void;
  /** The manifests and lock files that differ between the two. */
  readonly changedManifests: readonly string[];
  /** The ignored folders of built code that are older than one of the changes. */
  readonly staleBuilds: readonly string[];
}

const PACKAGES = /^(node_modules|\.?venv)$/;
const BUILD = /^(dist|build|out|target|\.next|\.output)$/;
const MAX_COPIED_BYTES = 64 * 2 ** 20;
const SETTINGS = /^\.env/;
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
  const folder = realpathSync(temporaryFolder());
  // The paths are of one length and end alike, since an agent may put its own in a prompt.
  const [now, earlier] = ["new", "old"].map((side) => join(folder, side, basename(repository))) as [
    string,
    string,
  ];
  unpack(repository, commit, earlier);

  const ignored = filesOf(repository, "--others", "--ignored", "--directory");
  const listed = filesOf(repository, "--cached", "--others");
  const installed = new Set([...ignored, ...listed].flatMap(packagesFolderOf));
  mkdirSync(now, { recursive: true });
  for (const path of listed) {
    const from = join(repository, path);
    if (packagesFolderOf(path).length > 0 || !lstatSync(from, { throwIfNoEntry: false })) continue;
    cpSync(from, join(now, path), { recursive: true, verbatimSymlinks: true });
  }
  const lend = (root: string, paths: Iterable<string>): void => {
    for (const path of paths) lendTo(join(root, path), join(repository, path));
  };
  lend(now, [...installed, ...ignored.filter((path) => basename(path) !== "__pycache__")]);
  lend(
    earlier,
    [...ignored, ...listed].filter(
      (path) =>
        SETTINGS.test(basename(path)) &&
        statSync(join(repository, path), { throwIfNoEntry: false })?.isFile(),
    ),
  );
  // Node also looks for packages in the folders above a project.
  const above = packagesAbove(repository);
  if (above) symlinkSync(above, join(folder, "node_modules"));

  const diff = ["--no-optional-locks", "diff", "--name-only", "-z", commit, "--"];
  const changed = (outputOf(repository, "git", ...diff) ?? "").split("\0").filter(Boolean);
  const changedAt = latestChange(repository, changed);
  const isStale = (path: string): boolean => {
    const cwd = join(repository, path);
    return BUILD.test(basename(path)) && latestChange(cwd, globSync("**", { cwd })) < changedAt;
  };
  return {
    commit,
    changedManifests: changed.filter((path) => MANIFEST.test(basename(path))),
    staleBuilds: ignored.filter(isStale),
    lendPackages: () => lend(earlier, installed),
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

/** A file is copied, so that nothing writes through to the user's. A folder may be huge, and is linked. */
function lendTo(at: string, from: string): void {
  const stats = statSync(from, { throwIfNoEntry: false });
  if (!stats || lstatSync(at, { throwIfNoEntry: false })) return;
  mkdirSync(dirname(at), { recursive: true });
  if (stats.isFile() && stats.size <= MAX_COPIED_BYTES) cpSync(from, at, { dereference: true });
  else symlinkSync(from, at);
}

function latestChange(folder: string, paths: readonly string[]): number {
  const times = paths.map(
    (path) => lstatSync(join(folder, path), { throwIfNoEntry: false })?.mtimeMs,
  );
  return times.reduce((latest: number, time = 0) => Math.max(latest, time), 0);
}

/** The folder of installed packages that the path is or lies in, if any. */
function packagesFolderOf(path: string): string[] {
  const parts = path.split("/");
  const at = parts.findIndex((part) => PACKAGES.test(part));
  return at < 0 ? [] : [parts.slice(0, at + 1).join("/")];
}

function packagesAbove(folder: string): string | undefined {
  const parent = dirname(folder);
  if (parent === folder) return undefined;
  const packages = join(parent, "node_modules");
  return existsSync(packages) ? packages : packagesAbove(parent);
}
