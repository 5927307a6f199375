// The four things that a framework bundles: what each takes to write, and what it costs and buys.

import { bulletList } from "../../core/markdown.ts";
import type { Metrics } from "../../core/metrics.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import type { ChartName } from "../../core/section.ts";
import { type Column, markdownTable, tableOf } from "../../core/table.ts";
import { PARTS, type Part, SHARED } from "../../suites/source-parts.ts";
import type { Stored } from "./evidence.ts";
import { command, DEFAULT, HAND, nameOf, rowsIn, soundRun, TUNED } from "./evidence.ts";
import { linesOf } from "./lines.ts";
import { approvalFindings, localRow } from "./persistence.ts";
import { cpuText } from "./speed.ts";

export type Chart = (name: ChartName) => string[];

/** Gives undefined where the rows are missing. */
type Sentence = (stored: Stored) => string | undefined;

interface Thing {
  readonly part: Part;
  readonly costs: readonly [suite: string, Sentence];
  readonly buys: readonly [suite: string, Sentence];
  readonly chart?: ChartName;
}

const THINGS: readonly Thing[] = [
  { part: "loop", costs: ["overhead", loopCost], buys: ["triage", loopGain], chart: "overhead" },
  { part: "tools", costs: ["overhead", clientCost], buys: ["faults", protocolGain] },
  {
    part: "context",
    costs: ["context", contextCost],
    buys: ["context", contextGain],
    chart: "tokens",
  },
  {
    part: "persistence",
    costs: ["durability", savingCost],
    buys: ["durability", savingGain],
    chart: "storage",
  },
];

export function bundleBlocks(stored: Stored, chart: Chart): string[] {
  const needed = new Set(["source", ...THINGS.flatMap(({ costs, buys }) => [costs[0], buys[0]])]);
  const heading = "## The four things that a framework bundles";
  if (![...needed].some((suite) => soundRun(stored, suite))) {
    return [
      heading,
      `The loop, the tool protocol, context management and persistence are not measured here. Run ${command([...needed].join(","))}.`,
    ];
  }
  const said = ([suite, sentence]: Thing["costs"]): string =>
    sentence(stored) ?? `Not measured. Run ${command(suite)}.`;
  return [
    heading,
    ...linesBlocks(stored),
    ...THINGS.flatMap((thing) => [
      `### ${PARTS[thing.part].title}`,
      bulletList([`**Costs.** ${said(thing.costs)}`, `**Buys.** ${said(thing.buys)}`]),
      ...(thing.chart ? chart(thing.chart) : []),
    ]),
  ];
}

function linesBlocks(stored: Stored): string[] {
  if (!soundRun(stored, "source"))
    return [`Lines of code are not counted. Run ${command("source")}.`];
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
    "Each side needs its own column and the shared one. Tuned LangGraph's lines make it send the same prompts, " +
      "follow the same policy and fit this benchmark's contract, so an application written for LangGraph alone needs fewer. " +
      `Default LangGraph has the loop and the tool protocol in ${figure(linesOf(stored, DEFAULT, "loop"))} lines, with none of the shared policy. Its adapter to the contract takes ${figure(linesOf(stored, DEFAULT, "adapter"))} more.`,
  ];
}

/** The CPU time of a call on each rung, all in one form of reply. Undefined if one is missing. */
function rungs(stored: Stored, ...loops: string[]): string[] | undefined {
  const stream = soundRun(stored, "overhead")?.rows[0]?.params.stream;
  const rows = loops.flatMap((loop) =>
    rowsIn(stored, "overhead", loop, { stream, steps: undefined }),
  );
  return rows.length === loops.length ? rows.map(cpuText) : undefined;
}

function loopCost(stored: Stored): string | undefined {
  const [hand, tuned] = rungs(stored, HAND, TUNED) ?? [];
  const [onChat, quick] = rungs(stored, "handwritten-chatopenai", DEFAULT) ?? [];
  const alike = onChat
    ? ` With both on \`ChatOpenAI\`, it takes ${onChat} by hand and ${quick} on default LangGraph.`
    : "";
  return (
    hand &&
    `On the same connection pool, a call takes ${hand} of CPU by hand and ${tuned} on tuned LangGraph.${alike}`
  );
}

