import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../core/failure.ts";
import type { MetricName, Metrics } from "../../core/metrics.ts";
import { rounded } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { percentile, ratio } from "../../core/statistics.ts";
import { temporaryFolder } from "../../core/system.ts";
import type { Step } from "../../runner/experiment.ts";
import { byRow, runExperiment } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type Worker, workerDriver } from "../../runner/processes.ts";
import type { Form } from "./generate.ts";
import { FORMS, writeConversations } from "./generate.ts";
import type { Found, TrafficJob } from "./work.ts";

const LOOP = "loop-bench";
const WORKER = { name: "the traffic worker", work: new URL("./work.ts", import.meta.url) };
/** One process can be slow throughout, so each recording gets several. */
const PROCESSES = 5;
/** A fresh process warms up, and is then timed twice. */
const TURNS_OF_A_PROCESS = [{ fresh: true }, { params: {} }, { params: {} }];

export async function runTraffic({ quick }: SuiteOptions): Promise<Measured> {
  const folder = temporaryFolder();
  try {
    return {
      parity: [],
      rows: [...(await reading(folder, quick)), ...(await finding(folder, quick))],
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Each measurement gets a fresh process, so that the peak memory is its own. */
async function reading(folder: string, quick: boolean): Promise<Row[]> {
  const files = filesIn(folder, "sized");
  type Load = Pick<TrafficJob, "id"> & { readonly written: number };

  function* steps(form: Form, sizeMb: number): Generator<Step<Load>> {
    const written = writeConversations(files.input, form, (_, bytes) => bytes >= sizeMb * 1e6);
    rmSync(files.recording, { force: true });
    yield { load: { id: "import", written }, params: { step: `import ${form}` } };
    if (form === "transcripts")
      yield { load: { id: "load", written }, params: { step: "load" }, fresh: true };
  }

  async function run(worker: Worker, { id, written }: Load): Promise<Metrics> {
    const { metrics } = (await play(worker, { id, ...files }))[0] as Found;
    if (metrics.conversations !== written)
      throw new Failure(`${id} gave ${metrics.conversations} conversations of ${written}.`);
    const fileMb = statSync(id === "load" ? files.recording : files.input).size / 1e6;
    return rounded({ ...metrics, fileMb, msPerMb: ratio(metrics.ms, fileMb) });
  }

  const { trials } = await runExperiment({
    contestants: [{ name: LOOP }],
    driver: workerDriver(undefined, () => WORKER, run),
    rounds: FORMS.flatMap((form) =>
      (quick ? [1, 3] : [10, 100]).map((mb) => ({
        title: `${mb} MB of ${form}`,
        index: 0,
        kind: `${mb}`,
        guessMs: 100 * mb,
        steps: () => steps(form, mb),
      })),
    ),
  });
  return trials.map(({ params, result: metrics }) => ({
    loop: LOOP,
    params: { ...params, sizeMb: Math.round(Number(metrics.fileMb)) },
    metrics,
  }));
}

/** The recordings take turns, so that a slow spell of the machine strikes them all. */
async function finding(folder: string, quick: boolean): Promise<Row[]> {
  const contestants = (quick ? [50, 200] : [50, 500, 5_000]).map((conversations) => ({
    name: `${figure(conversations)} conversations`,
    conversations,
    files: filesIn(folder, String(conversations)),
  }));
  type Sized = (typeof contestants)[number];

  function* prepared({ files, conversations }: Sized): Generator<Step<TrafficJob>> {
    writeConversations(files.input, "transcripts", (count) => count === conversations);
    yield { load: { id: "import", ...files } };
  }

  const turns = Array.from({ length: quick ? 1 : PROCESSES }, () => TURNS_OF_A_PROCESS).flat();
  const { trials } = await runExperiment<Sized, TrafficJob, Found[]>({
    contestants,
    driver: workerDriver(undefined, () => WORKER, play),
    keepsProcesses: true,
    rounds: [
      { title: "importing", index: 0, guessMs: 10_000, steps: prepared },
      ...turns.map((turn, index) => ({
        index,
        steps: ({ files }: Sized): Step<TrafficJob>[] => [
          { load: { id: "find", ...files }, ...turn },
        ],
      })),
    ],
  });
  return byRow(trials).flatMap((own) =>
    [
      ...Map.groupBy(
        own.flatMap(({ result }) => result),
        ({ request = "" }) => request,
      ),
    ].map(([request, rounds]) => {
      const median = (name: MetricName): number | null =>
        percentile(
          rounds.flatMap(({ metrics }) => metrics[name] ?? []),
          50,
        );
      const metrics = rounded({
        usPerRequest: median("usPerRequest"),
        foundShare: median("foundShare"),
      });
      return {
        loop: LOOP,
        params: { request, conversations: own[0].contestant.conversations },
        metrics,
      };
    }),
  );
}

function filesIn(folder: string, name: string): Omit<TrafficJob, "id"> {
  return { input: join(folder, `${name}.json`), recording: join(folder, `${name}.jsonl`) };
}

async function play(worker: Worker, job: TrafficJob): Promise<Found[]> {
  return (await worker.play<Found[]>([job])).flat();
}
