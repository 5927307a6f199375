// Installs and builds both commits in the same way.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { Failure } from "../../core/failure.ts";
import { listed } from "../../core/numbers.ts";
import { ProcessTree } from "../../core/process-tree.ts";
import { notify } from "../../core/terminal.ts";
import type { AgentFile } from "../../runner/contestants/agent-file.ts";
import { Log } from "../../runner/contestants/log.ts";
import { projectIn } from "../starter/project.ts";
import type { Which } from "./compare.ts";
import type { Trees } from "./trees.ts";

const INSTALL_MINUTES = 10;

/**
 * Without the agent's own command, the two share the working tree's packages, unless those changed
 * or something must be built. The project's files then say how to install. `file` is the user's.
 */
export async function install(
  which: Which,
  file: string,
  agent: AgentFile | undefined,
  trees: Trees,
): Promise<void> {
  const who = which === "now" ? "the working tree" : `commit ${trees.commit}`;
  if (agent?.install) return run(agent.install, agent.folder, who, trees);
  const [manifests, place] = [trees.changedManifests(file), trees.places[which]];
  if (manifests.length === 0 && trees.builds.length === 0) return trees.lendPackages(place);

  const start = agent?.command?.join(" ") ?? agent?.start ?? "";
  for (
    let folder = dirname(trees.pathsOf(file)[which]);
    folder.startsWith(place);
    folder = dirname(folder)
  ) {
    const { install: command, isPython } = existsSync(folder) ? projectIn(folder) : {};
    // A Python that is not the folder's own would never see the packages.
    const helps = isPython ? /venv\/|\buv run\b/.test(start) : true;
    if (command && helps && (manifests.length > 0 || command.includes("run build")))
      return run(command, folder, who, trees);
  }
  const unbuilt = trees.builds.filter((path) => start.includes(basename(path)));
  if (manifests.length + unbuilt.length === 0) return trees.lendPackages(place);
  const what =
    manifests.length > 0 ? `${listed(manifests)} changed` : `${listed(unbuilt)} must be built`;
  const unquoted = `${what}, and no file says how. Add "install" to the agent file.`;
  throw new Failure(unquoted, { unquoted });
}

async function run(command: string, cwd: string, who: string, { project }: Trees): Promise<void> {
  notify(`Installing ${who}: ${command}`);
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
  const unquoted = `the install of ${who} ${how}.`;
  throw new Failure(`${unquoted} ${log.ending}`, { unquoted });
}
