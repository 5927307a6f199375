import { GRAPH_PATTERNS } from "../../../../shared/patterns/patterns.ts";
import { FAILED, LOOP, metric, param } from "../../../core/columns.ts";
import { ratioOf } from "../../../core/comparison.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { figure, NO_FIGURE, ratioText } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Block, Detail, Section } from "../../../core/section.ts";
import { mean, ratio } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";
import { CONDITIONS, latency, legendFor, profileOf, RATIO_METHOD } from "../../../suites/tables.ts";
import { LADDER } from "./plan.ts";

const SIMULATED =
  "A script dictates the replies, and with them the routes, calls and tokens. " +
  "They measure the engines, and are no evidence about real models.";
const LIVE =
  "The model answers each loop differently, so the loops did not do the same work. " +
  "Each loop has run ids of its own, and only the briefings are compared. " +
  "A provider cannot be made to forget, so the loop that goes second may find the system prompts in its cache.";
const NO_DELAY =
  "No real model is as quick as `instant`, so its latency ratios overstate what a user would feel. " +
  "Latency here includes the gateway's own work, and CPU time does not.";

const RUNGS: Readonly<Record<(typeof LADDER)[number], string>> = {
  handwritten: "`runGraph`, `parallel` and `reflect`, with the hand-written loop in each node.",
  "handwritten-stategraph":
    "LangGraph's `StateGraph`, with the hand-written loop in each node. Against `handwritten`, it shows the **engine** alone.",
  langgraph:
    "the same `StateGraph`, with `createAgent` in each node, even one that has no tool. " +
    "Against `handwritten-stategraph` it shows the **agents** alone, and against `handwritten`, **both**.",
};

export function patternsSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  const measured = LADDER.filter((name) => rows.some(({ loop }) => loop === name));
  const same = live ? "wrote the same briefings" : undefined;
  return {
    setting: [
      "Every pattern writes a briefing on the same claims, with the same prompts and node logic on each engine.",
      ...measured.map((name) => `\`${name}\` is ${RUNGS[name]}`),
      conditions(results),
    ].join(" "),
    findings: [
      ...parity.map((pair) => parityFinding(pair, "timed run", same)),
      ...rows.flatMap(failure),
    ],
    table: {
      ...meansTable(rows),
      notes: ["The figures are means over the patterns that use a graph."],
    },
    details: [
      { title: "Several agents against one", blocks: [multiples(results)] },
      ...byConditions(rows).map(timing),
    ],
    limits: [
      live ? LIVE : SIMULATED,
      "`single-call` and `single-agent` use no graph. No graph saves its state, and no briefing is graded.",
      ...(rows.some(({ params }) => params.profile === "instant") ? [NO_DELAY] : []),
    ],
  };
}

export function patternsSummary(results: Results): Block[] {
  return [
    ...byConditions(results.rows).flatMap((own) => [titleOf(own), rowsTable(own), ""]),
    multiples(results),
  ];
}

function byConditions(rows: readonly Row[]): Row[][] {
  const key = ({ params }: Row): string => `${params.profile} ${params.concurrency}`;
  return [...Map.groupBy(rows, key).values()];
}

function titleOf([row]: readonly Row[]): string {
  const { profile, concurrency } = row?.params ?? {};
  const description = profileOf(profile)?.description;
  return `The ${profile} model${description ? `, which ${description}` : ""}, ${concurrency} at once`;
}

function timing(rows: readonly Row[]): Detail {
  const ratios = ratioTable(groupsOf(rows));
  return {
    title: titleOf(rows),
    blocks: [...(ratios ? [RATIO_METHOD, ratios] : []), rowsTable(rows)],
  };
}

/** Averages each loop over the graphs that every loop finished. */
function meansTable(rows: readonly Row[]): Table {
  const graphs = groupsOf(rows).filter((group) =>
    group.every(
      ({ params, metrics }) =>
        GRAPH_PATTERNS.some((name) => name === params.pattern) && !metrics.failures,
    ),
  );
  const byLoop = byConditions(graphs.flat()).flatMap((own) => [
    ...Map.groupBy(own, ({ loop }) => loop).values(),
  ]);
  const meanOf = (title: string, name: MetricName): Column<Row[]> => ({
    title,
    cell: (own) => figure(mean(own.map(({ metrics }) => Number(metrics[name]))), 1),
  });
  return tableOf(byLoop, [
    ...CONDITIONS.map((column) => ({ ...column, cell: ([row]: Row[]) => column.cell(row as Row) })),
    { title: "Graphs", cell: (own) => figure(own.length) },
    meanOf("p50 ms", "p50Ms"),
    meanOf("CPU ms/run", "cpuMsPerRun"),
  ]);
}

