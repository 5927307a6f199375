// The four things that a framework bundles: what each takes to write, and what it costs and buys.

import { comparisonText } from "../../core/comparison.ts";
import { bulletList } from "../../core/markdown.ts";
import type { Metrics } from "../../core/metrics.ts";
import { counted, figure, listed, percent, withUnit } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total, where } from "../../core/rows.ts";
import type { ChartName } from "../../core/section.ts";
import { type Column, markdownTable, tableOf } from "../../core/table.ts";
import { splitOf } from "../suites/overhead/split.ts";
import { PARTS, type Part, SHARED } from "../suites/source/parts.ts";
import { BY_CONSTRUCTION } from "../suites/triage/view.ts";
import { recoveryText } from "./behaviour.ts";
import type { Stored } from "./evidence.ts";
import { DEFAULT, HAND, nameOf, rowsIn, STOCK, soundRun, TUNED } from "./evidence.ts";
import { agentLines, linesNote, linesOf } from "./lines.ts";
import { approvalFindings, forkFindings, localRow } from "./persistence.ts";
import { cpuText } from "./speed.ts";

export type Chart = (name: ChartName) => string[];

/** Gives undefined where the rows are missing. */
type Sentence = (stored: Stored) => string | undefined;

interface Thing {
  readonly part: Part;
  readonly costs: Sentence;
  readonly buys: Sentence;
  readonly chart?: ChartName;
}

const THINGS: readonly Thing[] = [
  { part: "loop", costs: loopCost, buys: loopGain, chart: "overhead" },
  { part: "tools", costs: clientCost, buys: protocolGain },
  {
    part: "context",
    costs: contextCost,
    buys: contextGain,
    chart: "tokens",
  },
  {
    part: "persistence",
    costs: savingCost,
    buys: savingGain,
    chart: "storage",
  },
];

/** What was not measured is left out. */
export function bundleBlocks(stored: Stored, chart: Chart): string[] {
  const things = THINGS.flatMap((thing) => {
    const items = Object.entries({
      "What it costs": thing.costs,
      "What it buys": thing.buys,
    }).flatMap(([label, sentence]) => {
      const text = sentence(stored);
      return text ? `**${label}.** ${text}` : [];
    });
    if (items.length === 0) return [];
    return [
      `### ${PARTS[thing.part].title}`,
      bulletList(items),
      ...(thing.chart ? chart(thing.chart) : []),
    ];
  });
  const blocks = [...linesBlocks(stored), ...things];
  return blocks.length > 0 ? ["## The four things that a framework bundles", ...blocks] : [];
}

function linesBlocks(stored: Stored): string[] {
  if (!soundRun(stored, "source")) return [];
  const column = (title: string, owner: string): Column<Thing> => ({
    title,
    cell: ({ part }: Thing) => figure(linesOf(stored, owner, part)),
  });
  return [
    markdownTable(
      tableOf(THINGS, [
        { title: "Lines of code", align: "left", cell: ({ part }) => PARTS[part].title },
        column("Hand-written only", HAND),
        column("Tuned LangGraph only", TUNED),
        column("Shared by both", SHARED),
      ]),
    ),
    sentences(
      "Each of those two needs its own column and the shared one.",
      agentLines(stored, STOCK) > 0 &&
        `Stock LangGraph takes the first three parts from LangChain, and sets them up in one file of ${figure(agentLines(stored, STOCK))} lines.`,
      linesOf(stored, STOCK, "persistence") > 0 &&
        `To resume runs and ask for approval with LangGraph's checkpointer, it adds ${figure(linesOf(stored, STOCK, "persistence"))}.`,
      `Default LangGraph has the loop and the tool protocol in ${figure(agentLines(stored, DEFAULT))} lines, with no error policy of its own.`,
      linesNote(stored),
    ),
  ];
}

function sentences(...all: (string | false | undefined)[]): string {
  return all.filter(Boolean).join(" ");
}

/** The CPU time of a call on each rung, all in one form of reply. Undefined if one is missing. */
function rungs(stored: Stored, ...loops: string[]): string[] | undefined {
  const stream = soundRun(stored, "overhead")?.rows[0]?.params.stream;
  const rows = loops.flatMap((loop) =>
    rowsIn(stored, "overhead", loop, { stream, steps: undefined }),
  );
  return rows.length === loops.length ? rows.map(cpuText) : undefined;
}

/** Each LangGraph is held against the hand-written loop on its own client, which leaves the loop's cost. */
function loopCost(stored: Stored): string | undefined {
  const rows = soundRun(stored, "overhead")?.rows ?? [];
  const splits = [STOCK, DEFAULT, TUNED].flatMap((loop) => {
    const split = splitOf(rows, loop, Boolean(rows[0]?.params.stream));
    const [hand, own] = (split && rungs(stored, split.sameClientLoop, loop)) ?? [];
    if (!split || !own) return [];
    const figures = `${nameOf(loop)} takes ${own} and the hand-written loop ${hand}, ${comparisonText(split.sameClientRatio)}`;
    return split.sameClientLoop === HAND
      ? `With both on our connection pool, ${figures}. That gap includes LangChain's model class, which builds the requests.`
      : `With both on \`ChatOpenAI\`, ${figures}.`;
  });
  return (
    splits[0] &&
    sentences(
      "The CPU time of a call is compared with the same HTTP client on both sides.",
      ...splits,
    )
  );
}

