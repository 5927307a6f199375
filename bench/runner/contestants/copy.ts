// A user's project in a temporary folder. An agent writes beside its code, and reads its keys from
// there, so it runs in a copy that has dummies in place of the keys.

import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../../../shared/input-error.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Failure } from "../../core/failure.ts";
import { figure } from "../../core/numbers.ts";
import { isSettingsFile } from "../../core/settings.ts";
import { outputOf } from "../../core/system.ts";
import type { Dummies } from "./dummies.ts";

export interface Entry {
  /** From the project's root. */
  readonly path: string;
  /** Installed packages are large, and are linked. So is what the agent file names in "links". */
  readonly kind: "folder" | "file" | "symlink" | "settings" | "packages" | "linked";
}

/** A project, where its copy lies, and what stands in for its keys. */
export interface Copy {
  readonly root: string;
  readonly place: string;
  readonly dummies: Dummies;
}

const MAX = { bytes: 2 * 2 ** 30, files: 200_000 };
const LEFT_OUT = /^(\.git|__pycache__|\.loop-bench-lock)$/;
/** Files of this kind and size are searched for keys. */
const CONFIG = { name: /\.(json|ya?ml|toml|ini|cfg|conf|properties)$/, maxBytes: 2 ** 16 };

/** Lists what a copy holds, with each folder before its contents. `links` are absolute paths. */
export function entriesOf(root: string, links: readonly string[] = []): Entry[] {
  const entries: Entry[] = [];
  const shares = new Map<string, number>();
  let bytes = 0;
  function visit(path: string): void {
    const from = join(root, path);
    const stats = fs.lstatSync(from, { throwIfNoEntry: false });
    const kind = links.includes(from) ? "linked" : stats && kindOf(from, stats);
    if (!kind) return;
    entries.push({ path, kind });
    const [top = "", size] = [path.split("/")[0], kind === "file" ? (stats?.size ?? 0) : 0];
    bytes += size;
    shares.set(top, (shares.get(top) ?? 0) + size / MAX.bytes + 1 / MAX.files);
    if (bytes > MAX.bytes || entries.length > MAX.files) throw tooLarge(root, shares);
    if (kind === "folder") for (const name of namesIn(from)) visit(join(path, name));
  }
  for (const name of namesIn(root)) visit(name);
  return entries;
}

/** Makes the folder for a copy under `base`, and links to what lies around the original. */
export function placeFor(root: string, base: string, dummies: Dummies, commit = "HEAD"): string {
  const place = join(base, root);
  copying(root, () => {
    fs.mkdirSync(place, { recursive: true });
    lendHistory(root, place, commit);
    // An agent may read "../policy.md", and Node looks for packages in each folder above.
    for (let folder = root; folder !== dirname(folder); folder = dirname(folder)) {
      const above = dirname(folder);
      for (const name of namesIn(above).filter((one) => one !== basename(folder))) {
        const from = join(above, name);
        if (holdsSettings(from)) copySettings(from, join(base, from), { root, place, dummies });
        else if (!LEFT_OUT.test(name)) fs.symlinkSync(from, join(base, from));
      }
    }
  });
  return place;
}

/** Leaves alone what the copy has already. */
export function copyEntries(entries: readonly Entry[], target: Copy): void {
  const { root, place } = target;
  function copy({ path, kind }: Entry): void {
    const [from, to] = [join(root, path), join(place, path)];
    if (fs.lstatSync(to, { throwIfNoEntry: false })) return;
    fs.mkdirSync(kind === "folder" ? to : dirname(to), { recursive: true });
    if (kind === "settings") copySettings(from, to, target);
    else if (kind === "file") copyFile(from, to, target);
    else if (kind === "symlink") copyLink(from, to);
    else if (kind === "packages" && basename(from) === "node_modules") linkPackages(from, to);
    else if (kind !== "folder") fs.symlinkSync(from, to);
  }

  /** A link within the project, such as one to a package of its workspace, stays within the copy. */
  function copyLink(from: string, to: string): void {
    const target = resolve(dirname(from), fs.readlinkSync(from));
    const way = relative(root, target);
    fs.symlinkSync(way.startsWith("..") || isAbsolute(way) ? target : join(place, way), to);
  }

  /** Each package gets its own link, so that an install or a cache changes only the copy. */
  function linkPackages(from: string, to: string): void {
    fs.mkdirSync(to);
    for (const name of namesIn(from).filter((one) => !/^\.(cache|vite|tmp)/.test(one))) {
      const pair = [join(from, name), join(to, name)] as const;
      if (fs.lstatSync(pair[0]).isSymbolicLink()) copyLink(...pair);
      else if (/^(@|\.bin$)/.test(name)) linkPackages(...pair);
      // Tools such as Prisma generate code in a hidden folder. Those of pnpm, Yarn and Bun hold the packages.
      else if (/^\.(?!pnpm$|store$|bun$|deno$)/.test(name)) fs.cpSync(...pair, { recursive: true });
      else fs.symlinkSync(...pair);
    }
  }

  copying(root, () => entries.forEach(copy));
}

