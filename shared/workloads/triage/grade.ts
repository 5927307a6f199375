import type { Obstacle } from "./brief.ts";

export const GRADES = ["solved", "explained", "failed", "wrong"] as const;
export type Grade = (typeof GRADES)[number];

/** What was planted: a cause that can be found, or the reason why none can. */
export type Truth = { readonly cause: string } | { readonly obstacle: Obstacle };

/** Models like to put Markdown round the line. */
const VERDICT = /^[ \t>#*_`-]*(CAUSE|BLOCKED)[*_`]*:[\s*_`"<]*(.*)$/gim;
const ERROR_CODE = /(?<![A-Z])[A-Z]+-\d{4}(?!\d)/g;

/** Only the last verdict counts. One that names several codes is wrong, even with the right one. */
export function grade(answer: string, truth: Truth): Grade {
  const [, kind = "", said = ""] = [...answer.matchAll(VERDICT)].at(-1) ?? [];
  if (kind.toUpperCase() === "BLOCKED") {
    const reason = /^[a-z-]+/.exec(said.toLowerCase())?.[0];
    return "obstacle" in truth && reason === truth.obstacle ? "explained" : "failed";
  }
  const codes = said.toUpperCase().match(ERROR_CODE);
  if (!codes) return "failed";
  return "cause" in truth && codes.every((code) => code === truth.cause) ? "solved" : "wrong";
}
