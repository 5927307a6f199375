import stringWidth from "string-width";
import { markdownText } from "./markdown.ts";
import { NO_FIGURE } from "./numbers.ts";
import { terminalLine } from "./terminal.ts";

/** Plain text in every cell. Each way of showing a table escapes the text for itself. */
export interface Table {
  readonly columns: readonly { readonly title: string; readonly align: "left" | "right" }[];
  readonly rows: readonly (readonly string[])[];
  /** Stand under the table, and explain its marks. */
  readonly notes?: readonly string[];
}

export interface Column<T> {
  readonly title: string;
  /** Right unless it says otherwise, since most columns are numbers. */
  readonly align?: "left";
  cell(item: T): string;
}

export function tableOf<T>(items: readonly T[], columns: readonly Column<T>[]): Table {
  return {
    columns: columns.map(({ title, align }) => ({ title, align: align ?? "right" })),
    rows: items.map((item) => columns.map((column) => column.cell(item))),
  };
}

/** Leaves out each column in which no row has a figure. */
export function withoutEmptyColumns(table: Table): Table {
  const isKept = (_: unknown, at: number): boolean =>
    table.rows.some((cells) => cells[at] !== NO_FIGURE);
  const rows = table.rows.map((cells) => cells.filter(isKept));
  return { ...table, columns: table.columns.filter(isKept), rows };
}

export function markdownTable({ columns, rows, notes = [] }: Table): string {
  const titles = columns.map(({ title }) => markdownText(title));
  const rule = columns.map(({ align }) => (align === "left" ? "---" : "---:"));
  const lines = [titles, rule, ...rows.map((cells) => cells.map(markdownText))];
  const grid = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return [grid, ...notes.map(markdownText)].join("\n\n");
}

export function terminalTable({ columns, rows, notes = [] }: Table): string {
  const lines = [columns.map(({ title }) => title), ...rows].map((cells) =>
    cells.map(terminalLine),
  );
  const widths = columns.map((_, i) =>
    Math.max(...lines.map((cells) => stringWidth(cells[i] ?? ""))),
  );
  const pad = (cell: string, i: number): string => {
    const spaces = " ".repeat((widths[i] ?? 0) - stringWidth(cell));
    return columns[i]?.align === "left" ? cell + spaces : spaces + cell;
  };
  const grid = lines.map((cells) => cells.map(pad).join("  ").trimEnd());
  return [...grid, ...notes.map(terminalLine)].join("\n");
}
