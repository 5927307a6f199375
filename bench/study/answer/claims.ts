// Things that are often said of agent frameworks, each against our own figures.
import { bulletList } from "../../core/markdown.ts";
import { percent } from "../../core/numbers.ts";
import type { Stored } from "./evidence.ts";
import { breakpointClaim, persistenceClaim, sameBehaviourClaim } from "./loop-claims.ts";
import { compactionClaim, tokenMultipleClaim, triageClaim } from "./model-claims.ts";
import { latencyClaim, serialisationClaim } from "./speed-claims.ts";
import { type Judgement, NEAR } from "./verdict.ts";

type Claim = readonly [says: string, judge: (stored: Stored) => Judgement | undefined];

const CLAIMS: readonly Claim[] = [
  [
    "At 100 concurrent runs, p95 is 1.2 s hand-written against 2.8 s on LangGraph (said of version 0.2).",
    latencyClaim,
  ],
  ["Graph serialisation is what makes LangGraph slower.", serialisationClaim],
  ["Automatic cache breakpoints use 1.82 times fewer tokens over 20 turns.", breakpointClaim],
  ["A loop solves 25 of 30 faulty tasks, where a fixed script solves 6.", triageClaim],
  ["Several agents use about 15 times the tokens of a chat.", tokenMultipleClaim],
  ["Keeping reasoning and compacting, instead of truncating, can triple a score.", compactionClaim],
  ["A `while` loop and the graph's back edge behave the same.", sameBehaviourClaim],
  ["Persistence is the one part that is not worth writing yourself.", persistenceClaim],
];

const HEADING = "## Common claims, tested";
const SOURCE = "People often say these things, and we cite no source for them.";

/** Only the claims that the results speak to. A claim keeps its number, whichever others are there. */
function judgedClaims(stored: Stored): (Judgement & { number: number; line: string })[] {
  return CLAIMS.flatMap(([says, judge], index) => {
    const judgement = judge(stored);
    if (!judgement) return [];
    return { ...judgement, number: index + 1, line: `“${says}” **${judgement.verdict}.**` };
  });
}

/** The verdicts alone. `evidence` is the path of the page that has `claimBlocks`. */
export function verdictBlocks(stored: Stored, evidence: string): string[] {
  const lines = judgedClaims(stored).map(({ line }) => line);
  if (lines.length === 0) return [];
  return [
    HEADING,
    `${SOURCE} Two claimed times are judged by their ratio, which holds if ours is at least ${percent(NEAR)} as large. [The evidence page](${evidence}#common-claims-tested) has the figures behind each verdict.`,
    bulletList(lines),
  ];
}

export function claimBlocks(stored: Stored): string[] {
  const blocks = judgedClaims(stored).flatMap(({ number, line, figures }) => [
    `### Claim ${number}`,
    line,
    bulletList(figures),
  ]);
  if (blocks.length === 0) return [];
  return [
    HEADING,
    `${SOURCE} A verdict covers only the conditions under it. ` +
      `A claim's figure counts as reached if ours is at least ${percent(NEAR)} of it, by the whole interval where there is one.`,
    ...blocks,
  ];
}
