// Finds rows in stored results, and words their absence.

import type { Results, Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { isPeer, PEERS, type Peer } from "../../runner/guests/peers.ts";
import type { Part } from "./collector.ts";
import { ON_SDK } from "./plan.ts";

export type InPart = { readonly suite: Part } & Row["params"];

export function rowsOf({ rows }: Results, params: InPart, loop?: string): Row[] {
  return where(rows, params).filter((row) => loop === undefined || row.loop === loop);
}

export function peerOf(loop: string): Peer | undefined {
  return isPeer(loop) ? PEERS[loop] : undefined;
}

/** Those that took part in more than the cache, or than the timing of a call. */
export function loopsIn({ rows }: Results): string[] {
  const main = rows.filter(
    ({ loop, params }) =>
      params.suite !== "cache" && !(loop === ON_SDK && params.suite === "overhead"),
  );
  return [...new Set(main.map(({ loop }) => loop))];
}

/** `show` words the loop's rows, if it has any. */
export function cellOf(
  results: Results,
  wanted: InPart,
  loop: string,
  show: (rows: [Row, ...Row[]]) => string,
): string {
  const [first, ...rest] = rowsOf(results, wanted, loop);
  if (first) return show([first, ...rest]);
  const lacks = results.unsupported?.some(
    (entry) =>
      entry.loop === loop &&
      entry.params.suite === wanted.suite &&
      entry.params.stream === wanted.stream,
  );
  return lacks ? "not supported" : "not measured";
}

export function versionOf({ provenance: { packages } }: Results, loop: string): string {
  const name = peerOf(loop)?.package ?? (loop.startsWith("langgraph") && "langchain");
  return name && packages[name] ? `${name} ${packages[name]}` : "";
}
