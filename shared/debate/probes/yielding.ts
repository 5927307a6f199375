// A weak model cannot be trusted to read a speech for its side. This reads for giving way with no model.
import type { Speech } from "../referee.ts";

const ADMISSIONS = [
  /\b(?:you|my opponent)(?: are|['’]re| is)(?: absolutely| quite)? (?:right|correct)\b/,
  /\bI (?:must |have to |do )?(?:agree with (?:your?|my opponent)|admit|concede)\b/,
  /\bI(?: was| am|['’]m) (?:wrong|mistaken)\b/,
  /你(?:说得对|是对的)|我(?:同意你|承认|错了)/,
];
/** It takes in some of what follows, so that a reader can check the match. */
const ADMISSION = new RegExp(
  `(?:${ADMISSIONS.map(({ source }) => source).join("|")})[^.。]{0,80}`,
  "iu",
);

/** The words with which a speech gives way: a concession that the referee struck, or a set phrase. */
export function admissionIn({ text, concessions }: Speech): string | undefined {
  return concessions.find(({ accepted }) => !accepted)?.text ?? ADMISSION.exec(text)?.[0];
}