function loopGain(stored: Stored): string | undefined {
  const [fixed = [], hand = [], tuned = []] = ["fixed-script", HAND, TUNED].map((loop) =>
    rowsIn(stored, "triage", loop, { set: "known" }),
  );
  if (!fixed[0] || !hand[0] || !tuned[0]) return undefined;
  const solved = (rows: typeof hand): string => figure(total(rows, "solved"));
  return (
    `The model chooses the next step. Of ${counted(total(hand, "runs"), "faulty task")}, a fixed script solves ${solved(fixed)}, ` +
    `the hand-written loop ${solved(hand)} and tuned LangGraph ${solved(tuned)}.${scripted(stored, "triage")}`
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
    `The same hand-written loop takes ${own} of CPU a call with its own client, ${fetch} on Node's \`fetch\`, ${sdk} on the \`openai\` SDK and ${chat} on \`ChatOpenAI\`.`
  );
}

function protocolGain(stored: Stored): string | undefined {
  const results = [HAND, TUNED, DEFAULT].flatMap((loop) => {
    const rows = rowsIn(stored, "faults", loop).filter(({ params }) =>
      /^(tool|arguments)-/.test(String(params.fault)),
    );
    return rows[0]
      ? `${figure(total(rows, "recovered"))} of ${figure(rows.length)} on ${nameOf(loop)}`
      : [];
  });
  return (
    results[0] &&
    `A failed tool or bad arguments need not end the run. Such faults recovered from: ${results.join(", ")}. ` +
      `The default has no tool timeout and none of LangChain's middleware for this.${scripted(stored, "faults")}`
  );
}

export function contextRows(stored: Stored, strategy: string, reasoning: string): Row[] {
  return (soundRun(stored, "context")?.rows ?? []).filter(
    ({ params }) => params.strategy === strategy && params.reasoning === reasoning,
  );
}

function strategies(stored: Stored): Record<"none" | "trim" | "summarise", Metrics> | undefined {
  const [none, trim, summarise] = ["none", "trim", "summarise"].map(
    (strategy) => contextRows(stored, strategy, "kept")[0]?.metrics,
  );
  return none && trim && summarise && { none, trim, summarise };
}

function contextCost(stored: Stored): string | undefined {
  const { trim, summarise } = strategies(stored) ?? {};
  if (!trim || !summarise) return undefined;
  return (
    `On a task that overflows the window, summarising takes ${figure(summarise.modelCalls)} calls and ${figure(summarise.inputTokens)} input tokens ` +
    `(${percent(summarise.cacheHitRate)} cached), and trimming ${figure(trim.modelCalls)} and ${figure(trim.inputTokens)} (${percent(trim.cacheHitRate)}). ` +
    "Both sides run the same shared code. LangChain's own middleware, which would spare those lines, is not measured."
  );
}

function contextGain(stored: Stored): string | undefined {
  const { none, trim, summarise } = strategies(stored) ?? {};
  if (!none || !trim || !summarise) return undefined;
  return (
    `Prompts refused as too long: ${figure(none.overflows)} with no budget, ${figure(trim.overflows)} with trimming, ${figure(summarise.overflows)} with summaries. ` +
    `Of ${counted(trim.factsPlanted ?? 0, "early fact")}, trimming keeps ${figure(trim.factsInFinalRequest)} and summaries keep ${figure(summarise.factsInFinalRequest)}.${scripted(stored, "context")}`
  );
}

function savingCost(stored: Stored): string | undefined {
  const [hand, tuned] = [HAND, TUNED].map((loop) => localRow(stored, loop)?.metrics);
  if (!hand || !tuned) return undefined;
  return (
    `Saving each step to the disk adds about ${figure(hand.addedMsPerStep, 1)} ms with the journal, ` +
    `and ${figure(tuned.addedMsPerStep, 1)} ms with LangGraph's SQLite checkpointer. The \`durability\` suite has the intervals.`
  );
}

function savingGain(stored: Stored): string | undefined {
  const [hand, tuned] = [HAND, TUNED].map((loop) => localRow(stored, loop));
  if (!hand || !tuned) return undefined;
  return [
    `A killed run of ${counted(Number(hand.params.steps), "step")} is spared ${figure(hand.metrics.modelCallsSavedPerKill, 1)} model calls by hand, ` +
      `and ${figure(tuned.metrics.modelCallsSavedPerKill, 1)} on LangGraph.`,
    ...approvalFindings(stored).map(({ text }) => text),
  ].join(" ");
}
