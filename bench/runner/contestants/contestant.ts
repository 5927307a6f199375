// What is measured. Flags, results and processes know a contestant by its name, which is resolved once.

import { resolve } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import type { Party } from "../../core/failure.ts";
import { whereTyped } from "../../core/paths.ts";
import { kindOf, type LoopName } from "../../registry.ts";
import { type AgentFile, readAgentFile } from "./agent-file.ts";

export type Contestant = {
  /** The name that it has in results. */
  readonly rowName: string;
  /** Who is blamed when it fails. */
  readonly party: Party;
} & (
  | { readonly kind: "builtIn" | "peer" | "loopFile"; readonly file?: undefined }
  | { readonly kind: "agent"; readonly file: AgentFile }
);

const NOUNS = { builtIn: "loop", peer: "peer", loopFile: "loop file", agent: "agent" };
const agentFiles = new Map<string, AgentFile>();

/** Throws an `InputError` for an agent file that is malformed. */
export function contestantOf(name: string): Contestant {
  const kind = kindOf(name) ?? "builtIn";
  const party: Party = { name: `the ${NOUNS[kind]} ${name}`, culprit: "loop", contestant: name };
  if (kind !== "agent") return { kind, party, rowName: name };
  const path = resolve(whereTyped(name));
  const file = agentFiles.get(path) ?? readAgentFile(name);
  agentFiles.set(path, file);
  return { kind, party, file, rowName: file.name };
}

/** Throws an `InputError` for an agent whose name another contestant has. */
export function agentsAmong(loops: readonly LoopName[] = []): AgentFile[] {
  const agents = loops.flatMap((loop) => contestantOf(loop).file ?? []);
  for (const [at, { name, path }] of agents.entries()) {
    const others: string[] = [...agents.slice(0, at).map((agent) => agent.name), ...loops];
    if (name !== path && (others.includes(name) || isReserved(name))) {
      throw new InputError(
        `the agent file ${path} has the name "${name}", which another contestant has. Change its "name".`,
      );
    }
  }
  return agents;
}

/** Whether one of our loops, or a peer, has this name. */
export function isReserved(name: string): boolean {
  return kindOf(name) === "builtIn" || kindOf(name) === "peer";
}
