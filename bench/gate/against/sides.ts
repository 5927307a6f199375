// What each of the two commits runs: its agent, its loop file and its workload file.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { listed } from "../../core/numbers.ts";
import { ProcessTree } from "../../core/process-tree.ts";
import { notify } from "../../core/terminal.ts";
import { kindOf, type LoopName, loopNamed } from "../../registry.ts";
import { type AgentFile, readAgentFile } from "../../runner/contestants/agent-file.ts";
import { setupIn } from "../../runner/contestants/agent-setup.ts";
import { placeholdersIn } from "../../runner/contestants/dialogue.js";
import { Log } from "../../runner/contestants/log.ts";
import { agentPackages, nodePackages, type Versions } from "../../runner/contestants/packages.ts";
import type { OwnWork } from "../../runner/contestants/workload-file.ts";
import { assignmentOf, type SuiteOptions } from "../../runner/options.ts";
import type { Trees } from "./trees.ts";
import type { Version } from "./turns.ts";

export interface UserVersion extends Version {
  readonly packages: Versions;
}

const INSTALL_MINUTES = 10;

/** Throws an `InputError` for an agent of which two cannot run side by side. */
export function checkComparable({ path, kind, request }: AgentFile): void {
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

/** `earlier` installs the commit's packages, and rejects with a `Failure` if the commit cannot run. */
export function sidesOf(
  loop: LoopName,
  trees: Trees,
  { options, work }: { options: SuiteOptions; work: OwnWork },
): { now: UserVersion; earlier(): Promise<UserVersion> } {
  const side = (which: "now" | "earlier"): UserVersion => {
    const inCopy = (file: string): string => {
      const path = trees.pathsOf(file)[which];
      if (existsSync(path)) return path;
      throw lacking(file);
    };
    const own = work.file ? { ...work, file: inCopy(work.file) } : work;
    const name = which === "now" ? loop : trees.commit;
    if (kindOf(loop) === "agent") {
      const path = which === "now" ? loop : `${loop} of commit ${trees.commit}`;
      const file = { ...agentIn(trees.pathsOf(loop), which, loop), path };
      const assignment = {
        loop,
        work: own,
        agent: setupIn(trees.places[which], file, trees.project),
      };
      return { name, loop, assignment, packages: agentPackages(file) };
    }
    const copy = kindOf(loop) === "loopFile" ? inCopy(loop) : undefined;
    const assignment = assignmentOf(options, copy ? loopNamed(copy) : loop, own);
    return { name, assignment, packages: copy ? nodePackages(copy) : {} };
  };
  return {
    now: side("now"),
    async earlier(): Promise<UserVersion> {
      const agent =
        kindOf(loop) === "agent" ? agentIn(trees.pathsOf(loop), "earlier", loop) : undefined;
      await getPackages(agent, trees);
      return side("earlier");
    },
  };
}

/** A commit from before the agent file was added is started by today's. */
function agentIn(
  paths: ReturnType<Trees["pathsOf"]>,
  which: "now" | "earlier",
  path: string,
): AgentFile {
  const today = readAgentFile(path, paths.now);
  if (which === "now") return today;
  const folder = dirname(paths.earlier);
  if (!existsSync(folder)) throw lacking(`folder for ${path}`);
  try {
    const own = readAgentFile(path, paths.earlier);
    checkComparable(own);
    // A commit from before the seal names no hosts.
    const hosts = { ...own.hosts, ...today.hosts };
    return { ...own, install: own.install ?? today.install, hosts, keepEnv: today.keepEnv };
  } catch {
    return { ...today, folder };
  }
}

function lacking(what: string): Failure {
  const unquoted = `it has no ${what}.`;
  return new Failure(unquoted, { unquoted });
}

async function getPackages(agent: AgentFile | undefined, trees: Trees): Promise<void> {
  const { commit, changedManifests } = trees;
  if (agent?.install) return install(agent.install, agent.folder, trees);
  trees.lendPackages();
  if (changedManifests.length === 0) return;
  const remedy = agent ? ` Add "install" to ${agent.path} to compare the packages too.` : "";
  notify(
    `Commit ${commit} runs on today's packages, despite a change of ${listed(changedManifests)}.${remedy}`,
  );
}

async function install(command: string, cwd: string, { commit, project }: Trees): Promise<void> {
  notify(`Installing commit ${commit}: ${command}`);
  const [tree, log] = [new ProcessTree(), new Log(cwd)];
  const end = (): void => tree.end();
  // With the user's environment active, an install would put the commit's packages in that.
  const { VIRTUAL_ENV: _active, ...env } = project.dummies.environment();
  const child = spawn(command, {
    cwd,
    env: { ...env, ...tree.env, PIP_REQUIRE_VIRTUALENV: "1" },
    shell: true,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  if (child.pid) tree.addGroup(child.pid);
  log.follow(child);
  process.on("exit", end);
  const timer = setTimeout(end, INSTALL_MINUTES * 60_000);
  const [[code]] = await Promise.all([once(child, "close"), once(child, "exit").then(end)]);
  clearTimeout(timer);
  process.off("exit", end);
  if (code === 0) return;
  const how =
    code === null
      ? `did not end by itself in ${INSTALL_MINUTES} minutes`
      : `exited with code ${code}`;
  const unquoted = `its "install" ${how}.`;
  throw new Failure(`${unquoted} ${log.ending}`, { unquoted });
}
