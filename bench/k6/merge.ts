// Makes one result of the workload suite from k6's samples and the gateways' ledgers.
import { InputError } from "../../shared/input-error.ts";
import { type Metrics, rounded } from "../core/metrics.ts";
import { counted, figure } from "../core/numbers.ts";
import { RESULTS_FORMAT, type Results } from "../core/results.ts";
import { percentile, ratio, sum } from "../core/statistics.ts";
import { notify } from "../core/terminal.ts";
import { describeSetting } from "../runner/provenance.ts";
import { checkLedgers, failedCallsIn, type Ledger, ledgerMetrics, readLedger } from "./ledgers.ts";
import { readSamples, type Samples } from "./samples.ts";

/** The kind of each file is told by its content. */
export function mergeFiles(
  paths: readonly string[],
  tell: (notice: string) => void = notify,
): Results {
  const files = paths.map((path) => readLedger(path) ?? readSamples(path));
  const ledgers = files.filter((file) => "format" in file);
  const outputs = files.filter((file) => "started" in file);
  const [ledger, output] = [ledgers[0], outputs[0]];
  if (!output) throw new InputError("no file is from k6. Name what k6 run --out json=FILE wrote.");
  if (!ledger) {
    throw new InputError(
      "no file is a gateway's ledger. Name each gateway's ledger.json, or what its /ledger gave.",
    );
  }
  checkLedgers(ledgers);
  checkOutputs(outputs);

  const { agent = "agent", recording = "", conversations, exported, thinkMs, credit } = output.tags;
  const started = outputs.flatMap((one) => one.started);
  const durationMs =
    Math.max(...outputs.map(({ lastAt }) => lastAt)) -
    Math.min(...outputs.map(({ firstAt }) => firstAt));
  const { metrics, problems } = figuresOf(outputs, ledgers, durationMs);
  const dropped = sum(outputs.map((one) => one.dropped));
  if (dropped > 0) {
    tell(
      `k6's time ran out before ${counted(dropped, "conversation")} began, and the figures are of the others. Give k6 a longer --duration to play them all.`,
    );
  }
  const failedCalls = failedCallsIn(ledgers);
  // A refused call is often why a conversation failed, as when the service lacks the token.
  if (failedCalls && problems.length > 0) problems.push(failedCalls);
  else if (failedCalls) tell(`${failedCalls} check does not pass a run with a failed call.`);
  return {
    format: RESULTS_FORMAT,
    suite: "workload",
    provenance: {
      ...describeSetting(),
      packages: {},
      seed: 0,
      command: "loop-bench merge",
      source: ledger.profile === "live" ? "live" : "recorded",
      model: [...new Set(ledgers.flatMap(({ models }) => models))].join(", "),
      durationSec: Math.round(durationMs / 1000),
    },
    parity: [],
    problem: problems.join("\n") || undefined,
    recording: {
      name: recording,
      conversations: Number(conversations),
      played: new Set(started.map((iteration) => iteration % Number(exported))).size,
      credit,
    },
    agents: [{ name: agent, kind: "running" }],
    merged: { k6: outputs.length, gateways: ledgers.length },
    rows: [
      {
        loop: agent,
        params: {
          workload: recording,
          profile: ledger.profile,
          concurrency: sum(outputs.map(({ vus }) => vus)),
          stream: false,
          ...(Number(thinkMs) > 0 && { thinkMs: Number(thinkMs) }),
        },
        metrics: rounded(metrics),
      },
    ],
  };
}

function checkOutputs(outputs: readonly Samples[]): void {
  const testOf = ({ tags: { agent, recording, exported, thinkMs } }: Samples): string =>
    JSON.stringify([agent, recording, exported, thinkMs]);
  const seen = new Map<number, string>();
  for (const output of outputs) {
    const { path, started } = output;
    const first = outputs[0] as Samples;
    if (testOf(output) !== testOf(first)) {
      throw new InputError(
        `${first.path} and ${path} are of different exports. Merge the files of one test.`,
      );
    }
    for (const iteration of started) {
      const other = seen.get(iteration);
      if (other !== undefined) {
        throw new InputError(
          `${other} and ${path} both hold iteration ${iteration}. Name each file once, and give each k6 process an --execution-segment of its own.`,
        );
      }
      seen.set(iteration, path);
    }
  }
}

function figuresOf(
  outputs: readonly Samples[],
  ledgers: readonly Ledger[],
  durationMs: number,
): { metrics: Metrics; problems: string[] } {
  const runs = sum(outputs.map(({ started }) => started.length));
  const conversationsMs = outputs.flatMap((one) => one.conversationsMs);
  const turnsMs = outputs.flatMap((one) => one.turnsMs);
  const failures = outputs.flatMap((one) => one.failures);
  const unfinished = runs - conversationsMs.length - failures.length;
  const expected = sum(outputs.map(({ recordedAnswers }) => recordedAnswers));
  const served = sum(ledgers.map(({ answers }) => answers));
  const isReplay = ledgers[0]?.profile !== "live";
  // A failed or unfinished conversation may have got the answer of its last turn.
  const surplus = served - expected - failures.length - unfinished;
  const problems = [
    failures.length > 0 &&
      `${counted(failures.length, "conversation")} failed. The first: ${failures[0]}.`,
    unfinished > 0 &&
      `${counted(unfinished, "conversation")} began and did not end. k6 was stopped, or its time ran out: give it a longer --duration.`,
    isReplay &&
      served < expected &&
      `k6 saw ${counted(expected, "turn")} succeed, and the gateways served the recorded answer of ${figure(served)}. A gateway's ledger is missing, or the agent hid an error behind a good status.`,
    surplus > 0 &&
      `the gateways served ${counted(surplus, "answer")} more than k6 asked for. A file of k6 is missing, the agent repeats calls, or a gateway was not started afresh.`,
  ].filter((problem) => typeof problem === "string");

  const counts = ledgerMetrics(ledgers, runs);
  const servedMs = sum(ledgers.map((ledger) => ledger.servedMs));
  const metrics: Metrics = {
    runs,
    failures: runs - conversationsMs.length,
    turns: turnsMs.length,
    turnP50Ms: percentile(turnsMs, 50),
    turnP95Ms: percentile(turnsMs, 95),
    p50Ms: percentile(conversationsMs, 50),
    p95Ms: percentile(conversationsMs, 95),
    p99Ms: percentile(conversationsMs, 99),
    runsPerSec: ratio(conversationsMs.length, durationMs / 1000),
    ...counts,
    // It needs every turn and every call.
    ownMsPerCall:
      problems.length > 0
        ? null
        : ratio(Math.max(0, sum(turnsMs) - servedMs), (counts.modelCalls ?? 0) * runs),
    firstTextP95Ms: null,
    cpuMsPerCall: null,
    peakRssMb: null,
  };
  return { metrics, problems };
}
