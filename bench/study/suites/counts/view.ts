import { metric, param } from "../../../core/columns.ts";
import { markdownText } from "../../../core/markdown.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import type { Block, Section } from "../../../core/section.ts";
import { ratio } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";

const SOURCE = param("Source", "source");
const MODEL: Column<Row> = { title: "Model", align: "left", cell: modelOf };

export function countsSummary({ rows }: Results): Block[] {
  return [groupsTable(rows), ...findings(rows), callsTable(rows)];
}

export function countsSection({ rows, recording }: Results): Section {
  const credit = recording?.credit?.replace(/\.?$/, ".");
  return {
    setting: [
      `The requests of ${counted(recording?.played ?? 0, "cassette")}, which real providers answered, were sent in order to a simulator that starts cold for each cassette.`,
      "It chose its framing and its cache by each request's protocol and model, and its clock followed the times in the replies.",
      ...(credit ? [`Data: ${markdownText(credit)}`] : []),
    ].join(" "),
    findings: findings(rows).map(markdownText),
    table: groupsTable(rows),
    details: [{ title: "The calls that were refused or disagree", blocks: [callsTable(rows)] }],
    limits: [
      "A cassette's first call may have met a warm cache, so hits are judged on the later ones.",
      "The simulator is one machine, and a provider may send a call to another that has not seen its prompt.",
      "Where a provider runs a tool of its own, it counts results that no request holds.",
      "The framing rules were fitted in part to public cassettes, which `docs/counts.md` names, so those agree better than other traffic will.",
    ],
  };
}

function findings(rows: readonly Row[]): string[] {
  const sumOf = (name: MetricName): number => total(rows.filter(isGroup), name);
  const [later, uncounted] = [sumOf("laterCalls"), sumOf("callsWithoutUsage")];
  return [
    `The simulator refused ${figure(sumOf("refusedCalls"))} of ${counted(sumOf("calls"), "request")}. ` +
      `Hit or miss agrees on ${figure(sumOf("agreeingCalls"))} of the ${counted(later, "call")} after a cassette's first.`,
    ...(uncounted > 0
      ? [`Left out: ${counted(uncounted, "call")} that the provider refused or gave no count for.`]
      : []),
  ];
}

function groupsTable(rows: readonly Row[]): Table {
  return tableOf(rows.filter(isGroup), [
    SOURCE,
    MODEL,
    metric("Calls", "calls"),
    metric("Refused", "refusedCalls"),
    metric("Simulated input", "simulatorInputTokens"),
    metric("Reported input", "reportedInputTokens"),
    { title: "Error", cell: (row) => signed(errorOf(row)) },
    { title: "Worst call", cell: ({ metrics }) => signed(metrics.worstError) },
    {
      title: "Hit or miss agrees",
      cell: ({ metrics }) => `${figure(metrics.agreeingCalls)}/${figure(metrics.laterCalls)}`,
    },
  ]);
}

function callsTable(rows: readonly Row[]): Table {
  return tableOf(
    rows.filter((row) => !isGroup(row)),
    [
      SOURCE,
      param("Cassette", "cassette"),
      param("Call", "call"),
      {
        title: "Simulated read",
        cell: ({ metrics, note }) =>
          note ? `refused: ${note}` : figure(metrics.simulatorReadTokens),
      },
      metric("Reported read", "reportedReadTokens"),
    ],
  );
}

function isGroup({ params }: Row): boolean {
  return params.cassette === undefined;
}

function modelOf({ params }: Row): string {
  return `${params.model}${params.hostedTools ? " with hosted tools" : ""}`;
}

function errorOf({ metrics }: Row): number | null {
  const share = ratio(metrics.simulatorInputTokens, metrics.reportedInputTokens);
  return share === null ? null : share - 1;
}

function signed(share: number | null | undefined): string {
  if (share == null) return NO_FIGURE;
  const rounded = Math.round(share * 1000) / 1000 || 0;
  return `${rounded > 0 ? "+" : ""}${percent(rounded, 1)}`;
}