/** Takes the multiples from the first loop, under the first conditions. */
function multiples({ rows, provenance }: Results): Table {
  const [first = []] = byConditions(rows);
  const whose =
    provenance.source === "live"
      ? "the live model's, on the first loop"
      : "dictated by the script, and are no evidence about real models";
  return {
    ...multiplesTable(first.filter(({ loop }) => loop === first[0]?.loop)),
    notes: [
      `These token multiples are ${whose}. Tokens are input and output together, as means per briefing.`,
    ],
  };
}

function failure({ loop, params, note }: Row): string[] {
  const where = markdownCode(String(params.pattern));
  return note ? [`${markdownCode(loop)} failed on ${where}: ${markdownText(note)}`] : [];
}

/** The rows of one pattern under the same conditions, one for each loop. */
type Group = readonly Row[];

function groupsOf(rows: readonly Row[]): Group[] {
  return [...Map.groupBy(rows, ({ params }) => JSON.stringify(params)).values()];
}

function rowOf(group: Group, loop: string): Row | undefined {
  return group.find((row) => row.loop === loop);
}

const PATTERN: Column<Group> = {
  title: "Pattern",
  align: "left",
  cell: ([row]) => String(row?.params.pattern),
};

function rowsTable(rows: readonly Row[]): Table {
  const table = tableOf(rows, [
    param("Pattern", "pattern"),
    LOOP,
    { title: "p50 ms", cell: (row) => latency(row, 50, 1) },
    { title: "p95 ms", cell: (row) => latency(row, 95, 1) },
    metric("CPU ms/run", "cpuMsPerRun"),
    metric("Calls", "modelCalls", 1),
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    FAILED,
  ]);
  return { ...table, notes: legendFor(rows, 95) };
}

/** Gives undefined unless two rungs of the ladder were measured. */
function ratioTable(groups: readonly Group[]): Table | undefined {
  const [hand, mixed, framework] = LADDER;
  const steps = [
    { title: "Engine", from: hand, to: mixed },
    { title: "Agents", from: mixed, to: framework },
    { title: "Both", from: hand, to: framework },
  ].filter(({ from, to }) => groups.some((group) => rowOf(group, from) && rowOf(group, to)));
  if (steps.length === 0) return undefined;
  const columns = Object.entries({ p50: "p50Ms", CPU: "cpuMsPerRun" } as const).flatMap(
    ([what, name]) =>
      steps.map(({ title, from, to }) => ({
        title: `${title}: ${what}`,
        cell(group: Group): string {
          const [base, other] = [rowOf(group, from), rowOf(group, to)];
          return base && other ? ratioText(ratioOf({ base, other }, name)) : NO_FIGURE;
        },
      })),
  );
  return tableOf(groups, [PATTERN, ...columns]);
}

const TEAMS: Readonly<Record<string, string>> = {
  "single-call": "A single call, with no tool",
  "single-agent": "A single agent",
  "sub-agents": "Several agents: gather, then summarise",
  orchestrator: "Several agents: orchestrator and workers",
};

/** `rows` are one loop's. A failed run stops spending early, so a row with one gives no multiple. */
function multiplesTable(rows: readonly Row[]): Table {
  const rowFor = (pattern: string): Row | undefined =>
    rows.find(({ params }) => params.pattern === pattern);
  const tokens = (row?: Row): number | null | undefined =>
    row?.metrics.failures ? null : row?.metrics.totalTokens;
  const against = (title: string, pattern: string): Column<Row> => ({
    title,
    cell(row): string {
      const multiple = ratio(tokens(row), tokens(rowFor(pattern)));
      return multiple === null ? NO_FIGURE : `${figure(multiple, 1)}×`;
    },
  });
  return tableOf(
    Object.keys(TEAMS).flatMap((pattern) => rowFor(pattern) ?? []),
    [
      { title: "Done by", align: "left", cell: ({ params }) => TEAMS[`${params.pattern}`] ?? "" },
      metric("Calls", "modelCalls", 1),
      metric("Tokens", "totalTokens"),
      against("Against a single call", "single-call"),
      against("Against a single agent", "single-agent"),
    ],
  );
}
