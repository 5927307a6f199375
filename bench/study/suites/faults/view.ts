import { DEFAULT_LIMITS } from "../../../../shared/agent/limits.ts";
import { LOOP, param } from "../../../core/columns.ts";
import { markdownCode } from "../../../core/markdown.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { capital, counted, figure } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Block, Section } from "../../../core/section.ts";
import { sum } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { CLEAN_CALLS, FAULTS, type Fault, type FaultName } from "./catalogue.ts";
import { OUTCOMES, type Outcome } from "./grade.ts";

/** These are the rows of one fault, one for each loop. */
type FaultRows = [Row, ...Row[]];

const WORDS: Readonly<Record<Outcome, string>> = {
  recovered: "recovered",
  stopped: "stopped",
  hung: "hung",
  silentlyWrong: "silently wrong",
};

const INVALID_CALLS =
  "Where `langgraph-default` cannot parse arguments, it lists the call under `invalid_tool_calls` " +
  "of the last message and returns normally. An application can check that. The quick start does not. " +
  "Its `truncated` likewise comes from a check of the finish reason, which our adapter does make.";

const GUARD =
  "`langgraph-stock` has LangChain's own middleware and a guard, which was also written with these faults in view. " +
  "Its `truncated` comes from our adapter's check of the finish reason, which an application must make too.";

export function faultsSection({ rows }: Results): Section {
  const byFault = [...Map.groupBy(rows, ({ params }) => params.fault).values()] as FaultRows[];
  const fatal = byFault.filter(([row]) => faultOf(row)?.fatal).length;
  const reasons = tableOf(
    byFault.flat().filter(({ note }) => note),
    [
      param("Fault", "fault"),
      LOOP,
      { title: "Outcome", align: "left", cell: outcomeOf },
      { title: "Reason", align: "left", cell: ({ note }) => note ?? "" },
    ],
  );
  return {
    setting:
      `Each loop meets ${counted(byFault.length, "fault")}, one to a run, in a small task with one right answer. ` +
      `*Recovered* is the right answer, counted of the ${figure(byFault.length - fatal)} that can be recovered from. ` +
      "*Stopped* is an end with a named reason, and the best outcome " +
      `of the ${counted(fatal, "fault")} marked fatal. *Hung* is a request or tool still open after ` +
      `${seconds(rows[0]?.params.watchMs)}, which a wait to retry is not. *Silently wrong* is success ` +
      "with a wrong answer or doubled text, or a tool run on arguments that the model did not mean. **Simulated.**",
    findings: shiftFindings(rows),
    table: totalsTable(rows),
    details: [
      { title: "Without the faults that only a timer can end", blocks: timerCaveat(rows) },
      {
        title: "Each fault on each loop",
        blocks: [
          "In brackets are the calls over the same loop's clean run, as the gateway counted them. " +
            "A run that ends early has fewer.",
          matrix(byFault),
        ],
      },
      { title: "Reasons", blocks: [reasons] },
    ],
    limits: [
      "The model is a script that corrects every failed call, which a real one may not.",
      "Many of the faults come from bug reports, some of them against LangChain, and the shared policy " +
        "was written with them in view. The totals are no estimate of how often a loop fails in use.",
      ...(rows.some(({ params }) => params.timerMs)
        ? [
            "Some faults end only by a timer, which the suite shortens, and which not every loop is given. The totals without them are below.",
          ]
        : []),
      ...(rows.some(({ loop }) => loop === "langgraph-stock") ? [GUARD] : []),
      ...(rows.some(({ loop }) => loop === "langgraph-default") ? [INVALID_CALLS] : []),
    ],
  };
}

function recoveredText(rows: readonly Row[]): string {
  const { recovered, recoverable } = recoveryOf(rows);
  return `${figure(recovered)} of ${figure(recoverable)}`;
}

/** Counts one loop's rows, without the fatal faults, from which no loop can recover. */
export function recoveryOf(rows: readonly Row[]): { recovered: number; recoverable: number } {
  const possible = rows.filter((row) => !faultOf(row)?.fatal);
  const recovered = possible.filter(({ metrics }) => metrics.recovered).length;
  return { recovered, recoverable: possible.length };
}

