// A command that works on files gets a fresh copy of them for each conversation.

import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { temporaryFolder } from "../../core/system.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";

export interface Workspace {
  readonly folder: string;
  /** The command, with the agent's own files named so that they are found from there. */
  readonly command: readonly string[];
  remove(): Promise<void>;
}

export async function newWorkspace({ file, workspaceHistory }: AgentSetup): Promise<Workspace> {
  const source = resolve(file.folder, file.workspace ?? ".");
  const folder = temporaryFolder();
  const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
  await cp(`${source}/`, folder, options);
  if (workspaceHistory) await cp(workspaceHistory, join(folder, ".git"), options);
  const command = (file.command ?? []).map((word, at) => {
    const isOwnFile =
      /[./]/.test(word) && !/^\.+\/?$/.test(word) && existsSync(resolve(file.folder, word));
    return isOwnFile && (at === 0 || !existsSync(resolve(source, word)))
      ? resolve(file.folder, word)
      : word;
  });
  return {
    folder,
    command,
    remove: () => rm(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}
