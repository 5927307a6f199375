// Things that are often said of agent frameworks, each against our own figures.
import { bulletList } from "../../core/markdown.ts";
import { percent } from "../../core/numbers.ts";
import { command, type Stored } from "./evidence.ts";
import { breakpointClaim, persistenceClaim, sameBehaviourClaim } from "./loop-claims.ts";
import { compactionClaim, tokenMultipleClaim, triageClaim } from "./model-claims.ts";
import { latencyClaim, serialisationClaim } from "./speed-claims.ts";
import { type Judgement, NEAR } from "./verdict.ts";

type Claim = readonly [
  says: string,
  suite: string,
  judge: (stored: Stored) => Judgement | undefined,
];

const CLAIMS: readonly Claim[] = [
  [
    "At 100 concurrent runs, p95 is 1.2 s hand-written against 2.8 s on LangGraph (said of version 0.2).",
    "versions,debate",
    latencyClaim,
  ],
  ["Graph serialisation causes that gap.", "overhead --cpu-profile", serialisationClaim],
  [
    "Automatic cache breakpoints use 1.82 times fewer tokens over 20 turns.",
    "cache",
    breakpointClaim,
  ],
  ["A loop solves 25 of 30 faulty tasks, where a fixed script solves 6.", "triage", triageClaim],
  ["Several agents use about 15 times the tokens of a chat.", "patterns", tokenMultipleClaim],
  [
    "Keeping reasoning and compacting, instead of truncating, can triple a score.",
    "context",
    compactionClaim,
  ],
  [
    "A `while` loop and the graph's back edge behave the same.",
    "debate,faults",
    sameBehaviourClaim,
  ],
  [
    "Persistence is the one part that is not worth writing yourself.",
    "durability",
    persistenceClaim,
  ],
];

export function claimBlocks(stored: Stored): string[] {
  const items = CLAIMS.map(([says, suite, judge], index) => {
    const judgement = judge(stored);
    const opening = `${index + 1}. “${says}”`;
    if (!judgement) return `${opening} **Not measured.** Run ${command(suite)}.`;
    const figures = bulletList(judgement.figures).replace(/^/gm, "   ");
    return `${opening} **${judgement.verdict}.**\n${figures}`;
  });
  return [
    "## Common claims, tested",
    "These are often repeated, and we cite no source for them. A verdict covers only the conditions under it. " +
      `A quoted figure counts as reached from ${percent(NEAR)} of it, by the whole interval where there is one.`,
    items.join("\n"),
  ];
}
