import type { Agent, Loop, RunOptions, SavedStep } from "../agent/loop.ts";
import type { Totals } from "../agent/sequence.ts";
import type { Tool } from "../agent/tools.ts";
import { SEARCH_TOOL } from "../tools/search.ts";
import { countTurn, Debater } from "./debater.ts";
import {
  BALLOT_FORM,
  countVerdict,
  isSilent,
  JUDGE_SYSTEM_PROMPT,
  judgeDebate,
  type Verdict,
} from "./judge.ts";
import type { Lapses } from "./lapses.ts";
import { castFor, PERSONAS, type Persona, type Side } from "./personas.ts";
import { Proceedings } from "./proceedings.ts";
import { debateHeading, debaterSystemPrompt, ROUNDS } from "./prompts.ts";
import { anonymiser, type Speech } from "./referee.ts";

export interface Turn {
  readonly round: number;
  readonly side: Side;
  readonly persona: string;
  readonly speech: Speech;
}

export type DebateEvent =
  | { type: "turn_start"; round: number; side: Side; persona: string }
  | { type: "turn_end"; turn: Turn }
  | { type: "judging" };

/** `limits.maxSteps` holds for each turn, and `timeoutMs` and `maxCost` for the whole debate. */
export interface DebateRequest extends RunOptions {
  /** In printable ASCII, with no slash. */
  readonly id: string;
  readonly motion: string;
  /** Chooses the personas. Consecutive numbers rotate them across the sides. */
  readonly casting: number;
  readonly onProgress?: (event: DebateEvent) => void;
  /** Of a debate that is resumed. With them, a turn that was forfeited stays so. */
  readonly saved?: readonly SavedStep[];
}

export interface DebateResult extends Totals {
  readonly motion: string;
  readonly turns: readonly Turn[];
  /** Null when the debate stopped early. `stop` says why. */
  readonly verdict: Verdict | null;
  readonly lapses: Readonly<Lapses>;
}

export interface DebateSetup {
  readonly tools: readonly Tool[];
  /** Names that the judge must not see, beside the personas': the model's and the loops'. */
  readonly hiddenNames: readonly string[];
  /** False only in the control that shows that a leak would be found. */
  readonly anonymous?: boolean;
  /** Whether the provider is asked to begin each turn with a search, and to hold a ballot to its form. A script needs neither. */
  readonly enforcesRules?: boolean;
}

/** Two searches and a speech, with room to correct a few bad calls. */
export const STEPS_PER_TURN = 6;
/** What models call themselves and their makers, which is seldom the name that the API knows. */
const MODEL_FAMILIES = [
  "ChatGPT",
  "GPT",
  "Claude",
  "Gemini",
  "Qwen",
  "通义千问",
  "DeepSeek",
  "Llama",
  "Mistral",
  "Kimi",
  "OpenAI",
  "Anthropic",
];

/** Every name by which a debater could be known. */
export function identities(hiddenNames: readonly string[]): string[] {
  return [...PERSONAS.map(({ name }) => name), ...MODEL_FAMILIES, ...hiddenNames];
}

/** Builds every agent once, and gives a function that holds one debate on them. */
export function prepareDebates(
  loop: Loop,
  { tools, hiddenNames, anonymous = true, enforcesRules = true }: DebateSetup,
): (request: DebateRequest) => Promise<DebateResult> {
  const agentFor = (persona: Persona, side: Side): Agent =>
    loop.agent({ system: debaterSystemPrompt(persona, side), tools });
  const agents = new Map(
    PERSONAS.map((persona) => [
      persona,
      { for: agentFor(persona, "for"), against: agentFor(persona, "against") },
    ]),
  );
  const judge = loop.agent({ system: JUDGE_SYSTEM_PROMPT, tools: [] });
  const search = tools.find(({ name }) => name === SEARCH_TOOL) ?? tools[0];
  const firstTool = search && { name: search.name, schema: search.parameters };
  const names = anonymous ? identities(hiddenNames) : [];

  return async ({ id, motion, casting, onProgress, saved, ...options }) => {
    const limits = { ...options.limits, maxSteps: options.limits?.maxSteps ?? STEPS_PER_TURN };
    const sequence = new Proceedings(id, { ...options, limits }, saved);
    const { lapses } = sequence;
    const heading = debateHeading(id, motion);
    const anonymise = anonymiser(names, motion);
    const debaters = (["for", "against"] as const).map((side) => {
      const persona = castFor(casting)[side];
      return new Debater(side, persona, agents.get(persona)?.[side] as Agent);
    });
    const [turnRules, ballotRules] = enforcesRules ? [{ firstTool }, { form: BALLOT_FORM }] : [];
    const turns: Turn[] = [];
    let verdict: Verdict | null = null;

    async function takeTurn(debater: Debater, round: number): Promise<void> {
      const who = { round, side: debater.side, persona: debater.persona.name };
      onProgress?.({ type: "turn_start", ...who });
      const opponent = turns.at(-1)?.speech;
      const prompt = debater.prompt(heading, round, opponent);
      const result = await sequence.run(
        debater.agent,
        `turn-${turns.length + 1}`,
        prompt,
        turnRules,
      );
      const turn = { ...who, speech: debater.record(result, opponent, anonymise) };
      countTurn(lapses, { turn: result, speech: turn.speech, tools });
      turns.push(turn);
      onProgress?.({ type: "turn_end", turn });
    }

    const totals = await sequence.play(async () => {
      for (let round = 1; round <= ROUNDS; round++) {
        for (const debater of debaters) await takeTurn(debater, round);
      }
      const speeches = { for: speechesOf(turns, "for"), against: speechesOf(turns, "against") };
      if (!Object.values(speeches).some(isSilent)) onProgress?.({ type: "judging" });
      verdict = await judgeDebate({
        heading,
        speeches,
        ask: (key, messages) => sequence.run(judge, key, messages, ballotRules),
      });
      countVerdict(lapses, verdict);
    });
    return { ...totals, motion, turns, verdict, lapses };
  };
}

function speechesOf(turns: readonly Turn[], side: Side): string[] {
  return turns.filter((turn) => turn.side === side).map((turn) => turn.speech.text);
}
