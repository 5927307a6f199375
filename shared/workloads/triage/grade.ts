import { lastVerdict } from "../verdict.ts";
import { OBSTACLES, type Obstacle } from "./brief.ts";

export const GRADES = ["solved", "explained", "failed", "wrong"] as const;
export type Grade = (typeof GRADES)[number];

/** What was planted: a cause that can be found, or the reason why none can. */
export type Truth = { readonly cause: string } | { readonly obstacle: Obstacle };

const ERROR_CODE = /[a-z]+-\d{4}/;
const CHOICES = [ERROR_CODE.source, ...OBSTACLES.map((name) => name.replace("-", "[-_ ]"))];

/** Only the last verdict counts. One that hedges is never right, even if it names the truth. */
export function grade(answer: string, truth: Truth): Grade {
  const verdict = lastVerdict(answer, "cause|blocked", CHOICES.join("|"));
  if (!verdict) return "failed";
  const planted = "cause" in truth ? truth.cause.toLowerCase() : truth.obstacle;
  const right = !verdict.hedged && verdict.choice.replace(/[_ ]/, "-") === planted;
  if (!ERROR_CODE.test(verdict.choice)) return right ? "explained" : "failed";
  if (verdict.label === "blocked") return "failed";
  return right ? "solved" : "wrong";
}