function loopGain(stored: Stored): string | undefined {
  const [fixed = [], branching = [], hand = []] = ["fixed-script", "branching-script", HAND].map(
    (loop) => rowsIn(stored, "triage", loop, { set: "known" }),
  );
  if (!fixed[0] || !branching[0] || !hand[0]) return undefined;
  const solved = (rows: Row[]): string => figure(total(rows, "solved"));
  return (
    "The model chooses the next step, so nobody writes a branch for each case. We have no measure of what that is worth. " +
    `Of ${counted(total(hand, "runs"), "triage task")}, a fixed script solves ${solved(fixed)}, a script with branches ${solved(branching)} ` +
    `and the hand-written loop ${solved(hand)}.${scripted(stored, "triage")} ${BY_CONSTRUCTION}`
  );
}

function scripted(stored: Stored, suite: string): string {
  return soundRun(stored, suite)?.provenance.source === "simulated"
    ? " A script plays the model."
    : "";
}

function clientCost(stored: Stored): string | undefined {
  const clients = ["fetch", "sdk", "chatopenai"].map((client) => `${HAND}-${client}`);
  const [own, fetch, sdk, chat] = rungs(stored, HAND, ...clients) ?? [];
  return (
    own &&
    `The same hand-written loop takes ${own} of CPU a call with its own client, ${fetch} on Node's \`fetch\`, ${sdk} on the \`openai\` SDK and ${chat} on \`ChatOpenAI\`. ` +
      "That cost is the client's, and LangGraph on `ChatOpenAI` pays it beside its loop's."
  );
}

function protocolGain(stored: Stored): string | undefined {
  const results = [HAND, STOCK, TUNED, DEFAULT].flatMap((loop) => {
    const text = recoveryText(
      rowsIn(stored, "faults", loop).filter(({ params }) =>
        /^(tool|arguments)-/.test(String(params.fault)),
      ),
    );
    return text ? `${text} on ${nameOf(loop)}` : [];
  });
  return (
    results[0] &&
    `A failed tool or bad arguments need not end the run. Such faults recovered from: ${listed(results)}.${scripted(stored, "faults")}`
  );
}

/** Gives the rows of this project's own strategies. Stock LangGraph has LangChain's. */
export function contextRows(stored: Stored, strategy: string, reasoning: string): Row[] {
  return where(soundRun(stored, "context")?.rows ?? [], { strategy, reasoning }).filter(
    ({ loop }) => loop !== STOCK,
  );
}

/** `ChatOpenAI` never sends reasoning back, so only these rows are like for like with stock LangGraph's. */
const REASONING = "dropped";

function strategies(stored: Stored): Record<"none" | "trim" | "summarise", Metrics> | undefined {
  const [none, trim, summarise] = ["none", "trim", "summarise"].map(
    (strategy) => contextRows(stored, strategy, REASONING)[0]?.metrics,
  );
  return none && trim && summarise && { none, trim, summarise };
}

function ownSummaries(stored: Stored): Metrics | undefined {
  return rowsIn(stored, "context", STOCK, { strategy: "summarise", reasoning: REASONING })[0]
    ?.metrics;
}

function contextCost(stored: Stored): string | undefined {
  const { trim, summarise } = strategies(stored) ?? {};
  if (!trim || !summarise) return undefined;
  const cost = ({ modelCalls, inputTokens, cacheHitRate }: Metrics): string =>
    `${figure(modelCalls)} calls and ${figure(inputTokens)} input tokens (${percent(cacheHitRate)} cached)`;
  const stock = ownSummaries(stored);
  return sentences(
    `On a task that overflows the window, with past reasoning dropped, our summarising takes ${cost(summarise)}, and our trimming ${cost(trim)}.`,
    "The hand-written loop and tuned LangGraph share that code.",
    stock
      ? `LangChain's own summarising, on stock LangGraph, takes ${cost(stock)}.`
      : "These results have no row of LangChain's own summarising.",
  );
}

function contextGain(stored: Stored): string | undefined {
  const { none, trim, summarise } = strategies(stored) ?? {};
  if (!none || !trim || !summarise) return undefined;
  const stock = ownSummaries(stored);
  return (
    sentences(
      `Prompts refused as too long: ${figure(none.overflows)} with no budget, ${figure(trim.overflows)} with trimming, ${figure(summarise.overflows)} with summaries.`,
      `Of ${counted(trim.factsPlanted ?? 0, "early fact")}, trimming keeps ${figure(trim.factsInFinalRequest)} and summaries keep ${figure(summarise.factsInFinalRequest)}.`,
      stock &&
        `LangChain's summaries keep ${figure(stock.factsInFinalRequest)}, with ${counted(stock.overflows ?? 0, "prompt")} refused.`,
    ) + scripted(stored, "context")
  );
}

/** Gives a figure of each loop's local store, or undefined unless a LangGraph stands beside ours. */
function perStore(stored: Stored, text: (metrics: Metrics) => string): string | undefined {
  const each = [HAND, STOCK, TUNED].flatMap((loop) =>
    [localRow(stored, loop) ?? []]
      .flat()
      .map(({ metrics }) => `${text(metrics)} on ${nameOf(loop)}`),
  );
  return localRow(stored, HAND) && each.length > 1 ? listed(each) : undefined;
}

function savingCost(stored: Stored): string | undefined {
  const added = perStore(stored, ({ addedMsPerStep }) => withUnit(addedMsPerStep, "ms", 1));
  return (
    added &&
    `Saving each step to the disk adds about ${added}. The hand-written loop has a journal, and LangGraph its SQLite checkpointer. ` +
      "The `durability` suite has the intervals."
  );
}

function savingGain(stored: Stored): string | undefined {
  const spared = perStore(
    stored,
    (metrics) => `${figure(metrics.modelCallsSavedPerKill, 1)} model calls`,
  );
  return (
    spared &&
    sentences(
      `A killed run of ${counted(Number(localRow(stored, HAND)?.params.steps), "step")} is spared ${spared}.`,
      ...[...approvalFindings(stored), ...forkFindings(stored)].map(({ text }) => text),
    )
  );
}
