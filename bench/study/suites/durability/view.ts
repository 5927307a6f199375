import { LOOP, metric } from "../../../core/columns.ts";
import { markdownText } from "../../../core/markdown.ts";
import type { MetricName, Metrics } from "../../../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { where } from "../../../core/rows.ts";
import type { Section } from "../../../core/section.ts";
import { ratio } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";
import { SIZES, savesEachStep, setUpName } from "./plan.ts";
import { added, MODEL_CALL_MS } from "./timing.ts";

/** Longer numbers in later lines keep a linear file from an exponent of exactly 1. */
const LINEAR = 1.1;

/** Names each promise that a set-up did not keep. Any of them fails the run. */
export function brokenPromises(rows: readonly Row[]): string[] {
  return rows.flatMap(({ loop, params, metrics }) => {
    const { kills, finished, beyondInFlight, races, exactlyOnce, verdicts, approved, rejected } =
      metrics;
    const misses = [
      savesEachStep(params) && finished !== kills && `finished ${finished} of ${kills} killed runs`,
      savesEachStep(params) &&
        beyondInFlight &&
        `repeated a call that had ended, after ${counted(beyondInFlight, "kill")}`,
      params.lease &&
        exactlyOnce !== races &&
        `ran the tool once in only ${exactlyOnce} of ${races} races`,
      params.lease && metrics.readableAfter !== races && "was left with the wrong state by a race",
      params.store === "journal" &&
        Number(growth(metrics)) > LINEAR &&
        "grew faster than its steps",
      (approved !== verdicts || rejected !== verdicts) && "did not honour every verdict",
      metrics.forked !== metrics.forks &&
        `got only ${metrics.forked} of ${metrics.forks} forks right`,
    ];
    return misses.flatMap((miss) => (miss ? `${loop} on ${setUpName(params)} ${miss}.` : []));
  });
}

export function findings({ rows }: Results): string[] {
  const noDatabase =
    "PostgreSQL was not measured. It takes DATABASE_URL, a LangGraph loop and a run without --quick.";
  return [
    ...rows.flatMap(({ loop, params, note }) =>
      note
        ? `A ${params.part === "fork" ? "forked" : "killed"} run of ${loop} on ${setUpName(params)} failed: ${note}`
        : [],
    ),
    ...(rows.some(({ params }) => params.store === "postgres") ? [] : [noDatabase]),
  ];
}

export function durabilitySection(results: Results): Section {
  const { rows, parity } = results;
  const [first] = where(rows, { part: "crash" });
  const rounds = first?.rounds ?? [];
  return {
    setting:
      `A script dictates a task of ${counted(Number(first?.params.steps), "step")}, each a model call and then a tool call with a result of 1 kB. ` +
      "Runs are killed and resumed, or paused and approved. " +
      `LangGraph with its SQLite checkpointer, both at their defaults, is \`sqlite, async, no fsync\`. ${conditions(results)}`,
    findings: [
      ...findings(results).map(markdownText),
      ...parity.map((pair) => parityFinding(pair, "timed run")),
    ],
    chart: "storage",
    details: [
      {
        title: "Crashes",
        blocks: [
          "Each run gets a SIGKILL at a seeded point, and a new process takes it up. It has finished if its transcript and its counts equal an unbroken run's. " +
            "With nothing saved, it starts again. Repeats are totals over all kills. One call is in flight at a time, so one repeat cannot be avoided. " +
            "Kills are at distinct points if a different number of calls had been made. `exit` saves only when a run ends or pauses, so a killed run starts again. " +
            "Set-ups of one loop may share a process and wait for each other in tool calls, so compare the sum of the two kinds of repeat.",
          killTable(rows),
        ],
      },
      {
        title: "What saving costs",
        blocks: [
          `${counted(rounds.length, "round")} of ${counted(rounds[0]?.samplesMs.length ?? 0, "run")}, one at a time. Added time is for a step, against the same loop with nothing saved, with a 95% interval. ` +
            "The store is open already. CPU is the worker's, without a database server's. Start is a new process up to a loaded loop. " +
            "Resume is from there to the first call of a run that was killed halfway, and includes loading the store's driver.",
          costTable(rows),
          `Break-even is the share of runs that must crash before saving takes less time than running again, if a model call takes ${MODEL_CALL_MS} ms. ` +
            "It counts time alone. In tokens, saving pays from the first crash, and a repeated tool effect may cost more than either.",
        ],
      },
      {
        title: "Bytes stored",
        blocks: [
          "Growth is the exponent between the last two sizes: 1 is linear, and 2 is quadratic.",
          sizeTable(rows),
        ],
      },
      {
        title: "Approval",
        blocks: [
          "One process pauses a run, and another gives the verdict.",
          approvalTable(rows),
          "Then the double resume: two processes approve the same run at once. The lease is this project's on both sides: LangGraph's checkpointers have none. " +
            "Where both go ahead, LangGraph keeps both branches and gives the latest, and the journal refuses to be read.",
          raceTable(rows),
        ],
      },
      {
        title: "Forks",
        blocks: [
          "One process finishes a run. Another forks it from saved steps between the first reply and the last tool result, and goes on with each fork. " +
            "A fork is right if it makes exactly the calls after its step, ends with its source's transcript, and leaves its source as it was.",
          forkTable(rows),
        ],
      },
    ],
    limits: [
      "Every save waits for the disk, unless its row says `no fsync`. That guards against a power cut, and is not needed against a kill. Compare rows that agree on it.",
      "The model answers at once, which leaves `async` no wait to save in, and so overstates its latency.",
      ...(rows.some(({ loop }) => loop === "langgraph-stock")
        ? [
            "Each middleware hook of `langgraph-stock` is a step of its graph, and so has a checkpoint. It is measured with `sync`, which is not LangGraph's default.",
          ]
        : []),
      "PostgreSQL compresses large values, and the script's results are much alike, which flatters it.",
    ],
  };
}

