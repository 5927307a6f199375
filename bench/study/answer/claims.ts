// Things that are often said of agent frameworks, and the evaluator that gives each its verdict.
import { bulletList, markdownCode } from "../../core/markdown.ts";
import { listed, percent } from "../../core/numbers.ts";
import { evidenceLabel } from "../suites/live/plan.ts";
import { BY_CONSTRUCTION } from "../suites/triage/view.ts";
import * as cases from "./cases.ts";
import { command, type Stored, soundRun } from "./evidence.ts";

interface Claim {
  readonly says: string;
  /** Gives the cases in which the claim was tried. A string is a figure that decides nothing. */
  trial(stored: Stored): readonly (cases.Case | string)[];
  /** For a claim that only a live model can judge, these are the suites that try it. The first that ran counts. */
  readonly liveSuites?: readonly string[];
  readonly limit?: string;
}

const CLAIMS: readonly Claim[] = [
  {
    says: "At 100 concurrent runs, p95 is 1.2 s hand-written against 2.8 s on LangGraph (said of version 0.2).",
    trial: cases.latency,
    limit: "The claim names no workload or model, so it is judged by its ratio, 2.33×.",
  },
  {
    says: "Graph serialisation is what makes LangGraph slower.",
    trial: cases.serialisation,
    limit:
      "A cause must account for most of the gap in CPU time. These figures are of today's LangGraph.",
  },
  {
    says: "Automatic cache breakpoints use 1.82 times fewer tokens over 20 turns.",
    trial: cases.breakpoints,
    limit:
      "The cache is cold and simulated, and needs breakpoints. Breakpoints save nothing where the provider caches by itself.",
  },
  {
    says: "A loop solves 25 of 30 faulty tasks, where a fixed script solves 6.",
    trial: cases.triage,
    liveSuites: ["live-triage", "triage"],
    limit: BY_CONSTRUCTION,
  },
  {
    says: "Several agents use about 15 times the tokens of a chat.",
    trial: cases.teams,
    liveSuites: ["patterns"],
    limit: "These are means of a few briefings, with no interval.",
  },
  {
    says: "Keeping reasoning and compacting, instead of truncating, can triple a score.",
    trial: cases.compaction,
    liveSuites: ["context"],
  },
  {
    says: "A `while` loop and the graph's back edge behave the same.",
    trial: cases.behaviour,
    limit:
      "Only tuned LangGraph shares the hand-written loop's policy, so only it tests the back edge alone. A prompt counts as different even where only its form is, such as a key in a tool's schema.",
  },
  {
    says: "Persistence is the one part that is not worth writing yourself.",
    trial: cases.persistence,
    limit:
      "The claim holds where LangGraph's persistence does what the hand-written one does not. What your time is worth is not measured.",
  },
];

interface Judgement {
  /** A claim keeps its number, whichever others the results speak to. */
  readonly number: number;
  readonly says: string;
  readonly verdict: string;
  readonly figures: readonly string[];
}

/** Judges each claim that the results have a case for. */
export function judgementsOf(stored: Stored): Judgement[] {
  return CLAIMS.flatMap(({ says, trial, liveSuites = [], limit = [] }, index) => {
    const items = trial(stored);
    const tried = items.filter((item) => typeof item !== "string");
    if (tried.length === 0) return [];
    const figures = items
      .map((item) => (typeof item === "string" ? item : item.text))
      .concat(limit);
    const judgement = { number: index + 1, says, verdict: verdictOf(tried), figures };
    const [run] = liveSuites.flatMap((suite) => soundRun(stored, suite) ?? []);
    if (!run) return judgement;
    if (run.provenance.source === "live") {
      const verdict = `${judgement.verdict} on ${markdownCode(run.provenance.model)}`;
      return { ...judgement, verdict, figures: [...figures, evidenceLabel(run)] };
    }
    const remedy = `A script dictates these figures, so they show only the mechanism. To judge the claim, run ${command(run.suite, "--live --max-tokens N")}.`;
    return { ...judgement, verdict: "Cannot be tested offline", figures: [...figures, remedy] };
  });
}

function verdictOf(tried: readonly cases.Case[]): string {
  if (tried.every(({ isUntested }) => isUntested)) return "Not tested";
  const [held = [], refuted = [], open = []] = [true, false, undefined].map((outcome) =>
    tried.filter(({ holds }) => holds === outcome).map(({ when }) => when),
  );
  if (held.length === 0) {
    if (refuted.length === 0) return "Inconclusive";
    if (open.length === 0) return "Does not hold";
    return `Inconclusive when ${listed(open, "disjunction")}, and does not hold otherwise`;
  }
  // One case alone shows no more than that case.
  if (held.length === tried.length && (held.length > 1 || !held[0])) return "Holds";
  return `Holds ${refuted.length > 0 ? "only " : ""}when ${listed(held, "disjunction")}`;
}

const PREFACE = `People often say these things, and we cite no source for them. A claimed figure counts as reached if ours is at least ${percent(cases.NEAR)} of it, by the whole interval where there is one.`;

function verdictLine({ says, verdict }: Judgement): string {
  return `“${says}” **${verdict}.**`;
}

/** Lists the verdicts alone. `evidence` is the path of the page that has `claimBlocks`. */
export function verdictBlocks(stored: Stored, evidence: string): string[] {
  const lines = judgementsOf(stored).map(verdictLine);
  const link = `[The evidence page](${evidence}#common-claims-tested) has the figures behind each verdict.`;
  return lines.length > 0 ? [`${PREFACE} ${link}`, bulletList(lines)] : [];
}

export function claimBlocks(stored: Stored): string[] {
  const blocks = judgementsOf(stored).flatMap((one) => [
    `### Claim ${one.number}`,
    verdictLine(one),
    bulletList(one.figures),
  ]);
  return blocks.length > 0 ? [PREFACE, ...blocks] : [];
}
