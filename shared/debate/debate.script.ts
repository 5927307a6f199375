// The simulator's debater and judge. They exercise the machinery with traffic of a realistic shape.
// They do not understand what they quote, and say nothing about how real models debate.
import { currentTurn, type Script, type ScriptRequest } from "../agent/script.ts";
import { cycle, hashText, pick, seededRandom } from "../random.ts";
import { clip, hasChinese } from "../text/strings.ts";
import type { Passage } from "../tools/corpus.ts";
import { relevantPassages, searchFor, sentencesOf } from "../tools/search.script.ts";
import { JUDGE_OPENING } from "./judge.ts";
import { PERSONAS, type Side } from "./personas.ts";
import { CHINESE, ENGLISH, type Phrases } from "./phrases.script.ts";
import { DEBATER_OPENING, ROUNDS } from "./prompts.ts";

interface Situation {
  readonly motion: string;
  readonly phrases: Phrases;
  readonly persona: number;
  readonly side: Side;
  readonly round: number;
  /** Differs between motions, personas and sides. It must not follow the debate's id, or no reply could be rehearsed. */
  readonly seed: number;
}

/**
 * Searches once a turn, except for one turn with two searches side by side and one with two in a
 * row. Every debate thus takes 20 calls, and a spread in latency is not a spread in work.
 */
export const debaterScript: Script = (request) => {
  if (!request.system.startsWith(DEBATER_OPENING)) return undefined;
  const { cue, results } = currentTurn(request);
  const situation = readSituation(request, cue);
  const { motion, phrases, persona, side, round, seed } = situation;

  const query = (angle: number): string =>
    `${keywordsOf(motion)} ${cycle(cycle(phrases.angles, angle), round - 1)} ${phrases.sideWords[side]}`;
  const habit = (seed + round) % ROUNDS;
  let queries: string[] = [];
  if (results.length === 0)
    queries = habit === 0 ? [query(persona), query(persona + 1)] : [query(persona)];
  else if (results.length === 1 && habit === 1) queries = [query(persona + 1)];

  const search = queries.length > 0 ? searchFor(request, queries) : undefined;
  return search ?? { text: speech(situation, relevantPassages(results, motion)) };
};

/** Prefers the case with more distinct verified sources. */
export const judgeScript: Script = (request) => {
  if (!request.system.startsWith(JUDGE_OPENING)) return undefined;
  const prompt = request.messages[0]?.text ?? "";
  const [a = 0, b = 0] = prompt
    .split("<case>")
    .slice(1)
    .map((text) => new Set(text.match(/\[verified: \S+\]/g)).size);
  const winner = a === b ? "tie" : a > b ? "A" : "B";
  return { text: JSON.stringify({ reason: phrasesFor(motionIn(prompt)).reason(a, b), winner }) };
};

export function readSituation({ system, messages }: ScriptRequest, cue: string): Situation {
  const opening = messages[0]?.text ?? "";
  const motion = motionIn(opening);
  const role = system.slice(system.lastIndexOf("# Your persona"));
  const told = role.includes("# Your stance") ? role : opening;
  const side = told.includes("You argue FOR") ? "for" : "against";
  return {
    motion,
    phrases: phrasesFor(motion),
    persona: Math.max(
      0,
      PERSONAS.findIndex(({ name }) => role.includes(name)),
    ),
    side,
    round: Number(/Round (\d+) of [^\n]*$/.exec(cue)?.[1] ?? 1),
    seed: hashText(`${motion} ${role}`),
  };
}

function speech({ phrases, persona, side, round, seed }: Situation, passages: Passage[]): string {
  const random = seededRandom(`${seed} ${round}`);
  const parts = [pick(phrases.stances[side], random), cycle(phrases.moves, round - 1)];
  const first = Math.floor(random() * passages.length);
  const quoted = passages
    .slice(0, 2 + Math.floor(random() * 2))
    .map((_, i) => cycle(passages, first + i));
  quoted.forEach((passage, i) => {
    const sentence = clip(pick(sentencesOf(passage), random), 200).replace(/ \S*…$/, "…");
    parts.push(cycle(phrases.leads, first + i), `<quote>${sentence}</quote>`);
  });
  if (quoted.length === 0) parts.push(phrases.nothingFound);
  else if (round > 1 && random() < 0.2) {
    parts.push(`<concede source="${pick(passages, random).id}">${phrases.concession}</concede>`);
  }
  return [...parts, cycle(phrases.tests, persona)].join(phrases.space);
}

/** The three longest words, or the end of a motion that has no spaces. */
function keywordsOf(motion: string): string {
  const words = motion.split(" ");
  if (words.length === 1) return hasChinese(motion) ? motion.slice(-8) : motion;
  return words
    .sort((a, b) => b.length - a.length)
    .slice(0, 3)
    .join(" ");
}

function motionIn(text: string): string {
  return /^Motion: (.*)$/m.exec(text)?.[1] ?? "";
}

function phrasesFor(motion: string): Phrases {
  return hasChinese(motion) ? CHINESE : ENGLISH;
}
