import { existsSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { ROOT, whereTyped } from "../core/paths.ts";
import type { Provenance } from "../core/results.ts";
import { ownPricesIn, readSettings } from "../core/settings.ts";
import { outputOf } from "../core/system.ts";
import type { LoopName } from "../registry.ts";
import { kindOf, namesFile } from "../registry.ts";
import { contestantOf } from "./contestants/contestant.ts";
import {
  agentPackages,
  isFramework,
  LANGCHAIN,
  nodePackages,
  type Versions,
  versionsFrom,
} from "./contestants/packages.ts";
import { isInstalled, PEER_NAMES, PEERS, peerFolder } from "./contestants/peers.ts";

type OfTheRun = "seed" | "command" | "source" | "model" | "durationSec";

/** The code and the machine that a run is made with. It names no path, user or host. */
export function describeSetting(loops: readonly LoopName[] = []): Omit<Provenance, OfTheRun> {
  return {
    date: new Date().toISOString(),
    commit: git("rev-parse", "--short=12", "HEAD"),
    uncommittedChanges: Boolean(git("status", "--porcelain", "--", ".", ":!results", ":!*.md")),
    node: process.versions.node,
    os: `${process.platform} ${process.arch}`,
    cpu: cpus()[0]?.model.trim() ?? "unknown",
    cores: availableParallelism(),
    packages: versions(loops),
    currency: ownPricesIn(readSettings()).currency,
  };
}

function git(...args: string[]): string | null {
  // An installed package may lie inside a repository that is not ours.
  if (!existsSync(join(ROOT, ".git"))) return null;
  return outputOf(ROOT, "git", ...args) ?? null;
}

/** With a user's file among the loops, only the packages of those loops are given. */
function versions(loops: readonly LoopName[]): Versions {
  const files = loops.filter(namesFile);
  const ran = (is: (loop: LoopName) => boolean): boolean => files.length === 0 || loops.some(is);
  const ours = [
    ...(ran((loop) => /^langgraph|-(chatopenai|stategraph)$/.test(loop)) ? LANGCHAIN : []),
    ...(ran((loop) => kindOf(loop) === "builtIn") ? ["undici"] : []),
  ];
  const peers = PEER_NAMES.filter((peer) => isInstalled(peer) && ran((loop) => loop === peer)).map(
    (peer) => versionsFrom(join(peerFolder(peer), "package.json"), [PEERS[peer].package]),
  );
  // A feature's folder may hold a package again. The first to name it stands.
  const listed = [versionsFrom(import.meta.url, ours), ...peers];
  const all: Versions = Object.assign({}, ...listed, ...listed.toReversed());
  for (const file of files) {
    const agent = contestantOf(file).file;
    const own = agent ? agentPackages(agent) : nodePackages(whereTyped(file));
    for (const [name, version] of Object.entries(own).filter(([name]) => isFramework(name))) {
      all[(all[name] ?? version) === version ? name : `${name} (${file})`] = version;
    }
  }
  return all;
}
