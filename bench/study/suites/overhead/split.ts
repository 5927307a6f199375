// Tells the CPU time of a LangGraph loop from that of the client on which it calls the model.

import { LOOP, REPLIES } from "../../../core/columns.ts";
import { comparisonText } from "../../../core/comparison.ts";
import { figure } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import type { Estimate } from "../../../core/statistics.ts";
import { type Table, tableOf } from "../../../core/table.ts";
import { cpuRatio, findRow, mainRows } from "./tables.ts";

/** A loop's CPU time per call is that of `handwritten`, plus `clientMs`, plus `loopMs`. */
export interface Split {
  /** What the client adds to the hand-written loop. It is zero on that loop's own connection pool. */
  readonly clientMs: number;
  /** What LangGraph adds to the hand-written loop on the same client. */
  readonly loopMs: number;
  /** The name of the hand-written loop's row on that client. */
  readonly sameClientLoop: string;
  /** The loop's CPU time per call over that of `sameClientLoop`. */
  readonly sameClientRatio: Estimate;
}

const ON_POOL = "handwritten";
const ON_CHAT_OPENAI = "handwritten-chatopenai";

/** The tuned loops share only the pool. LangChain's model class still converts their messages. */
const SAME_CLIENT: ReadonlyMap<string, string> = new Map([
  ["langgraph-default", ON_CHAT_OPENAI],
  ["langgraph-stock", ON_CHAT_OPENAI],
  ["langgraph-stock-limits", ON_CHAT_OPENAI],
  ["langgraph-stock-summaries", ON_CHAT_OPENAI],
  ["langgraph", ON_POOL],
  ["langgraph-checkpoint", ON_POOL],
]);

/** Gives undefined for a loop whose client no hand-written rung uses, and where a row is missing. */
export function splitOf(rows: readonly Row[], loop: string, stream: boolean): Split | undefined {
  const sameClientLoop = SAME_CLIENT.get(loop);
  if (!sameClientLoop) return undefined;
  const found = [loop, sameClientLoop, ON_POOL].map((name) => findRow(rows, name, stream));
  const [ownMs, sameClientMs, poolMs] = found.map((row) => row?.metrics.cpuMsPerCall);
  const sameClientRatio = cpuRatio(found[0], found[1]);
  if (!ownMs || !sameClientMs || !poolMs || !sameClientRatio) return undefined;
  return {
    clientMs: sameClientMs - poolMs,
    loopMs: ownMs - sameClientMs,
    sameClientLoop,
    sameClientRatio,
  };
}

function splitsOf(rows: readonly Row[], stream: boolean): (Split & { row: Row })[] {
  return mainRows(rows).flatMap((row) => {
    const split = row.params.stream === stream && splitOf(rows, row.loop, stream);
    return split ? [{ ...split, row }] : [];
  });
}

export function splitTable(rows: readonly Row[]): Table {
  return tableOf(
    [false, true].flatMap((stream) => splitsOf(rows, stream)),
    [
      { ...LOOP, cell: ({ row }) => LOOP.cell(row) },
      { ...REPLIES, cell: ({ row }) => REPLIES.cell(row) },
      { title: "CPU ms per call", cell: ({ row }) => figure(row.metrics.cpuMsPerCall, 3) },
      { title: "The client adds", cell: ({ clientMs }) => figure(clientMs, 3) },
      { title: "The loop adds", cell: ({ loopMs }) => figure(loopMs, 3) },
      { title: "By hand on that client", align: "left", cell: (split) => split.sameClientLoop },
      { title: "Over that", cell: ({ sameClientRatio }) => comparisonText(sameClientRatio) },
    ],
  );
}
