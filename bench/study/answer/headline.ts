// The loops side by side: every measure on the evidence page, and the main ones in the README.

import { markdownText } from "../../core/markdown.ts";
import { figure, listed, NO_FIGURE, timeText, withUnit } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { gatewayBound, isSaturated, where } from "../../core/rows.ts";
import { markdownTable, type Table, tableOf } from "../../core/table.ts";
import { splitOf } from "../suites/overhead/split.ts";
import { fatalNote, faultsText, tokensText } from "./behaviour.ts";
import { breakEvenLines, LOW, LOW_NOTE } from "./break-even.ts";
import { aboutLoop } from "./compared.ts";
import type { Stored } from "./evidence.ts";
import {
  bytesText,
  columnTitle,
  DEFAULT,
  HAND,
  inOrder,
  loadOf,
  mainWork,
  modelOf,
  rowsIn,
  STOCK,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { agentLines, linesNote } from "./lines.ts";
import { bytesAt, databaseRow, forkRow, localRow, measuredSteps, outOf } from "./persistence.ts";
import { cpuConditions, cpuText } from "./speed.ts";
import { loadsOf } from "./table.ts";

/** It is undefined where the loop was not measured. */
type Cell = string | undefined;

interface Line {
  readonly title: string;
  cell(loop: string): Cell;
  /** The cell in the README, which has only the lines that give one. */
  short?(loop: string): Cell;
}

const BOUND = "‡";
const BOUND_NOTE = `${BOUND} The gateway may have been the bottleneck.`;
const SATURATED = " (out of CPU)";

const SOURCES = {
  simulated: "a simulated model, so the figures compare the loops and say nothing of real models",
  live: "a live model, which gives each loop different work",
  recorded: "the recorded replies of a live model",
};

/** The README's copy: the main lines for which every loop has a figure. */
export function headlineBlocks(stored: Stored): string[] {
  const { lines, loops } = linesIn(stored);
  const own = loops.filter((loop) => lines.some(({ short }) => short?.(loop)));
  const full = lines.flatMap(({ title, short }) =>
    short && own.every(short) ? { title, cell: short } : [],
  );
  if (full.length === 0) return [];
  const table = tableFor(full, own);
  const bound = table.rows.flat().some((cell) => cell.endsWith(BOUND));
  return [
    markdownTable(table),
    [conditions(stored), bound && BOUND_NOTE].filter(Boolean).join(" "),
  ].filter(Boolean);
}

function tableFor(lines: readonly Line[], loops: readonly string[]): Table {
  return tableOf(lines, [
    { title: "Measure", align: "left", cell: ({ title }) => title },
    ...loops.map((loop) => ({
      title: columnTitle(loop),
      cell: ({ cell }: Line) => cell(loop) || NO_FIGURE,
    })),
  ]);
}

function linesIn(stored: Stored): { lines: Line[]; loops: string[] } {
  const players = soundRun(stored, mainWork(stored).suite)?.rows.map(({ loop }) => loop) ?? [];
  // Few suites run the quick start, so it has a column only in the place of stock LangGraph.
  const shipped = stored.some(({ rows }) => rows.some(({ loop }) => loop === STOCK))
    ? STOCK
    : DEFAULT;
  const named = inOrder([...new Set([HAND, shipped, TUNED, ...players])], String);
  // The README has no room to explain a mark, so a lower bound says so in words.
  const limits = breakEvenLines(stored).map((line) =>
    main(line, (loop) => line.cell(loop)?.replace(LOW, " or more")),
  );
  const lines = [...runLines(stored), ...limits, ...otherLines(stored)].filter(({ cell }) =>
    named.some(cell),
  );
  return { lines, loops: named.filter((loop) => lines.some(({ cell }) => cell(loop))) };
}

/** Every line, with the notes that explain it. */
export function sideBySideBlocks(stored: Stored): string[] {
  const { lines, loops } = linesIn(stored);
  if (lines.length === 0) return [];
  const table = tableFor(lines, loops);
  const has = (mark: string): boolean => table.rows.flat().some((cell) => cell.endsWith(mark));
  const recording = soundRun(stored, "workload")?.recording;
  const notes = [
    conditions(stored),
    recording && `The recorded turns are those of ${markdownText(recording.name)}.`,
    ...loops.map(aboutLoop),
    fatalNote(stored),
    linesNote(stored),
    has(LOW) && LOW_NOTE,
    table.rows.flat().some((cell) => cell.includes(SATURATED)) &&
      "A process that is out of CPU is past its break-even point, so its p95 depends on the speed of the machine.",
    has(NO_FIGURE) && `${NO_FIGURE}: not measured.`,
    has(BOUND) && BOUND_NOTE,
  ];
  return [markdownTable(table), notes.filter(Boolean).join(" ").trim()].filter(Boolean);
}

function conditions(stored: Stored): string {
  const runs = ["debate", "overhead", "load", "faults", "durability"].flatMap(
    (suite) => soundRun(stored, suite)?.provenance ?? [],
  );
  if (runs.length === 0) return "";
  const calls = soundRun(stored, "debate")?.rows[0]?.metrics.modelCalls;
  const cores = listed(runs.map((run) => figure(run.cores)));
  const models = [...new Set(runs.map(({ source }) => SOURCES[source]))].join(", and with ");
  return `${calls ? `A debate takes ${figure(calls)} model calls, and we` : "We"} measured on ${cores} core${cores === "1" ? "" : "s"} with ${models}.`;
}

/** Puts a line in the README too, with cells of its own there if `short` is given. */
function main(line: Line, short = line.cell): Line {
  return { ...line, short };
}

/** A line with each loop's row of the same conditions as `like`. */
function alike(
  stored: Stored,
  suite: string,
  like: Row,
  title: string,
  text: (row: Row) => string,
): Line {
  return {
    title,
    cell: (loop) => rowsIn(stored, suite, loop, { steps: undefined, ...like.params }).map(text)[0],
  };
}

/** Gives a row with the highest concurrency of each model. */
function busiestRows(stored: Stored, suite: string): Row[] {
  const rows = where(soundRun(stored, suite)?.rows ?? [], { arrivalsPerSec: undefined });
  const rising = rows.toSorted(
    (a, b) => Number(a.params.concurrency) - Number(b.params.concurrency),
  );
  return [...new Map(rising.map((row) => [modelOf(row), row])).values()];
}

function runLines(stored: Stored): Line[] {
  const { suite: work, unit } = mainWork(stored);
  const busiest = busiestRows(stored, work);
  const [first, last] = [busiest[0], busiest.at(-1)];
  const ladder = soundRun(stored, "overhead")?.rows.find(({ params }) => !params.steps);
  const [suite, cpuRow] = ladder ? ["overhead", ladder] : [work, first];
  const memory = ({ metrics: { peakRssMb, liveHeapMb } }: Row): string =>
    `${withUnit(peakRssMb, "MB")}${liveHeapMb ? `, ${figure(liveHeapMb)} MB live` : ""}`;
  // The load suite gives every loop one level on the chat model, which is nearest to real use.
  const chat = loadsOf(stored)
    .flatMap(([row]) => (row?.params.profile === "chat" && row.params.load ? [row] : []))
    .slice(-1);
  const [memorySuite, memoryRow] = chat[0] ? ["load", chat[0]] : [work, last];
  return [
    ...chat.map((row) =>
      main(alike(stored, "load", row, `p95 of a debate, ${loadOf(row)}`, p95Text)),
    ),
    ...busiestRows(stored, "debate").map((row) =>
      main(alike(stored, "debate", row, `p95 of a debate, ${loadOf(row)}`, p95Text)),
    ),
    ...busiestRows(stored, "workload").map((row) =>
      alike(stored, "workload", row, `p95 of a recorded turn, ${loadOf(row)}`, p95Text),
    ),
    last && main(alike(stored, work, last, `Input tokens of a ${unit}`, tokensText)),
    memoryRow && alike(stored, memorySuite, memoryRow, `Peak memory, ${loadOf(memoryRow)}`, memory),
    cpuRow &&
      alike(stored, suite, cpuRow, `CPU per call, ${cpuConditions(suite, cpuRow)}`, cpuText),
    ...(ladder ? splitLines(stored, Boolean(ladder.params.stream)) : []),
  ].filter((line) => line !== undefined);
}

/** A ratio is larger on a cheaper client, so the two parts are given in milliseconds. */
function splitLines(stored: Stored, stream: boolean): Line[] {
  const rows = soundRun(stored, "overhead")?.rows ?? [];
  const hasSplit = rows.some(({ loop }) => splitOf(rows, loop, stream));
  const line = (title: string, part: "clientMs" | "loopMs"): Line => ({
    title,
    cell(loop): Cell {
      const ms = loop === HAND && hasSplit ? 0 : splitOf(rows, loop, stream)?.[part];
      return ms === undefined ? undefined : `${figure(ms, 2)} ms`;
    },
  });
  return [
    line("Of that, added by another HTTP client", "clientMs"),
    line("Of that, added by the framework's loop", "loopMs"),
  ];
}

function p95Text(row: Row): string {
  const failed = row.metrics.failures ? `, ${outOf(row, "failures", "runs")} failed` : "";
  return `${timeText(row.metrics.turnP95Ms ?? row.metrics.p95Ms)}${failed}${isSaturated(row) ? SATURATED : ""}${gatewayBound(row) ? BOUND : ""}`;
}

function otherLines(stored: Stored): Line[] {
  const steps = measuredSteps(stored) ?? 0;
  const finished = (row?: Row): string | undefined => row && outOf(row, "finished", "kills");
  const anyDatabase = [HAND, TUNED].some((loop) => databaseRow(stored, loop));
  return [
    {
      title: "Faults recovered from, of those that can be",
      cell: (loop) => faultsText(stored, loop),
    },
    {
      title: "Killed runs that finish from a local file",
      cell: (loop) => finished(localRow(stored, loop)),
    },
    {
      title: "Killed runs that finish from PostgreSQL",
      cell: (loop) =>
        finished(databaseRow(stored, loop)) ??
        (anyDatabase && localRow(stored, loop) ? "cannot" : undefined),
    },
    {
      title: "Forks of a saved run that finish",
      cell(loop): Cell {
        const row = forkRow(stored, loop);
        return row && (row.metrics.forks ? outOf(row, "forked", "forks") : "cannot");
      },
    },
    {
      title: `Saved state after ${figure(steps)} steps, local file`,
      cell(loop): Cell {
        const bytes = bytesAt(localRow(stored, loop), steps);
        return bytes ? bytesText(bytes) : undefined;
      },
    },
    main({
      title: "Lines written for an agent with tools",
      cell: (loop) => (agentLines(stored, loop) ? figure(agentLines(stored, loop)) : undefined),
    }),
  ];
}
