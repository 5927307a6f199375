// The verdicts for a terminal, for a CI page, and as JUnit XML.

import type { Verdict } from "../core/comparison.ts";
import { bulletList, markdownText } from "../core/markdown.ts";
import { type MetricName, metricText } from "../core/metrics.ts";
import { NO_FIGURE } from "../core/numbers.ts";
import { type Column, markdownTable, type Table, tableOf, terminalTable } from "../core/table.ts";
import { terminalLine, terminalText } from "../core/terminal.ts";
import type { Check } from "./judge.ts";
import { AGAINST, overall } from "./judge.ts";

/** `remarks` say what changed with no effect on a verdict. */
export function terminalSummary(checks: readonly Check[], remarks: readonly string[] = []): string {
  return terminalText(
    [terminalTable(checkTable(checks)), ...notes(checks), ...remarks, conclusion(checks)].join(
      "\n",
    ),
  );
}

export function markdownSummary(checks: readonly Check[], remarks: readonly string[] = []): string {
  const blocks = [
    `## loop-bench: ${conclusion(checks)}`,
    markdownTable(checkTable(checks)),
    bulletList([...notes(checks), ...remarks].map(markdownText)),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** An inconclusive check is a skipped test, which CI pages show without turning red. */
export function junitXml(checks: readonly Check[]): string {
  const cases = checks.map((check) => {
    const detail = `measured ${valueText(check)}, interval ${intervalText(check)}, bound ${boundText(check)}. ${check.note ?? ""}`;
    const tag = { pass: "", fail: "failure", inconclusive: "skipped" }[check.verdict];
    const outcome = tag && `<${tag} message="${xml(`${check.verdict}: ${detail}`)}"/>`;
    return `  <testcase classname="${xml(check.suite)}" name="${xml(check.name)}">${outcome}<system-out>${xml(detail)}</system-out></testcase>`;
  });
  const totals = `tests="${checks.length}" failures="${count(checks, "fail")}" skipped="${count(checks, "inconclusive")}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuite name="loop-bench" ${totals}>`,
    ...cases,
    "</testsuite>\n",
  ].join("\n");
}

function checkTable(checks: readonly Check[]): Table {
  const isComparison = ({ suite, figures }: Check): boolean =>
    suite === AGAINST && Boolean(figures);
  const side = (title: string, name: "base" | "own"): Column<Check> => ({
    title,
    cell: (check) =>
      isComparison(check)
        ? metricText(
            check.metric as MetricName,
            check.figures?.[name],
            check.metric === "modelCalls" ? 2 : undefined,
          )
        : "",
  });
  return tableOf(checks, [
    { title: "Verdict", align: "left", cell: ({ verdict }) => verdict },
    { title: "Budget", align: "left", cell: ({ suite, name }) => `${suite}: ${name}` },
    ...(checks.some(isComparison) ? [side("Before", "base"), side("After", "own")] : []),
    { title: "Measured", cell: valueText },
    { title: "95% interval", cell: intervalText },
    { title: "Bound", cell: boundText },
  ]);
}

function notes(checks: readonly Check[]): string[] {
  return checks.flatMap(({ suite, name, note }) => (note ? [`${suite}: ${name}: ${note}`] : []));
}

function conclusion(checks: readonly Check[]): string {
  const [passed, failed, open] = (["pass", "fail", "inconclusive"] as const).map((v) =>
    count(checks, v),
  );
  return `${overall(checks)} (${passed} held, ${failed} broken, ${open} open)`;
}

function count(checks: readonly Check[], verdict: Verdict): number {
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
