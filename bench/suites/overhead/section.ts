import { bulletList, markdownCode } from "../../report/markdown.ts";
import { counted, ratioText } from "../../report/numbers.ts";
import { markdownTable, type Table } from "../../report/table.ts";
import type { Parity, Results, Row } from "../../results/format.ts";
import { estimateRatio } from "../../stats/interval.ts";
import { CONTROL, MAIN_STEPS } from "./plan.ts";
import {
  comparisonText,
  findRow,
  growthTable,
  ladderTable,
  modeOf,
  profileTable,
  ratioOf,
  spansOne,
  startTable,
} from "./tables.ts";
import { targetTable } from "./targets.ts";

export function overheadSection({ rows, parity }: Results): string[] {
  return [
    `**Simulated.** One agent makes ${MAIN_STEPS + 1} model calls, one run at a time, on a model that answers at once ` +
      "and a tool that does no work. CPU time is that of the loop's process alone. A run's latency includes the gateway's work.",
    `Each loop had a fresh process in each of ${counted(rows[0]?.rounds?.length ?? 0, "round")}. ` +
      "A ratio is taken round by round: the geometric mean, with its 95% interval.",
    ...part("The ladder, plain", ladderTable(rows, false)),
    ...part("The ladder, streamed", ladderTable(rows, true)),
    ...part(
      "Targets",
      targetTable(rows),
      "A target is met or missed only if the whole interval says so.",
    ),
    ...list("The noise", [...controlFindings(rows), ...warmUpFindings(rows)]),
    ...part(
      "Growth with the history",
      growthTable(rows),
      "CPU ms per call, over the whole of a run of so many tool calls.",
    ),
    ...part(
      "Cold start and tokens",
      startTable(rows),
      "From the start of the process to the end of a first run of one call, with a warm compile cache.",
    ),
    ...list("Parity", parity.map(parityFinding)),
    ...part(
      "CPU profiles",
      profileTable(rows),
      "Shares of the main thread's busy samples, from one more process that was not timed.",
    ),
  ];
}

function part(title: string, table: Table, ...lead: string[]): string[] {
  return table.rows.length > 0 ? [`### ${title}`, ...lead, markdownTable(table)] : [];
}

function list(title: string, items: readonly string[]): string[] {
  return items.length > 0 ? [`### ${title}`, bulletList(items)] : [];
}

function controlFindings(rows: readonly Row[]): string[] {
  return rows
    .filter(({ loop }) => loop === CONTROL)
    .map((control) => {
      const { stream } = control.params;
      const base = findRow(rows, "handwritten", stream);
      const [cpu, latency] = [ratioOf(control, base), ratioOf(control, base, "p50Ms")];
      const differs = [cpu, latency].some((estimate) => estimate?.interval && !spansOne(estimate));
      const warning = differs
        ? " The same code differed from itself, so distrust other ratios of that size."
        : "";
      return `A/A control, ${modeOf(stream)}: \`handwritten\` over itself in other processes. CPU per call: ${comparisonText(cpu)}. Latency, p50: ${comparisonText(latency)}.${warning}`;
    });
}

/** A loop that is still being compiled would look dearer than it is. */
function warmUpFindings(rows: readonly Row[]): string[] {
  const judged = rows.flatMap(({ loop, params, rounds = [] }) => {
    const of = (name: string): (number | null | undefined)[] =>
      rounds.map(({ metrics }) => metrics[name]);
    const estimate = estimateRatio(of("warmUpCpuMsPerCall"), of("cpuMsPerCall"));
    return estimate?.interval ? [{ loop, params, estimate, low: estimate.interval[0] }] : [];
  });
  if (judged.length === 0) return [];
  const warming = judged
    .filter(({ low }) => low > 1)
    .map(
      ({ loop, params, estimate }) =>
        `${markdownCode(loop)}, ${modeOf(params.stream)}, ${ratioText(estimate)}`,
    );
  const found = `Warm-up: its last batch took clearly more CPU than the timed one in ${warming.length} of ${counted(judged.length, "row")}`;
  return [
    warming.length > 0 ? `${found}, which may read too high: ${warming.join("; ")}.` : `${found}.`,
  ];
}

function parityFinding({ loops, required, runs, firstDifference }: Parity): string {
  const pair = `${loops.map(markdownCode).join(" and ")} (${required ? "required" : "only reported"})`;
  if (runs === 0) return `${pair}: unproved, since no run finished on both.`;
  if (firstDifference === null) {
    return `${pair}: the same prompts and the same answer in ${counted(runs, "timed run")}.`;
  }
  return `${pair}: they first differ at ${markdownCode(firstDifference.split(":\n", 1)[0] as string)}.`;
}
