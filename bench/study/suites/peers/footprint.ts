// What a loop needs, from the modules that it loaded while it ran.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { INSTALLED } from "../../../core/paths.ts";
import { sum } from "../../../core/statistics.ts";
import { sourceLines } from "../source/lines.ts";

/** The files that each file imported. */
export type Imports = ReadonlyMap<string, ReadonlySet<string>>;

export interface Footprint {
  readonly packages: number;
  readonly installedMb: number;
  readonly ownLines: number | null;
  readonly sharedLines: number | null;
}

interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly dependencies?: object;
  readonly optionalDependencies?: object;
  readonly peerDependencies?: object;
  readonly peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

/** Holds bench/, loops/ and shared/. In an installed package, it lies in a node_modules itself. */
const CODE = join(import.meta.dirname, "../../../..");
const LOADERS = /^bench[\\/](registry|runner[\\/]guests[\\/]files)\.[jt]s$/;
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/** The file of the one loop that this process has loaded. */
export function entryIn(imports: Imports): string {
  const loaded = [...imports].flatMap(([file, its]) =>
    LOADERS.test(relative(CODE, file)) ? [...its] : [],
  );
  return loaded.find((file) => !isIn(file, "bench", "shared") && !packageOf(file)) as string;
}

export function footprintOf(entry: string, imports: Imports): Footprint {
  const files = new Set([entry]);
  for (const file of files) for (const next of imports.get(file) ?? []) files.add(next);
  const source = [...files].filter((file) => !packageOf(file));
  const isShared = (file: string): boolean =>
    isIn(file, "bench", "loops", "shared") && dirname(file) !== dirname(entry);
  const packages = closureOf([...files].flatMap((file) => packageOf(file) ?? []));
  return {
    packages: packages.length,
    installedMb: sum(packages.map((folder) => bytesIn(folder, "node_modules"))) / 1e6,
    ownLines: linesOf(source.filter((file) => !isShared(file))),
    sharedLines: linesOf(source.filter(isShared)),
  };
}

/** An installed package has only compiled code, which is laid out otherwise. */
function linesOf(files: readonly string[]): number | null {
  return INSTALLED ? null : sum(files.map(sourceLines));
}

function isIn(file: string, ...areas: string[]): boolean {
  return areas.some((area) => file.startsWith(join(CODE, area) + sep));
}

function packageOf(file: string): string | undefined {
  const folder = PACKAGE_FOLDER.exec(file)?.[0];
  if (!folder || (CODE + sep).startsWith(folder + sep)) return undefined;
  // A package may ship copies of others, with no manifest, among its own files.
  return existsSync(join(folder, "package.json")) ? folder : packageOf(dirname(folder));
}

/** The folders of these packages and of all that npm installs with them, each version once. */
function closureOf(loaded: readonly string[]): string[] {
  const folders = new Set(loaded);
  const byVersion = new Map<string, string>();
  for (const folder of folders) {
    const manifest: Manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    byVersion.set(`${manifest.name}@${manifest.version}`, folder);
    const peers = Object.keys(manifest.peerDependencies ?? {}).filter(
      (name) => !manifest.peerDependenciesMeta?.[name]?.optional,
    );
    const needed = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });
    for (const name of [...needed, ...peers]) {
      const found = findPackage(name, folder);
      if (found) folders.add(found);
    }
  }
  return [...byVersion.values()];
}

/** Gives undefined for an optional package that this platform does not take. */
function findPackage(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(join(folder, "package.json"))) return realpathSync(folder);
  return dirname(from) === from ? undefined : findPackage(name, dirname(from));
}

function bytesIn(folder: string, without?: string): number {
  const entries = readdirSync(folder, { withFileTypes: true });
  return sum(
    entries.map((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return entry.name === without ? 0 : bytesIn(path);
      return entry.isFile() ? statSync(path).size : 0;
    }),
  );
}
