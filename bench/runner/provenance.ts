import { existsSync, readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { ROOT } from "../core/paths.ts";
import type { Provenance } from "../core/results.ts";
import { outputOf } from "../core/system.ts";
import { isInstalled, PEER_NAMES, PEERS, peerFolder } from "./guests/peers.ts";

/** The packages whose code is measured. */
const PACKAGES = [
  "langchain",
  "@langchain/langgraph",
  "@langchain/core",
  "@langchain/openai",
  "undici",
];

type OfTheRun = "seed" | "command" | "source" | "model" | "durationSec";

/** The code and the machine that a run is made with. It names no path, user or host. */
export function describeSetting(): Omit<Provenance, OfTheRun> {
  return {
    date: new Date().toISOString(),
    commit: git("rev-parse", "--short=12", "HEAD"),
    uncommittedChanges: Boolean(git("status", "--porcelain", "--", ".", ":!results", ":!*.md")),
    node: process.versions.node,
    os: `${process.platform} ${process.arch}`,
    cpu: cpus()[0]?.model.trim() ?? "unknown",
    cores: availableParallelism(),
    packages: versions(),
  };
}

function git(...args: string[]): string | null {
  // An installed package may lie inside a repository that is not ours.
  if (!existsSync(join(ROOT, ".git"))) return null;
  return outputOf(ROOT, "git", ...args) ?? null;
}

/** Gives the versions of the packages that are installed. */
function versions(): Record<string, string> {
  const peers = PEER_NAMES.filter(isInstalled).map((peer) =>
    versionOf(PEERS[peer].package, join(peerFolder(peer), "package.json")),
  );
  const all = [...PACKAGES.map((name) => versionOf(name, import.meta.url)), ...peers];
  // A feature's folder may hold a package again. The first to name it stands.
  return Object.assign({}, ...all, ...all.toReversed());
}

function versionOf(name: string, importer: string): Record<string, string> {
  try {
    const manifest = readFileSync(findPackageJSON(name, importer) as string, "utf8");
    return { [name]: JSON.parse(manifest).version };
  } catch {
    return {};
  }
}
