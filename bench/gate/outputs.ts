// The verdicts for a terminal, for a CI page, and as JUnit XML.

import { bulletList, markdownText } from "../core/markdown.ts";
import { type MetricName, metricText } from "../core/metrics.ts";
import { figure, NO_FIGURE, PRICED_RUNS } from "../core/numbers.ts";
import { type Column, markdownTable, type Table, tableOf, terminalTable } from "../core/table.ts";
import { terminalLine, terminalText } from "../core/terminal.ts";
import { changeText } from "./against/causes.ts";
import type { Check, GateVerdict, Judged } from "./judge.ts";
import { AGAINST, overall } from "./judge.ts";

const VERDICTS: Record<GateVerdict, string> = {
  pass: "pass",
  fail: "fail",
  unmeasured: "could not be measured",
  inconclusive: "inconclusive",
};

export function terminalSummary(judged: Judged): string {
  const { checks, headlines = [], remarks = [] } = judged;
  const blocks = [
    [conclusion(judged), ...headlines].join("\n"),
    ...tablesOf(checks).map(terminalTable),
    [...notes(checks), ...remarks].join("\n"),
  ];
  return terminalText(blocks.filter(Boolean).join("\n\n"));
}

export function markdownSummary(judged: Judged): string {
  const { checks, headlines = [], remarks = [] } = judged;
  const blocks = [
    `## loop-bench: ${markdownText(conclusion(judged))}`,
    ...headlines.map(markdownText),
    bulletList([...notes(checks), ...remarks].map(markdownText)),
    ...tablesOf(checks).map(markdownTable),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** An inconclusive check is a skipped test, which CI pages show without turning red. */
export function junitXml(checks: readonly Check[]): string {
  const cases = checks.map((check) => {
    const detail = `measured ${valueText(check)}, interval ${intervalText(check)}, bound ${boundText(check)}. ${check.note ?? ""}`;
    const tag = { pass: "", fail: "failure", unmeasured: "error", inconclusive: "skipped" }[
      check.verdict
    ];
    const outcome = tag && `<${tag} message="${xml(`${check.verdict}: ${detail}`)}"/>`;
    return `  <testcase classname="${xml(check.suite)}" name="${xml(check.name)}">${outcome}<system-out>${xml(detail)}</system-out></testcase>`;
  });
  const totals = `tests="${checks.length}" failures="${count(checks, "fail")}" errors="${count(checks, "unmeasured")}" skipped="${count(checks, "inconclusive")}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuite name="loop-bench" ${totals}>`,
    ...cases,
    "</testsuite>\n",
  ].join("\n");
}

function tablesOf(checks: readonly Check[]): Table[] {
  const { changes = [], budgets = [] } = Object.groupBy(checks, ({ suite }) =>
    suite === AGAINST ? "changes" : "budgets",
  );
  const verdict: Column<Check> = {
    title: "Verdict",
    align: "left",
    cell: (check) => check.verdict,
  };
  const side = (title: string, name: "base" | "own"): Column<Check> => ({
    title,
    cell({ metric, figures }): string {
      const value = figures?.[name];
      if (value == null) return "";
      if (metric === "cost") return figure(value * PRICED_RUNS, value * PRICED_RUNS < 1 ? 3 : 2);
      return metricText(metric as MetricName, value, metric === "modelCalls" ? 2 : undefined);
    },
  });
  const change = (
    title: string,
    of: (check: Check) => readonly number[] | null | undefined,
  ): Column<Check> => ({
    title,
    cell: (check) =>
      (check.figures &&
        of(check)
          ?.map((one) => changeText(check, one))
          .join(" to ")) ??
      "",
  });
  return [
    tableOf(changes, [
      verdict,
      {
        title: "Against the commit",
        align: "left",
        cell: ({ name, metric }) =>
          metric === "cost" ? `${name} of ${figure(PRICED_RUNS)}` : name,
      },
      side("Before", "base"),
      side("After", "own"),
      change("Change", ({ measured }) => measured && [measured.value]),
      change("95% interval", ({ measured }) => measured?.interval),
      change("Allowed", ({ bound }) => [Number(bound.max)]),
    ]),
    tableOf(budgets, [
      verdict,
      { title: "Budget", align: "left", cell: ({ suite, name }) => `${suite}: ${name}` },
      { title: "Measured", cell: valueText },
      { title: "95% interval", cell: intervalText },
      { title: "Bound", cell: boundText },
    ]),
  ].filter(({ rows }) => rows.length > 0);
}

function notes(checks: readonly Check[]): string[] {
  return checks.flatMap(({ suite, name, note }) =>
    note ? `${suite === AGAINST ? "" : `${suite}: `}${name}: ${note}` : [],
  );
}

function conclusion({ checks, warning }: Judged): string {
  const [passed = 0, failed = 0] = (["pass", "fail"] as const).map((one) => count(checks, one));
  const tally = `${passed} passed, ${failed} failed, ${checks.length - passed - failed} undecided`;
  return `${VERDICTS[overall(checks)]} (${tally})${warning ? `. ${warning}` : ""}`;
}

function count(checks: readonly Check[], verdict: GateVerdict): number {
  return checks.filter((check) => check.verdict === verdict).length;
}

function valueText({ measured, suite }: Check): string {
  return measured
    ? numberText(measured.value, measured.interval || suite === AGAINST ? 4 : 12)
    : NO_FIGURE;
}

function intervalText({ measured }: Check): string {
  return measured?.interval?.map((end) => numberText(end, 4)).join(" to ") ?? "none";
}

function boundText({ bound: { min, max } }: Check): string {
  if (max !== undefined) return `at most ${numberText(max, 12)}`;
  return min === undefined ? "none" : `at least ${numberText(min, 12)}`;
}

function numberText(value: number, maximumSignificantDigits: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits });
}

function xml(text: string): string {
  const characters = terminalLine(text)
    .toWellFormed()
    .replace(/[\ufffe\uffff]/g, "");
  return characters.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
