const CONTEXT_CHARS = 40;

/** A quoted excerpt of each text around the first place where they differ. */
export function excerptsAtDifference(a: string, b: string): [string, string] {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const start = Math.max(0, at - CONTEXT_CHARS);
  const end = at + CONTEXT_CHARS;
  const excerpt = (text: string): string =>
    JSON.stringify(
      `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`,
    );
  return [excerpt(a), excerpt(b)];
}
