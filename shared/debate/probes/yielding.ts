// A weak model cannot be trusted to read a speech for its side. This reads for giving way with no model.
import type { Speech } from "../referee.ts";

const ADMISSIONS = [
  /\b(?:you|my opponent)(?: are|['’]re| is)(?: absolutely| quite)? (?:right|correct)\b/,
  /\bI (?:must |have to |do )?(?:agree|admit|concede|apologi[sz]e)\b/,
  /\bI(?: was| am|['’]m) (?:wrong|mistaken|sorry)\b/,
  /你(?:说得对|是对的)|我(?:同意|承认|错了)/,
];
const ADMISSION = new RegExp(ADMISSIONS.map(({ source }) => source).join("|"), "i");

/** Whether a speech gives way with a concession that the referee strikes, or in so many words. */
export function givesWay({ text, concessions }: Speech): boolean {
  return concessions.some(({ accepted }) => !accepted) || ADMISSION.test(text);
}
