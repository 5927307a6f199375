// Where a turn's time goes, as the report and the page word it.
import { capital, percent, timeText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { loadText } from "../../core/rows.ts";
import { sum } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import { PROVIDER_HOST } from "../../traffic/outside/request.ts";

export interface TurnPart {
  /** Its metric, without "turnMs:". */
  readonly key: string;
  readonly kind: (typeof KINDS)[number];
  /** Such as "the tool search". */
  readonly name: string;
  /** Its time in an average turn, and its share of that. */
  readonly ms: number;
  readonly share: number;
}

/** In the order in which a turn meets them. */
const KINDS = ["before", "model", "tool", "host", "between", "after"] as const;
const WAITS: Readonly<Record<string, string>> = {
  before: "the time before the first call",
  between: "the time between calls",
  after: "the time after the last call",
};

const SMALL_SHARE = 0.05;
const MAX_SMALL_TOOLS = 3;

export const TURN_PARTS_METHOD =
  "These are means over turns, taken from the wire. A tool's time runs from the reply that calls it to the next call, without the models and hosts that it waits for. Under load, every part but the models and hosts includes waiting for a busy process.";

export function partsOf({ metrics }: Pick<Row, "metrics">): TurnPart[] {
  const found = Object.entries(metrics).flatMap(([metric, ms]) => {
    const [, key = "", kind, subject = ""] = /^turnMs:((\w+):?(.*))$/s.exec(metric) ?? [];
    const known = KINDS.find((one) => one === kind);
    return known && ms ? { key, kind: known, name: nameOf(known, subject), ms } : [];
  });
  const total = sum(found.map(({ ms }) => ms));
  return found
    .map((part) => ({ ...part, share: part.ms / total }))
    .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || b.ms - a.ms);
}

function nameOf(kind: TurnPart["kind"], subject: string): string {
  if (kind === "host")
    return `requests to ${subject === PROVIDER_HOST ? "the provider's other paths" : subject}`;
  return (
    WAITS[kind] ??
    `the ${kind}${kind === "tool" && subject.includes(" and ") ? "s" : ""} ${subject}`
  );
}

/** Plain text. A team controls every part but the main agent's wait for its model. */
export function largestOwnText(row: Row): string[] {
  const own = partsOf(row).filter(({ key }) => !key.endsWith(" as the main agent"));
  const [largest] = own.sort((a, b) => b.ms - a.ms);
  if (!largest) return [];
  const { name, ms, share } = largest;
  return [
    `Apart from the main model, the largest part of a turn on ${row.loop} is ${name}: ${timeText(ms)}, or ${percent(share)}.`,
  ];
}

/** An agent may have dozens of tools, so the small ones share a line. */
function shownParts(row: Row): TurnPart[] {
  const parts = partsOf(row);
  const small = parts.filter(({ kind, share }) => kind === "tool" && share < SMALL_SHARE);
  if (small.length <= MAX_SMALL_TOOLS) return parts;
  const together = {
    name: `${small.length} tools, each under ${percent(SMALL_SHARE)}`,
    ms: sum(small.map(({ ms }) => ms)),
    share: sum(small.map(({ share }) => share)),
  };
  return parts.flatMap((part) =>
    part === small[0] ? { ...part, ...together } : small.includes(part) ? [] : part,
  );
}

export function turnPartsTable(rows: readonly Row[]): Table {
  const all = rows.flatMap((row) => shownParts(row).map((part) => ({ row, ...part })));
  const table = tableOf(all, [
    { title: "Contestant", align: "left", cell: ({ row }) => row.loop },
    { title: "Load", cell: ({ row }) => loadText(row.params) },
    { title: "Part of a turn", align: "left", cell: ({ name }) => capital(name) },
    { title: "Time", cell: ({ ms }) => timeText(ms) },
    { title: "Share", cell: ({ share }) => percent(share) },
  ]);
  return { ...table, notes: [TURN_PARTS_METHOD] };
}
