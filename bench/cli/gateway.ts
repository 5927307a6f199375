import { type Command, Option } from "commander";
import type { Prices } from "../../shared/agent/prices.ts";
import { InputError } from "../../shared/input-error.ts";
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { RESULTS_FORMAT, type Results } from "../core/results.ts";
import { pricesFrom, readSettings } from "../core/settings.ts";
import { Store } from "../core/store.ts";
import { notify } from "../core/terminal.ts";
import { LiveProvider } from "../gateway/backends/live.ts";
import { Recorder } from "../gateway/backends/recorder.ts";
import { Replay } from "../gateway/backends/replay.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { CACHE_MODELS, type CacheName, DEFAULT_CACHE } from "../gateway/cache/models.ts";
import type { Backend } from "../gateway/call.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import { startStandalone } from "../gateway/standalone.ts";
import { rebuildReport, suiteSummary } from "../report/report.ts";
import { describeSetting } from "../runner/provenance.ts";
import { rowOf } from "../suites/gateway.ts";
import { SUITE_NAMES } from "../suites/index.ts";
import { type ConversationRecording, readRecording } from "../traffic/recording.ts";
import { startRecording } from "../traffic/writer.ts";
import { totalsText } from "./import.ts";
import { addModelFlags, type ModelFlags, providerFrom } from "./provider.ts";
import { positiveNumber, someText, userPath, wholeNumber } from "./values.ts";

interface GatewayFlags extends ModelFlags {
  readonly port: number;
  readonly maxCost?: number;
  readonly maxTokens?: number;
  readonly name: string;
  readonly runs: number;
  readonly out?: string;
  readonly record?: string;
  readonly recording?: string;
}

/** What answers, and how its calls are judged and priced. */
interface Upstream {
  readonly backend: Backend;
  readonly model: string;
  readonly cache: CacheName;
  readonly simulated: boolean;
  readonly prices: Prices | undefined;
  readonly params: { readonly profile: string; readonly prices: "given" | "example" | "unknown" };
  readonly provider?: LiveProvider;
  readonly recorder?: Recorder;
}

export function addGateway(program: Command): void {
  const command = program
    .command("gateway")
    .description("stand between any agent and its model, count its tokens and explain its misses")
    .option("--port <n>", "on loopback; 0 takes any free one", wholeNumber(0, 65_535), 0);
  addModelFlags(command)
    .option(
      "--max-cost <amount>",
      "a provider's cap, at the LLM_PRICE_ settings",
      positiveNumber(1e6),
    )
    .option(
      "--max-tokens <n>",
      "a provider's cap, in input and output tokens",
      wholeNumber(1, 1e12),
    )
    .option("--record <file>", "keep the conversations with a provider as a recording", userPath)
    .addOption(
      new Option("--recording <file>", "answer from a recording, and not the simulator's script")
        .argParser(userPath)
        .conflicts(["baseUrl", "live"]),
    )
    .option("--out <dir>", "on exit, write the results and a report here", userPath)
    .option("--name <name>", "the agent's name in the results", someText, "agent")
    .option("--runs <n>", "the agent's tasks, to give means per task", wholeNumber(1, 1e9), 1)
    .action(serve);
  command.options.find(({ long }) => long === "--stream")?.hideHelp();
}

async function serve(flags: GatewayFlags): Promise<void> {
  const { port, name, runs, seed } = flags;
  if (flags.stream) {
    throw new InputError("each request says whether it is streamed. Leave out --stream.");
  }
  const { provider, recorder, params, ...upstream } = await upstreamFor(flags);
  const store = flags.out === undefined ? undefined : new Store(flags.out);
  store?.prepare();
  store?.read(SUITE_NAMES); // What is stored must be readable, or the report would fail at the end.
  const setting = describeSetting();

  const gateway = await startStandalone({ ...upstream, port }).catch((error: unknown) => {
    throw new InputError(
      `port ${port} cannot be used (${errorText(error)}). Choose another, or --port 0 for any.`,
    );
  });
  const stopped = signalled();
  const startedAt = performance.now();
  console.log(gateway.baseUrl);
  notify(`The ledger is at ${new URL("/ledger", gateway.baseUrl)}. Ctrl-C ends with a summary.`);
  await stopped;
  await gateway.close();

  const diskProblem = recorder?.problem();
  if (recorder) {
    notify(`Recorded ${totalsText(recorder.totals)} in ${flags.record}.`);
    const skipped = recorder.skipped.lines();
    if (skipped.length > 0) notify(["Left out of the recording:", ...skipped].join("\n"));
  }
  const statement = gateway.statement();
  const cap = provider?.spending.spent.stopped;
  const results: Results = {
    format: RESULTS_FORMAT,
    suite: "gateway",
    provenance: {
      ...setting,
      seed,
      command: "loop-bench gateway",
      source: provider ? "live" : flags.recording ? "recorded" : "simulated",
      model: upstream.model,
      durationSec: Math.round((performance.now() - startedAt) / 1000),
    },
    parity: [],
    problem: cap && `calls were refused, since the next could have gone over ${cap}.`,
    rows: [rowOf(statement, { name, runs, params: { ...params, cache: upstream.cache } })],
  };
  console.log(suiteSummary(results));
  if (store) {
    // Results of no calls would pass any budget of calls.
    if (statement.calls === 0) throw new Failure("no call came, so nothing was stored.");
    store.write(results);
    await rebuildReport(store);
    notify(`Wrote ${store.pathOf("gateway")} and ${store.reportPath}.`);
  }
  const problems = [results.problem, diskProblem].filter(Boolean);
  if (problems.length > 0) throw new Failure(problems.join("\n"));
}

async function upstreamFor(flags: GatewayFlags): Promise<Upstream> {
  const { maxCost, maxTokens, record, seed, profile = "instant", cache = DEFAULT_CACHE } = flags;
  const settings = readSettings();
  const endpoint = providerFrom(flags, settings);
  if (!endpoint && (maxCost ?? maxTokens ?? record)) {
    throw new InputError(
      "--max-cost, --max-tokens and --record are for a provider. Add --live or --base-url.",
    );
  }
  const prices = pricesFrom(settings, maxCost);
  if (endpoint) {
    const cap = { maxCost, maxTokens, prices };
    const provider = new LiveProvider({ endpoint, cap, passAuthorization: true });
    if (record) startRecording(record, { model: endpoint.model });
    const recorder = record ? new Recorder(record) : undefined;
    return {
      provider,
      recorder,
      simulated: false,
      backend: provider.backend(recorder?.addToConversation),
      model: endpoint.model,
      cache: endpoint.breakpoints ? "explicit" : DEFAULT_CACHE,
      prices,
      params: { profile: "live", prices: prices ? "given" : "unknown" },
    };
  }
  const recording = flags.recording === undefined ? undefined : conversationsIn(flags.recording);
  const paced = recording?.paced && !flags.profile;
  return {
    backend: simulator({ profile, seed, cache, paced, replay: recording && new Replay(recording) }),
    model: flags.model ?? recording?.model ?? SIMULATED_MODEL,
    cache,
    simulated: true,
    prices: prices ?? CACHE_MODELS[cache].prices,
    params: { profile: paced ? "recorded" : profile, prices: prices ? "given" : "example" },
  };
}

function conversationsIn(path: string): ConversationRecording {
  const recording = readRecording(path);
  if (recording.holds === "conversations") return recording;
  throw new InputError(
    `the recording ${path} is from run --record, and holds replies without their requests. Play it with run --recording, or record with gateway --record.`,
  );
}

/** The listeners stay, since a launcher may pass on a signal that reached this process too. */
function signalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
