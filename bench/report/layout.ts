// A suite's section as Markdown. Every suite is laid out here, and so in the same way.
import { bulletList, htmlText } from "../core/markdown.ts";
import type { Block, Detail, Section } from "../core/section.ts";
import { markdownTable } from "../core/table.ts";
import type { Embedder } from "./charts.ts";

/** A longer table is folded. */
const MAX_OPEN_ROWS = 12;

export function sectionBlocks(section: Section, chart: Embedder = () => []): string[] {
  const { setting, findings, table, details, limits } = section;
  const isLong = table !== undefined && table.rows.length > MAX_OPEN_ROWS;
  return [
    setting,
    bulletList(findings),
    ...(section.chart ? chart(section.chart) : []),
    ...(table && !isLong ? [markdownBlock(table)] : []),
    limits.length > 0 ? `**Limits.** ${limits.join(" ")}` : "",
    ...(isLong ? folded({ title: "The figures", blocks: [table] }) : []),
    ...details.flatMap(folded),
  ].filter(Boolean);
}

export function folded({ title, blocks }: Detail): string[] {
  const tables = blocks.filter((block) => typeof block !== "string");
  const shown = blocks.map(markdownBlock).filter(Boolean);
  const explainsNothing = tables.length > 0 && tables.every(({ rows }) => rows.length === 0);
  if (shown.length === 0 || explainsNothing) return [];
  return [`<details><summary>${htmlText(title)}</summary>`, ...shown, "</details>"];
}

function markdownBlock(block: Block): string {
  if (typeof block === "string") return block;
  return block.rows.length > 0 ? markdownTable(block) : "";
}
