// Reads the line with which a model was told to end, such as "CAUSE: DISK-1234", in whatever dress.

export interface FinalLine {
  /** In lower case, as is `choice`. */
  readonly label: string;
  /** The first that the line names. */
  readonly choice: string;
  /** The line doubts or denies its choice, or offers a second. */
  readonly hedged: boolean;
}

const DOUBT = "either|maybe|perhaps|possibly|probably|likely|might|unsure|uncertain|guess";
const DOUBT_BEFORE = new RegExp(`\\b(?:${DOUBT}|could|may|not)\\b`);
/** Right after the choice. Further on, such words belong to the explanation. */
const DOUBT_AFTER = new RegExp(`^\\W*?(?:\\?|\\b(?:(?:most |i )?(?:${DOUBT})|or|not sure)\\b)`);
const ALTERNATIVE = `\\b(?:${DOUBT}|or|(?:could|may)(?: also)? be)\\W+(?:\\w+\\W+){0,2}`;

/**
 * The last line or sentence that starts with a label and a colon. Undefined if it names no choice.
 * `labels` and `choices` are the sources of regular expressions, in lower case.
 */
export function lastVerdict(
  answer: string,
  labels: string,
  choices: string,
): FinalLine | undefined {
  const start = `(?<=^|[.:!] )[^\\p{L}\\n]{0,12}(?:(?:my|the|final|root) )*(${labels}) ?:`;
  const choice = `\\b(?:${choices})\\b`;
  const [, label = "", line = ""] =
    [...plain(answer).matchAll(new RegExp(`${start}(?=\\s*(.*))`, "gmu"))]
      // A model may fill in both forms, one of them with a blank.
      .filter(([, , said = ""]) => !/^\W*(?:none|no|n\/a)\W*$/.test(said) || said.match(choice))
      .at(-1) ?? [];
  const first = new RegExp(choice).exec(line);
  if (!first) return undefined;
  const before = line.slice(0, first.index);
  const after = line.slice(first.index + first[0].length).replaceAll(first[0], "");
  const listed = `^(?: \\([^()]*\\))? ?(?:[,/|&]|and) ?${choice}(?! [a-z])`;
  const hedged =
    DOUBT_BEFORE.test(before) ||
    DOUBT_AFTER.test(after) ||
    new RegExp(`${listed}|${ALTERNATIVE}${choice}`).test(after);
  return { label, choice: first[0], hedged };
}

/** Without reasoning, Markdown, capitals, and typographic hyphens and colons. */
function plain(answer: string): string {
  return (answer.split("</think>").at(-1) ?? "")
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\u2010-\u2013\u2212]/g, "-")
    .replace(/[*`"\\\p{Cf}]/gu, "")
    .replace(/(?<![a-z])_|_(?![a-z])/g, "");
}
