// What a user is told when a recording no longer fits the agent.
import { relative } from "node:path";
import { quote } from "shlex";
import { listed } from "../core/numbers.ts";
import { whereTyped } from "../core/paths.ts";

export function lacksTools(names: Iterable<string>): string {
  return `The recording is stale: its model calls ${listed([...names])}, which the agent no longer offers.`;
}

export function recordAgain(agent: string, path: string): string {
  const recording = quote(relative(whereTyped("."), path));
  const command = `loop-bench record ${quote(agent)} --from ${recording} --out ${recording} --live --max-tokens 1000000`;
  return `If the change is meant, record again with "${command}".`;
}
