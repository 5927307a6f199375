// What each of the two commits runs: its agent, its loop file and its workload file.

import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { kindOf, type LoopName, loopNamed, namesFile } from "../../registry.ts";
import { type AgentFile, readAgentFile } from "../../runner/contestants/agent-file.ts";
import { setupIn } from "../../runner/contestants/agent-setup.ts";
import { agentsAmong, contestantOf } from "../../runner/contestants/contestant.ts";
import { placeholdersIn } from "../../runner/contestants/dialogue.js";
import { agentPackages, nodePackages } from "../../runner/contestants/packages.ts";
import { CODING, type OwnWork } from "../../runner/contestants/workload-file.ts";
import { warnOfTools } from "../../runner/load/first-turn.ts";
import { recordedSource } from "../../runner/model-source.ts";
import { assignmentOf, type SuiteOptions } from "../../runner/options.ts";
import { checkOptions } from "../../suites/run.ts";
import { workloadSuite } from "../../suites/workload/index.ts";
import { readRecording } from "../../traffic/recording.ts";
import type { Comparison, Which } from "./compare.ts";
import type { Version } from "./counts.ts";
import { changedSince, messagesSince } from "./git.ts";
import { install } from "./install.ts";
import { acceptedIn } from "./tolerances.ts";
import { copyTrees, type Trees } from "./trees.ts";

/** Throws an `InputError` for an agent of which two cannot run side by side. */
function checkComparable({ path, kind, request }: AgentFile): void {
  if (kind === "running") {
    throw new InputError(
      `--against starts both commits, and the agent file ${path} has no "start". Add one.`,
    );
  }
  if (request && !placeholdersIn(request.url).includes("PORT")) {
    throw new InputError(
      `--against runs both commits at once, so the "url" of ${path} cannot have a fixed port. Put \${PORT} there.`,
    );
  }
}

/** What cannot work is refused now. Each contestant gets copies of its own, since an install changes them. */
export function usersComparisons(ref: string, options: SuiteOptions): Comparison[] {
  checkOptions(workloadSuite, options);
  for (const agent of agentsAmong(options.loops)) checkComparable(agent);
  const workloadFile = options.workload === CODING ? undefined : options.workload;
  return (options.loops ?? []).map((loop) => {
    const file = namesFile(loop) ? loop : workloadFile;
    if (file === undefined) {
      throw new InputError(
        `${loop} is the same in both of your commits. Name your agent file, your loop file or a --workload.`,
      );
    }
    const trees = copyTrees(file, ref);
    const files = [file, workloadFile ?? file];
    const isNew = files.some(
      (one) => !existsSync(trees.pathsOf(one).earlier) && !trees.isMoved(one),
    );
    const installs: Partial<Record<Which, Promise<void>>> = {};
    if (kindOf(loop) === "agent") warnOfTools(loop);
    return {
      name: contestantOf(loop).rowName,
      commit: trees.commit,
      options,
      isNew,
      accepted: acceptedIn(messagesSince(trees.project.root, trees.commit)),
      earlierOptions: () => withEarlierRecording(options, trees),
      async versionOf(which, work): Promise<Version> {
        const agent =
          kindOf(loop) === "agent" ? agentIn(trees.pathsOf(loop), which, loop) : undefined;
        installs[which] ??= install(which, file, agent, trees);
        await installs[which];
        return versionOf(which, { loop, agent, options, work: work as OwnWork }, trees);
      },
    };
  });
}

function versionOf(
  which: Which,
  {
    loop,
    agent,
    options,
    work,
  }: { loop: LoopName; agent?: AgentFile; options: SuiteOptions; work: OwnWork },
  trees: Trees,
): Version {
  const inCopy = (file: string): string => {
    const path = trees.pathsOf(file)[which];
    if (existsSync(path)) return path;
    throw lacking(file);
  };
  const own = work.file ? { ...work, file: inCopy(work.file) } : work;
  const name = which === "now" ? loop : trees.commit;
  if (agent) {
    const file = { ...agent, path: which === "now" ? loop : `${loop} of commit ${trees.commit}` };
    const assignment = {
      loop,
      work: own,
      agent: setupIn(trees.places[which], file, trees.project),
    };
    return { name, assignment, packages: agentPackages(file) };
  }
  const copy = kindOf(loop) === "loopFile" ? inCopy(loop) : undefined;
  const assignment = assignmentOf(options, copy ? loopNamed(copy) : loop, own);
  return { name, assignment, packages: copy ? nodePackages(copy) : {} };
}

function withEarlierRecording(
  options: SuiteOptions,
  { project, places, commit }: Trees,
): SuiteOptions | undefined {
  const { path } = options.source.conversations ?? {};
  const own = path && relative(project.root, realpathSync(path));
  if (!own || !changedSince(project.root, commit, "--diff-filter=M").includes(own))
    return undefined;
  return { ...options, source: recordedSource(readRecording(join(places.earlier, own))) };
}

/** A commit from before the agent file was added is started by today's. */
function agentIn(paths: ReturnType<Trees["pathsOf"]>, which: Which, path: string): AgentFile {
  const today = readAgentFile(path, paths.now);
  if (which === "now") return today;
  const folder = dirname(paths.earlier);
  if (!existsSync(folder)) throw lacking(`folder for ${path}`);
  try {
    const own = readAgentFile(path, paths.earlier);
    checkComparable(own);
    // A commit from before the seal names no hosts.
    const hosts = { ...own.hosts, ...today.hosts };
    return {
      ...own,
      install: today.install && (own.install ?? today.install),
      hosts,
      keepEnv: today.keepEnv,
    };
  } catch {
    return { ...today, folder };
  }
}

function lacking(what: string): Failure {
  const unquoted = `it has no ${what}.`;
  return new Failure(unquoted, { unquoted });
}
