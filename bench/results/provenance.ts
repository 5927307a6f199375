import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { ROOT } from "../root.ts";
import type { Provenance } from "./format.ts";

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
    packages: Object.fromEntries(PACKAGES.map((name) => [name, versionOf(name)])),
  };
}

function git(...args: string[]): string | null {
  // An installed package may lie inside a repository that is not ours.
  if (!existsSync(join(ROOT, ".git"))) return null;
  const { status, stdout } = spawnSync("git", args, { cwd: ROOT, encoding: "utf8" });
  return status === 0 ? stdout.trim() : null;
}

function versionOf(name: string): string {
  return JSON.parse(readFileSync(findPackageJSON(name, import.meta.url) as string, "utf8")).version;
}
