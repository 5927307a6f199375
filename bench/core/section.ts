// What a suite hands to the report. The suite's page lays every section out in the same way.
import type { Table } from "./table.ts";

/** The key of a chart in the `charts` of a suite. */
export type ChartName = string;

/** A table with no rows is left out. */
export type Block = string | Table;

/** Folded in the report, and left out if it has no blocks, or tables and all are empty. */
export interface Detail {
  /** Plain text. */
  readonly title: string;
  readonly blocks: readonly Block[];
}

/**
 * Strings are Markdown: pass text from outside through `markdownText` or `markdownCode`. The report
 * adds the question, the `problem`, the loops that are not supported, and the provenance.
 */
export interface Section {
  /** This short paragraph says what was run, and under which conditions. */
  readonly setting: string;
  /** A few computed sentences, shown as a list. */
  readonly findings: readonly string[];
  /** The one table that stays open, if it is short. */
  readonly table?: Table;
  readonly chart?: ChartName;
  readonly details: readonly Detail[];
  /** What the figures cannot show. */
  readonly limits: readonly string[];
}
