// loop-bench's own loops against one of its earlier commits, on the debate.

import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { INSTALLED, ROOT } from "../../core/paths.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { notify } from "../../core/terminal.ts";
import type { LoopName } from "../../registry.ts";
import { SIMULATED } from "../../runner/model-source.ts";
import { assignmentOf } from "../../runner/options.ts";
import type { Comparison } from "./compare.ts";
import type { Version } from "./counts.ts";
import { commitOf, messagesSince, unpack } from "./git.ts";
import { acceptedIn } from "./tolerances.ts";

const OPTIONS = { source: SIMULATED, stream: false, quick: false, seed: 1 };

/** A commit's files, with the dependencies that it locked. */
function checkOut(ref: string): { commit: string; root: string } {
  if (INSTALLED) {
    throw new InputError(
      "--against needs your own agent: add --loops ./agent.json --recording FILE. loop-bench's own commits can be compared only in a checkout.",
    );
  }
  const commit = commitOf(
    ROOT,
    ref,
    " This looked in loop-bench's own repository. For yours, add --loops ./agent.json --recording FILE.",
  );
  const root = join(temporaryFolder(), "commit");
  unpack(ROOT, commit, root);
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

export function ownComparisons(ref: string, loops: readonly LoopName[]): Comparison[] {
  const { commit, root } = checkOut(ref);
  return loops.map((name) => ({
    name,
    commit,
    options: OPTIONS,
    accepted: acceptedIn(messagesSince(ROOT, commit)),
    async versionOf(which, work): Promise<Version> {
      const assignment = assignmentOf(OPTIONS, name, work);
      return which === "now"
        ? { name, assignment, packages: {} }
        : { name: commit, assignment: { ...assignment, root }, packages: {} };
    },
  }));
}
