// All that one suite found, as the blocks of a page.
import { markdownText } from "../core/markdown.ts";
import type { Results } from "../core/results.ts";
import type { ChartName, Section } from "../core/section.ts";
import { SUITES, type SuiteName } from "../suites/index.ts";
import { notSupported } from "../suites/sentences.ts";
import { sectionBlocks } from "./layout.ts";
import { provenanceBlocks } from "./provenance.ts";

export function sectionOf(results: Results): Section {
  return results.rows.length > 0
    ? SUITES[results.suite as SuiteName].section(results)
    : { setting: "No figure was stored.", findings: [], details: [], limits: [] };
}

export function questionOf({ suite }: Results): string {
  return SUITES[suite as SuiteName].question;
}

export function suiteBlocks(results: Results, chart: (name: ChartName) => string[]): string[] {
  const parts = sectionOf(results);
  const findings = [...parts.findings, ...notSupported(results).map(markdownText)];
  return [
    `## The ${results.suite} suite`,
    `**${markdownText(questionOf(results))}**`,
    ...(results.problem ? [`**This run failed:** ${markdownText(results.problem)}`] : []),
    ...sectionBlocks({ ...parts, findings }, chart),
    ...provenanceBlocks(results.provenance),
  ];
}