export function totalsTable(rows: readonly Row[]): Table {
  const lost = new Set(
    rows.flatMap(({ params, metrics }) => (metrics.recovered ? [] : params.fault)),
  );
  const total = (own: readonly Row[], metric: MetricName): string =>
    figure(sum(own.map(({ metrics }) => metrics[metric] ?? 0)));
  return tableOf(
    [...Map.groupBy(rows, ({ loop }) => loop)],
    [
      { title: "Loop", align: "left", cell: ([loop]) => loop },
      ...OUTCOMES.map(
        (outcome): Column<[string, Row[]]> => ({
          title: capital(WORDS[outcome]),
          cell: ([, own]) => (outcome === "recovered" ? recoveredText(own) : total(own, outcome)),
        }),
      ),
      {
        // Over all faults, a loop that gives up early would look thrifty.
        title: "Extra calls where all recovered",
        cell: ([, own]) =>
          total(
            own.filter(({ params }) => !lost.has(params.fault)),
            "extraCalls",
          ),
      },
    ],
  );
}

function timerCaveat(rows: readonly Row[]): Block[] {
  const timed = rows.find(({ params }) => params.timerMs);
  if (!timed) return [];
  const { stallMs, toolTimeoutMs } = DEFAULT_LIMITS;
  return [
    "Only a timer can end the faults marked †. For those, the suite shortens the model and tool timeouts of " +
      `each loop that has them, from ${seconds(stallMs)} and ${seconds(toolTimeoutMs)} to ${seconds(timed.params.timerMs)}. ` +
      "At their defaults, they too would be open at the watch time. `langgraph-default` is given no timer. " +
      "It has none for a tool, but Node's fetch gives up on a silent connection after five minutes, and a " +
      "`timeout` in the run's config turns any hang into a named stop. Without the faults marked †:",
    totalsTable(rows.filter(({ params }) => !params.timerMs)),
  ];
}

function matrix(byFault: readonly FaultRows[]): Table {
  const loops = [...new Set(byFault.flat().map(({ loop }) => loop))];
  return tableOf(byFault, [
    {
      title: "Fault",
      align: "left",
      cell: ([{ params }]) => `${params.fault}${params.timerMs ? " †" : ""}`,
    },
    {
      title: "What happens",
      align: "left",
      cell: ([row]) =>
        [faultOf(row)?.what, row.params.stream && "Streamed.", faultOf(row)?.fatal && "Fatal."]
          .filter(Boolean)
          .join(" "),
    },
    ...loops.map(
      (loop): Column<FaultRows> => ({
        title: loop,
        align: "left",
        cell: (rows) => rows.flatMap((row) => (row.loop === loop ? cellOf(row) : [])).join(),
      }),
    ),
  ]);
}

function cellOf(row: Row): string {
  const extra = row.metrics.extraCalls ?? 0;
  return `${outcomeOf(row)} (${extra > 0 ? "+" : ""}${figure(extra)})`;
}

function outcomeOf({ metrics }: Row): string {
  return OUTCOMES.flatMap((outcome) => (metrics[outcome] ? WORDS[outcome] : [])).join();
}

/** Gives undefined in stored results of a fault that has since left the catalogue. */
export function faultOf({ params }: Row): Fault | undefined {
  return FAULTS[params.fault as FaultName];
}

function seconds(ms: unknown): string {
  return `${figure(Number(ms) / 1000)} s`;
}

/** A fault strikes by call number, so it misses its mark on a loop that takes other steps. */
export function isShifted(row: Row): boolean {
  return cleanCalls(row) !== CLEAN_CALLS;
}

function cleanCalls({ metrics: { modelCalls, extraCalls } }: Row): number {
  return modelCalls == null || extraCalls == null ? CLEAN_CALLS : modelCalls - extraCalls;
}

export function shiftFindings(rows: readonly Row[]): string[] {
  return [...Map.groupBy(rows, ({ loop }) => loop)].flatMap(([loop, [row]]) =>
    row && isShifted(row)
      ? `${markdownCode(loop)} takes ${counted(cleanCalls(row), "call")} for the faults' task, and not ${CLEAN_CALLS}. ` +
        "A fault that is aimed at the answer then strikes another call, so its outcomes are not like for like."
      : [],
  );
}
