// Sums a CPU profile by package. Only names come out of it, never a path of this machine.
import type { Profiler } from "node:inspector";
import type { Metrics } from "../../../core/metrics.ts";
import { sum } from "../../../core/statistics.ts";

export type CpuProfile = Profiler.Profile;

/** A row's metric `profileShare:undici` is the share of its busy samples that fell in undici. */
export const SHARE_PREFIX = "profileShare:";

const PROJECT_URL = new URL("../../../../", import.meta.url).href;
const IDLE = "(idle)";
const ENGINE: Readonly<Record<string, string>> = {
  "(garbage collector)": "garbage collection",
  "(program)": "V8 and the event loop",
  [IDLE]: IDLE,
};

export function sharesByPackage({ nodes, samples = [] }: CpuProfile): Metrics {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const owners = new Map<number, string>();
  const pending = nodes
    .slice(0, 1)
    .map((root) => ({ node: root, caller: "V8 and the event loop" }));
  for (const { node, caller } of pending) {
    // Native code and WebAssembly have no file, and count towards whoever called them.
    const owner = packageOf(node.callFrame) ?? caller;
    owners.set(node.id, owner);
    for (const id of node.children ?? []) {
      pending.push({ node: byId.get(id) as Profiler.ProfileNode, caller: owner });
    }
  }
  // Samples are counted and not timed: a gap in which the process did not run is nobody's cost.
  const groups = Map.groupBy(samples, (id) => owners.get(id));
  groups.delete(IDLE);
  const busy = sum([...groups.values()].map(({ length }) => length));
  return Object.fromEntries(
    [...groups].map(([name, { length }]) => [
      SHARE_PREFIX + name,
      Number((length / busy).toFixed(4)),
    ]),
  );
}

function packageOf({ url, functionName }: Profiler.ProfileNode["callFrame"]): string | undefined {
  if (url.startsWith("node:")) return /undici|webstreams/.test(url) ? "Node's fetch" : "Node";
  const inProject = url.startsWith(PROJECT_URL) ? url.slice(PROJECT_URL.length) : undefined;
  const installed = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(inProject ?? url)?.[1];
  return installed ?? inProject?.replace(/\/.*/, "/") ?? ENGINE[functionName];
}
