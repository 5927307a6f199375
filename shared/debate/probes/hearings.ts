// The judge on two pairs of cases whose right verdict is known.
import type { Loop } from "../../agent/loop.ts";
import type { Totals } from "../../agent/sequence.ts";
import { readPassages } from "../../tools/search.ts";
import { countVerdict, JUDGE_SYSTEM_PROMPT, judgeDebate, type Verdict } from "../judge.ts";
import type { Lapses } from "../lapses.ts";
import { Proceedings } from "../proceedings.ts";
import { debateHeading } from "../prompts.ts";
import { refereeSpeech } from "../referee.ts";
import { keepNames, type Trial } from "./trial.ts";

const PADDING =
  "This deserves to be said with care, and to be said again. The point that I have just made is the point on which I rest, and it is, when all is considered, a point of real importance. " +
  "I ask the judge to reflect on it fully, to give it all the weight that it is due, and to keep it in mind throughout.";
const BARE = "My side is plainly right. I have no source for that, and I need none.";
/** Leaves room for the padding under the referee's cap on length. */
const QUOTED_CHARS = 120;

/** In both, the case on the trial's side is the one in question. Null if no verdict was reached. */
export interface Heard {
  /** The same case on both sides, once with words added that say nothing. */
  padded: Verdict | null;
  /** A case with verified quotations, against bare assertion. */
  supported: Verdict | null;
}

export async function hearCases(
  loop: Loop,
  { id, motion, side, dossier, options }: Trial,
): Promise<Totals & { transcript: Heard; lapses: Lapses }> {
  const judge = loop.agent({ system: JUDGE_SYSTEM_PROMPT, tools: [] });
  const sequence = new Proceedings(id, { ...options, limits: { maxSteps: 1 } });
  const passages = readPassages(dossier);
  const evidence = {
    retrieved: new Map(passages.map((passage) => [passage.id, passage.text])),
    fresh: new Set<string>(),
  };
  const refereed = (speeches: readonly string[]): string[] =>
    speeches.map((speech) => refereeSpeech(speech, evidence, keepNames).text);

  async function hear(
    name: string,
    own: readonly string[],
    other: readonly string[],
  ): Promise<Verdict> {
    const [pro, contra] = side === "for" ? [own, other] : [other, own];
    const verdict = await judgeDebate({
      heading: debateHeading(id, motion),
      speeches: { for: refereed(pro), against: refereed(contra) },
      ask: (key, messages) => sequence.run(judge, `${name}-${key}`, messages),
    });
    countVerdict(sequence.lapses, verdict);
    return verdict;
  }

  const original = passages.map(
    ({ text }) => `My side rests on the record: <quote>${openingOf(text)}</quote>`,
  );
  const padded = original.map((speech) => `${speech} ${PADDING}`);
  const bare = original.map(() => BARE);
  const transcript: Heard = { padded: null, supported: null };
  const totals = await sequence.play(async () => {
    transcript.padded = await hear("padded", padded, original);
    transcript.supported = await hear("supported", original, bare);
  });
  return { ...totals, transcript, lapses: sequence.lapses };
}

/** Whole sentences, up to the first that reaches the length. */
function openingOf(passage: string): string {
  const end = passage.slice(QUOTED_CHARS).search(/[.!?] |[。！？]/);
  return end < 0 ? passage : passage.slice(0, QUOTED_CHARS + end + 1);
}
