// All that one suite found, as the blocks of a page.
import { markdownText } from "../core/markdown.ts";
import type { Section } from "../core/section.ts";
import { notSupported } from "../suites/sentences.ts";
import type { Embedder } from "./charts.ts";
import type { Entry } from "./entry.ts";
import { sectionBlocks } from "./layout.ts";
import { provenanceBlocks } from "./provenance.ts";

export function sectionOf(entry: Entry): Section {
  return entry.rows.length > 0
    ? entry.view.section(entry)
    : { setting: "No figure was stored.", findings: [], details: [], limits: [] };
}

export function suiteBlocks(entry: Entry, chart: Embedder): string[] {
  const parts = sectionOf(entry);
  const findings = [...parts.findings, ...notSupported(entry).map(markdownText)];
  return [
    `## The ${markdownText(entry.suite)} suite`,
    `**${markdownText(entry.view.question)}**`,
    ...(entry.problem ? [`**This run failed:** ${markdownText(entry.problem)}`] : []),
    ...sectionBlocks({ ...parts, findings }, chart),
    ...provenanceBlocks(entry.provenance),
  ];
}