const STATE: Column<Row> = {
  title: "State",
  align: "left",
  cell: ({ params }) => setUpName(params),
};

function outOf(title: string, name: MetricName, whole: MetricName): Column<Row> {
  return { title, cell: ({ metrics }) => `${figure(metrics[name])}/${figure(metrics[whole])}` };
}

export function killTable(rows: readonly Row[]): Table {
  return tableOf(
    where(rows, { part: "crash" }).filter(({ metrics }) => metrics.kills),
    [
      LOOP,
      STATE,
      outOf("Finished", "finished", "kills"),
      metric("Distinct points", "killPoints"),
      metric("Model calls repeated", "repeatedModelCalls"),
      metric("Tool effects repeated", "repeatedToolEffects"),
      metric("Kills that repeated more than one", "beyondInFlight"),
      metric("Model calls saved per kill", "modelCallsSavedPerKill"),
    ],
  );
}

export function costTable(rows: readonly Row[]): Table {
  const all = where(rows, { part: "crash" });
  const addedColumn = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell(row): string {
      const baseline = all.find(({ loop, params }) => loop === row.loop && params.store === "none");
      if (!baseline?.rounds || !row.rounds || row === baseline) return NO_FIGURE;
      const { value, interval } = added(row.rounds, baseline.rounds, name);
      return `${figure(value, 2)} (${interval?.map((end) => figure(end, 2)).join(" to ") ?? "one round"})`;
    },
  });
  return tableOf(all, [
    LOOP,
    STATE,
    metric("Step ms", "msPerStep"),
    addedColumn("Added ms", "msPerStep"),
    addedColumn("Added CPU ms", "cpuMsPerStep"),
    metric("Start ms", "startMs"),
    metric("Resume ms", "resumeMs"),
    {
      title: "Break-even",
      cell: ({ metrics: { breakEvenCrashRate: rate } }) =>
        rate === null ? "never" : percent(rate, 2),
    },
  ]);
}

/** The exponent between the two largest sizes that were measured: 1 is linear. */
function growth(metrics: Metrics): number | null {
  const bytes = (steps: number): number => metrics[`bytesAt${steps}Steps`] ?? 0;
  const [from, to] = SIZES.filter(bytes).slice(-2);
  return from && to ? Math.log(bytes(to) / bytes(from)) / Math.log(to / from) : null;
}

export function sizeTable(rows: readonly Row[]): Table {
  const saved = where(rows, { part: "crash" }).filter(({ params }) => params.store !== "none");
  const sizes = SIZES.filter((steps) =>
    saved.some(({ metrics }) => metrics[`bytesAt${steps}Steps`]),
  );
  const kB = (row: Row, steps: number): number | null =>
    ratio(row.metrics[`bytesAt${steps}Steps`], 1000);
  return tableOf(saved, [
    LOOP,
    STATE,
    ...sizes.map((steps) => ({
      title: `kB at ${steps} steps`,
      cell: (row: Row) => figure(kB(row, steps)),
    })),
    { title: "Growth", cell: ({ metrics }) => figure(growth(metrics), 2) },
  ]);
}

function approvalTable(rows: readonly Row[]): Table {
  return tableOf(where(rows, { part: "approval" }), [
    LOOP,
    STATE,
    outOf("Approved, and ran once", "approved", "verdicts"),
    outOf("Rejected, and never ran", "rejected", "verdicts"),
  ]);
}

export function forkTable(rows: readonly Row[]): Table {
  const ifForked = (column: Column<Row>, otherwise = NO_FIGURE): Column<Row> => ({
    ...column,
    cell: (row) => (row.metrics.forks ? column.cell(row) : otherwise),
  });
  return tableOf(where(rows, { part: "fork" }), [
    LOOP,
    STATE,
    ifForked(outOf("Forks that were right", "forked", "forks"), "cannot fork"),
    ifForked(metric("Model calls repeated", "repeatedModelCalls")),
    ifForked(metric("Tool effects repeated", "repeatedToolEffects")),
  ]);
}

export function raceTable(rows: readonly Row[]): Table {
  return tableOf(where(rows, { part: "race" }), [
    LOOP,
    STATE,
    { title: "Lease", align: "left", cell: ({ params }) => (params.lease ? "yes" : "no") },
    outOf("Tool ran once", "exactlyOnce", "races"),
    metric("One was refused", "refused"),
    metric("Model calls repeated", "repeatedModelCalls"),
    outOf("State right afterwards", "readableAfter", "races"),
  ]);
}