/** Puts dummies in a folder that is a copy already. */
export function replaceKeysIn(target: Copy): void {
  const { place } = target;
  copying(place, () => {
    for (const { path, kind } of entriesOf(place)) {
      const file = join(place, path);
      if (kind === "settings") copySettings(file, file, target);
      else if (kind === "file") copyFile(file, file, target);
    }
  });
}

/** Those in the folder and in each one above it, where loaders look too. */
export function settingsFilesAbove(folder: string): string[] {
  const own = namesIn(folder).map((name) => join(folder, name));
  const above = folder === dirname(folder) ? [] : settingsFilesAbove(dirname(folder));
  return [...own.filter(holdsSettings), ...above];
}

/** An old file in another encoding must not stop a run, so a byte that is no text is replaced. */
export function readSettingsFile(path: string): string {
  const bytes = fs.readFileSync(path);
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8").decode(bytes);
}

/** A setting that names a path in the project then names that path in the copy. */
export function withMovedPaths(text: string, { root, place }: Omit<Copy, "dummies">): string {
  const literal = root.replace(/[^\w/]/g, "\\$&");
  return text.replace(new RegExp(`(?<![\\w.-])${literal}(?![\\w.-])`, "g"), () => place);
}

/** Gives the copy a repository that reads the original's objects, for an agent that asks for its commit. */
function lendHistory(root: string, place: string, commit: string): void {
  const git = (...args: string[]): string | undefined => outputOf(root, "git", ...args);
  const head = fs.existsSync(join(root, ".git")) && git("rev-parse", "--verify", commit);
  if (!head) return;
  const files = {
    HEAD: head,
    "packed-refs": git("show-ref") ?? "# pack-refs with: peeled",
    "objects/info/alternates": resolve(root, git("rev-parse", "--git-path", "objects") ?? ""),
  };
  for (const folder of ["refs", "objects/info"])
    fs.mkdirSync(join(place, ".git", folder), { recursive: true });
  for (const [name, text] of Object.entries(files))
    fs.writeFileSync(join(place, ".git", name), `${text}\n`);
}

function holdsSettings(path: string): boolean {
  return isSettingsFile(path) && isReadable(path) && fs.statSync(path).size <= 2 ** 20;
}

function kindOf(path: string, stats: fs.Stats): Entry["kind"] | undefined {
  if (LEFT_OUT.test(basename(path)) || !(stats.isSymbolicLink() || isReadable(path)))
    return undefined;
  if (holdsSettings(path)) return "settings";
  if (stats.isFile()) return "file";
  if (stats.isSocket()) return "linked";
  const marks = ["pyvenv.cfg", "conda-meta"].map((name) => join(path, name));
  if (basename(path) === "node_modules" || marks.some((mark) => fs.existsSync(mark)))
    return "packages";
  if (stats.isSymbolicLink()) return "symlink";
  return stats.isDirectory() ? "folder" : undefined;
}

/** The agent could not read such a file either, as with a database's folder under Docker. */
function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function namesIn(folder: string): string[] {
  return isReadable(folder) ? fs.readdirSync(folder) : [];
}

function copySettings(from: string, to: string, target: Copy): void {
  const text = withMovedPaths(target.dummies.inSettingsFile(readSettingsFile(from)), target);
  fs.rmSync(to, { force: true }); // It may be a link to the user's own file.
  fs.writeFileSync(to, text);
}

function copyFile(from: string, to: string, target: Copy): void {
  const { size, mode, atime, mtime } = fs.statSync(from);
  const text =
    CONFIG.name.test(from) && size <= CONFIG.maxBytes ? fs.readFileSync(from, "latin1") : "";
  const safe = text && withMovedPaths(target.dummies.inText(text), target);
  if (safe !== text) fs.writeFileSync(to, safe, { encoding: "latin1", mode });
  else if (from !== to) fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
  fs.utimesSync(to, atime, mtime); // A build tool takes a newer file for a changed one.
}

function copying(root: string, action: () => void): void {
  try {
    action();
  } catch (error) {
    if (!Object(error).syscall) throw error;
    throw new Failure(
      `${root} could not be copied to a temporary folder (${errorText(error)}). Make room on that disk, or set TMPDIR to a folder on another.`,
    );
  }
}

function tooLarge(root: string, shares: ReadonlyMap<string, number>): InputError {
  const [[largest = ""] = []] = [...shares].sort((a, b) => b[1] - a[1]);
  return new InputError(
    `${root} has over ${MAX.bytes / 2 ** 30} GiB or ${figure(MAX.files)} files, and an agent runs in a copy of it. Much of that is in ${join(root, largest)}. If the agent only reads there, name it under "links" in the agent file.`,
  );
}
