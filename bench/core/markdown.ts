import { terminalLine } from "./terminal.ts";

/** Text that stays text inside a line of Markdown: no link, image, tag, emphasis or table cell. */
export function markdownText(text: string): string {
  return htmlText(
    terminalLine(text).replace(
      /[\\`*[\]|~$@]|(?<![a-z0-9])_|_(?![a-z0-9])|:(?=\/\/)|(?<=www)\./gi,
      "\\$&",
    ),
  );
}

/** Escapes a line that stands between HTML tags, where Markdown is not read. */
export function htmlText(text: string): string {
  return terminalLine(text)
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** A code span, fenced with more backticks than the text has in a row. Not for table cells. */
export function markdownCode(text: string): string {
  const line = terminalLine(text);
  const longest = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  return longest > 0 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

export function bulletList(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

const MARKUP = /\\(.)|(`+) ?(.+?) ?\2(?!`)|\*\*|\[([^\]]*)\]\([^)]*\)|&(amp|lt|gt);/g;
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">" };

/** The words of a line that `markdownText`, `markdownCode`, bold type and links were used in. */
export function plainText(markdown: string): string {
  return markdown.replace(
    MARKUP,
    (_, escaped, _fence, code, link, entity) =>
      escaped ?? code ?? (link && plainText(link)) ?? ENTITIES[entity] ?? "",
  );
}
