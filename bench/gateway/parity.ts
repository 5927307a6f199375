import { excerptsAtDifference } from "../../shared/text/difference.ts";
import type { Ledger } from "./ledger.ts";
import { type Prompt, samePrompt, segmentsOf } from "./prompt.ts";

export interface Difference {
  readonly where: string;
  /** What each side has there. */
  readonly sides: readonly [string, string];
}

/** The first place where two ledgers hold different prompts for the same runs. */
export function firstPromptDifference(
  a: Ledger,
  b: Ledger,
  runIds: readonly string[],
): Difference | undefined {
  for (const runId of runIds) {
    const conversations = new Set([
      ...a.conversationsOf(runId).keys(),
      ...b.conversationsOf(runId).keys(),
    ]);
    for (const conversation of conversations) {
      const [left = [], right = []] = [a, b].map((ledger) =>
        ledger
          .conversationsOf(runId)
          .get(conversation)
          ?.filter(({ attempt }) => attempt === 1),
      );
      for (let call = 0; call < Math.max(left.length, right.length); call++) {
        const found = compare(left[call]?.prompt, right[call]?.prompt);
        if (found)
          return { ...found, where: `${conversation}, call ${call + 1}, in ${found.where}` };
      }
    }
  }
  return undefined;
}

function compare(a: Prompt | undefined, b: Prompt | undefined): Difference | undefined {
  if (!a || !b)
    return {
      where: "the number of calls",
      sides: a ? ["a call", "no call"] : ["no call", "a call"],
    };
  if (samePrompt(a, b)) return undefined;
  if (a.settings !== b.settings)
    return { where: "the settings", sides: excerptsAtDifference(a.settings, b.settings) };
  if (a.fingerprint === b.fingerprint) {
    const marked = ({ breakpoints }: Prompt): string => `marks blocks [${breakpoints.join(", ")}]`;
    return { where: "the cache markers", sides: [marked(a), marked(b)] };
  }
  const [left, right] = [segmentsOf(a), segmentsOf(b)];
  let index = 0;
  while (index < left.length && left[index]?.text === right[index]?.text) index++;
  const where = (left[index] ?? right[index])?.name ?? "the prompt";
  return { where, sides: excerptsAtDifference(left[index]?.text ?? "", right[index]?.text ?? "") };
}
