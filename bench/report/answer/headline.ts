// The headline table, which the report and the README share.

import { markdownText } from "../../core/markdown.ts";
import { figure, listed, NO_FIGURE } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { gatewayBound, total } from "../../core/rows.ts";
import { markdownTable, tableOf } from "../../core/table.ts";
import { fatalNote, tokensText } from "./behaviour.ts";
import type { Stored } from "./evidence.ts";
import {
  bytesText,
  DEFAULT,
  HAND,
  loadOf,
  mainWork,
  modelOf,
  rowsIn,
  soundRun,
  TUNED,
  timeText,
} from "./evidence.ts";
import { agentLines } from "./lines.ts";
import { bytesAt, databaseRow, localRow, measuredSteps, outOf } from "./persistence.ts";
import { capacityIn, capacityText, cpuConditions, cpuText, slowModelCapacities } from "./speed.ts";

/** It is undefined where the loop was not measured. */
type Cell = string | undefined;

interface Line {
  readonly title: string;
  cell(loop: string): Cell;
}

const TITLES = new Map([
  [HAND, "Hand-written"],
  [TUNED, "LangGraph, tuned"],
  [DEFAULT, "LangGraph, default"],
]);

const BOUND = "‡";

const SOURCES = {
  simulated: "a scripted model, which measures the loops and is no evidence about real models",
  live: "a live model, which gives each loop different work",
  recorded: "the recorded replies of a live model",
};

export function headlineBlocks(stored: Stored): string[] {
  const players = soundRun(stored, mainWork(stored).suite)?.rows.map(({ loop }) => loop) ?? [];
  const named = [...new Set([...TITLES.keys(), ...players])];
  const lines = [...runLines(stored), ...otherLines(stored)].filter(({ cell }) => named.some(cell));
  if (lines.length === 0) return [];
  const loops = named.filter((loop) => lines.some(({ cell }) => cell(loop)));
  const table = tableOf(lines, [
    { title: "Measure", align: "left", cell: ({ title }) => title },
    ...loops.map((loop) => ({
      title: TITLES.get(loop) ?? loop,
      cell: ({ cell }: Line) => cell(loop) || NO_FIGURE,
    })),
  ]);
  const has = (mark: string): boolean => table.rows.flat().some((cell) => cell.endsWith(mark));
  const recording = soundRun(stored, "workload")?.recording;
  const notes = [
    conditions(stored),
    recording && `The recorded turns are those of ${markdownText(recording.name)}.`,
    loops.includes(TUNED) &&
      "Tuned LangGraph has our connection pool and error policy, as the hand-written loop does.",
    loops.includes(DEFAULT) && "The default is LangGraph's quick start, with neither.",
    fatalNote(stored),
    has(NO_FIGURE) && `${NO_FIGURE}: not measured.`,
    has(BOUND) && `${BOUND} The gateway may have been the bottleneck.`,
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
  return `${calls ? `A debate is one run of ${figure(calls)} model calls. ` : ""}Measured on ${cores} core${cores === "1" ? "" : "s"}, with ${models}.`;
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
  const rows = soundRun(stored, suite)?.rows ?? [];
  const rising = rows.toSorted(
    (a, b) => Number(a.params.concurrency) - Number(b.params.concurrency),
  );
  return [...new Map(rising.map((row) => [modelOf(row), row])).values()];
}

function runLines(stored: Stored): Line[] {
  const { suite: main, unit } = mainWork(stored);
  const busiest = busiestRows(stored, main);
  const [first, last] = [busiest[0], busiest.at(-1)];
  const ladder = soundRun(stored, "overhead")?.rows.find(({ params }) => !params.steps);
  const [suite, cpuRow] = ladder ? ["overhead", ladder] : [main, first];
  const memory = ({ metrics }: Row): string => `${figure(metrics.peakRssMb)} MB`;
  return [
    ...busiestRows(stored, "debate").map((row) =>
      alike(stored, "debate", row, `p95 of a debate, ${loadOf(row)}`, p95Text),
    ),
    ...busiestRows(stored, "workload").map((row) =>
      alike(stored, "workload", row, `p95 of a recorded turn, ${loadOf(row)}`, p95Text),
    ),
    last && alike(stored, main, last, `Input tokens of a ${unit}`, tokensText),
    last && alike(stored, main, last, `Peak memory, ${loadOf(last)}`, memory),
    cpuRow &&
      alike(stored, suite, cpuRow, `CPU per call, ${cpuConditions(suite, cpuRow)}`, cpuText),
  ].filter((line) => line !== undefined);
}

function p95Text(row: Row): string {
  const failed = row.metrics.failures ? `, ${outOf(row, "failures", "runs")} failed` : "";
  return `${timeText(row.metrics.turnP95Ms ?? row.metrics.p95Ms)}${failed}${gatewayBound(row) ? BOUND : ""}`;
}

function otherLines(stored: Stored): Line[] {
  const steps = measuredSteps(stored) ?? 0;
  const finished = (row?: Row): string | undefined => row && outOf(row, "finished", "kills");
  const anyDatabase = [HAND, TUNED].some((loop) => databaseRow(stored, loop));
  return [
    ...slowModelCapacities(stored).map(({ row }) => ({
      title: `Debates that one process holds, ${modelOf(row)}${row.params.stream ? "" : ", not streamed"}`,
      cell(loop: string): Cell {
        const capacity = capacityIn(stored, loop, row);
        const next = capacity?.doubtful ? `; next tried, ${figure(capacity.doubtful)}${BOUND}` : "";
        return capacity && capacityText(capacity) + next;
      },
    })),
    {
      title: "Injected faults recovered from",
      cell(loop): Cell {
        const rows = rowsIn(stored, "faults", loop);
        return rows[0] && `${figure(total(rows, "recovered"))} of ${figure(rows.length)}`;
      },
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
      title: `Saved state after ${figure(steps)} steps, local file`,
      cell(loop): Cell {
        const bytes = bytesAt(localRow(stored, loop), steps);
        return bytes ? bytesText(bytes) : undefined;
      },
    },
    {
      title: "Lines written for an agent with tools",
      cell: (loop) => (agentLines(stored, loop) ? figure(agentLines(stored, loop)) : undefined),
    },
  ];
}
