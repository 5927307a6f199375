import { LAPSE_TITLES, LAPSES, type Lapse } from "../../../../shared/debate/lapses.ts";
import { MEMORY, metric } from "../../../core/columns.ts";
import { pairsOf } from "../../../core/comparison.ts";
import { counted, figure } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Detail, Section } from "../../../core/section.ts";
import { sum } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { P95 } from "../../../core/wording.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";
import {
  CONDITIONS,
  instrumentTable,
  latencyTable,
  legendFor,
  pairFinding,
  RATIO_METHOD,
  ratioTable,
  summaryTable,
  tokenTable,
} from "../../../suites/tables.ts";

const LIMITS = {
  simulated:
    "A script dictates the replies, and with them the calls and tokens. " +
    "They measure the loops, and are no evidence about real models.",
  live:
    "The model answers each loop differently, so the loops did not do the same work. " +
    "A provider's cache cannot be emptied, so each loop has debate ids of its own, and only transcripts are compared. " +
    "The system prompts may be in the cache from before.",
  recorded:
    "Every loop was played the same replies of a live model, at their own pace unless a profile is named. " +
    "Token counts and cache hits are the provider's, from the time of the recording.",
};

export function debateSection(results: Results): Section {
  const { rows, parity, provenance } = results;
  const pairs = parity.flatMap((pair) => pairsOf(rows, pair));
  const same = provenance.source === "live" ? "reached the same transcript" : undefined;
  return {
    setting: `Two debaters search for evidence and speak for four rounds, and a blind judge decides. Latency is that of a whole debate. ${conditions(results)}`,
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map((both) => pairFinding(both, P95)),
      parityFinding(pair, "timed debate", same),
    ]),
    table: summaryTable(rows),
    chart: "latency",
    details: [
      {
        title: "Ratios",
        blocks: [RATIO_METHOD, ratioTable(pairs, { p95: "p95Ms", "CPU per call": "cpuMsPerCall" })],
      },
      {
        title: "Latency",
        blocks: [
          "A percentile is taken over the finished debates of each round, and is their geometric mean. First token and first text count " +
            "from the start of each turn. Without streaming, they come with the whole reply.",
          { ...latencyTable(rows), notes: legendFor(rows, 99) },
        ],
      },
      {
        title: "Tokens and cache hits",
        blocks: [
          "Means per debate, as the gateway counted them. Input includes the cached tokens. " +
            "The hit rate is cached over input, in the calls that report it.",
          tokenTable(rows),
        ],
      },
      ...lapseDetails(rows),
      {
        title: "Throughput, CPU and memory",
        blocks: [
          "The figures are those of the loop's process alone, which also runs the debate's own code.",
          resourceTable(rows),
        ],
      },
      { title: "The instrument", blocks: [instrumentTable(rows)] },
    ],
    limits: [
      LIMITS[provenance.source],
      "Each loop has one process, and shares the machine with the gateway.",
    ],
  };
}

/** Only the lapses that occurred have a line, and without any there is no table. */
export function lapseDetails(rows: readonly Row[]): Detail[] {
  const found = LAPSES.filter((lapse) => rows.some(({ metrics }) => metrics[lapse]));
  if (found.length === 0) return [];
  const perLoop = [...Map.groupBy(rows, ({ loop }) => loop)].map(([loop, own]): Column<Lapse> => {
    const total = (name: Lapse | "runs"): number => sum(own.map((row) => row.metrics[name] ?? 0));
    const title = `${loop}, in ${counted(total("runs"), "debate")}`;
    return { title, cell: (lapse) => figure(total(lapse)) };
  });
  const name: Column<Lapse> = {
    title: "Lapse",
    align: "left",
    cell: (lapse) => LAPSE_TITLES[lapse],
  };
  const reading =
    "Totals over the timed debates. A lapse is the model's doing, so a debate that it leaves without a verdict is not a failed run of the loop.";
  return [{ title: "The model's lapses", blocks: [reading, tableOf(found, [name, ...perLoop])] }];
}

function resourceTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    metric("Debates/s", "debatesPerSec"),
    metric("CPU ms per call", "cpuMsPerCall"),
    metric("Share of a core", "loopCpuShare"),
    ...MEMORY,
  ]);
}
