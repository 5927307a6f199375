// All that one suite found, as the blocks of a page.
import { markdownText } from "../core/markdown.ts";
import type { Results } from "../core/results.ts";
import type { ChartName } from "../core/section.ts";
import { SUITES, type SuiteName } from "../suites/index.ts";
import { notSupported } from "../suites/sentences.ts";
import { sectionBlocks } from "./layout.ts";
import { provenanceBlocks } from "./provenance.ts";

export function suiteBlocks(results: Results, chart: (name: ChartName) => string[]): string[] {
  const { question, section } = SUITES[results.suite as SuiteName];
  const parts =
    results.rows.length > 0
      ? section(results)
      : { setting: "No figure was stored.", findings: [], details: [], limits: [] };
  const findings = [...parts.findings, ...notSupported(results).map(markdownText)];
  return [
    `## The ${results.suite} suite`,
    `**${markdownText(question)}**`,
    ...(results.problem ? [`**This run failed:** ${markdownText(results.problem)}`] : []),
    ...sectionBlocks({ ...parts, findings }, chart),
    ...provenanceBlocks(results.provenance),
  ];
}
