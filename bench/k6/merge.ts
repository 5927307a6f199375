// Makes one result of the workload suite from k6's samples and the gateways' ledgers.
import { basename } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { type Metrics, rounded } from "../core/metrics.ts";
import { counted, figure, listed, percent, timeText } from "../core/numbers.ts";
import { RESULTS_FORMAT, type Results } from "../core/results.ts";
import { percentile, ratio, sum } from "../core/statistics.ts";
import { notify } from "../core/terminal.ts";
import { describeSetting } from "../runner/provenance.ts";
import { checkLedgers, failedCallsIn, type Ledger, ledgerMetrics, readLedger } from "./ledgers.ts";
import { readSamples, type Samples } from "./samples.ts";
import { checkOutputs, peakUsers, shareCovered, spanOf } from "./segments.ts";

/** A k6 that starts later than this share of the test is pointed out. */
const LATE_SHARE = 0.1;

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
  checkOutputs(outputs);
  const span = spanOf(outputs);
  checkLedgers(ledgers, span);

  const { agent = "agent", recording = "", conversations, exported, thinkMs, credit } = output.tags;
  const started = outputs.flatMap((one) => one.started);
  const durationMs = span.lastAt - span.firstAt;
  const { metrics, problems } = figuresOf(outputs, ledgers, durationMs);
  const lateMs = Math.max(...outputs.map(({ firstAt }) => firstAt)) - span.firstAt;
  if (lateMs > LATE_SHARE * durationMs) {
    tell(
      `The last k6 started ${timeText(lateMs)} into a test of ${timeText(durationMs)}, so the load was lighter than planned. Start them all at the same time.`,
    );
  }
  const dropped = sum(outputs.map((one) => one.dropped));
  if (dropped > 0) {
    tell(
      `k6's time ran out before ${counted(dropped, "conversation")} began, and the figures are of the others. Give k6 a longer --duration to play them all.`,
    );
  }
  const failedCalls = failedCallsIn(ledgers);
  // A refused call is often why a conversation failed, as when the service lacks the token.
  if (failedCalls && metrics.failures) problems.push(failedCalls);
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
    owner: "user",
    inputs: { loops: [], texts: ["recording"] },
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
          concurrency: peakUsers(outputs),
          stream: false,
          ...(Number(thinkMs) > 0 && { thinkMs: Number(thinkMs) }),
        },
        metrics: rounded(metrics),
      },
    ],
  };
}

function unfinishedIn({ started, conversationsMs, failures }: Samples): number {
  return started.length - conversationsMs.length - failures.length;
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
  const unfinished = sum(outputs.map(unfinishedIn));
  const expected = sum(outputs.map(({ recordedAnswers }) => recordedAnswers));
  const served = sum(ledgers.map(({ answers }) => answers));
  const isReplay = ledgers[0]?.profile !== "live";
  // A failed or unfinished conversation may have got the answer of its last turn.
  const surplus = served - expected - failures.length - unfinished;
  const isShort = isReplay && served < expected;
  const covered = shareCovered(outputs);
  const cutShort = outputs.filter((one) => unfinishedIn(one) > 0).map(({ path }) => basename(path));
  const problems = [
    failures.length > 0 &&
      `${counted(failures.length, "conversation")} failed. The first: ${failures[0]}.`,
    unfinished > 0 &&
      `${counted(unfinished, "conversation")} began and did not end in ${listed(cutShort)}. The file is cut off, k6 was stopped, or k6 needs a longer --duration.`,
    covered < 1 &&
      `the execution segments hold ${percent(covered)} of the test. A file of k6 is missing.`,
    isShort &&
      `k6 saw ${counted(expected, "turn")} succeed, and the gateways served the recorded answer of ${figure(served)}. A gateway's ledger is missing, a gateway lacks the --recording that was exported, or the agent hid an error behind a good status.`,
    surplus > 0 &&
      `the gateways served ${counted(surplus, "answer")} more than k6 asked for. A file of k6 is missing, the agent repeats calls, or a gateway was not started afresh.`,
  ].filter((problem) => typeof problem === "string");

  const all = ledgerMetrics(ledgers, runs);
  // Calls and tokens are means over k6's conversations, so the ledgers must be of just those.
  const counts: Metrics = isShort || surplus > 0 ? { failedCalls: all.failedCalls } : all;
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
