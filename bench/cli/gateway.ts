import { type Command, Option } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { writeOwn } from "../core/own-files.ts";
import { RESULTS_FORMAT, type Results } from "../core/results.ts";
import { ownPricesIn, pricesFrom, readSettings } from "../core/settings.ts";
import { Store } from "../core/store.ts";
import { keepSecret, notify } from "../core/terminal.ts";
import { type Exposure, TOKEN_SETTING } from "../gateway/access.ts";
import type { LiveProvider } from "../gateway/backends/live.ts";
import { Recorder } from "../gateway/backends/recorder.ts";
import { Replay } from "../gateway/backends/replay.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { DEFAULT_CACHE } from "../gateway/cache/models.ts";
import { replayedOutside } from "../gateway/outside/replay.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import { type StandaloneSettings, startStandalone } from "../gateway/standalone.ts";
import { describeSetting } from "../runner/provenance.ts";
import { ANY_MODEL, openProviders, type ProviderFlags } from "../runner/provider.ts";
import { ledgerWithoutQuotes, rowOf } from "../suites/gateway/row.ts";
import { type ConversationRecording, readRecording } from "../traffic/recording.ts";
import { startRecording } from "../traffic/writer.ts";
import { totalsText } from "./import.ts";
import { ANTHROPIC_FLAG, addCapFlags, addSourceFlags, PROVIDER_FLAGS } from "./model-flags.ts";
import { prepareStore, printSummary, storeResults } from "./storing.ts";
import { QUOTE_FLAG, someText, userPath, wholeNumber } from "./values.ts";

interface GatewayFlags extends ProviderFlags {
  readonly port: number;
  readonly host?: string;
  readonly askUsage: boolean;
  readonly maxCost?: number;
  readonly maxTokens?: number;
  readonly name: string;
  readonly runs: number;
  readonly out?: string;
  readonly quote?: boolean;
  readonly record?: string;
  readonly recording?: string;
}

/** What answers, and how its calls are judged and priced. */
interface Source extends StandaloneSettings {
  /** The model's name in the results. */
  readonly named: string;
  readonly params: { readonly profile: string };
  readonly provider?: LiveProvider;
  readonly recorder?: Recorder;
}

export function defineGateway(command: Command): void {
  command
    .option("--port <n>", "0 takes any free one", wholeNumber(0, 65_535), 0)
    .option(
      "--host <address>",
      `listen here, and not on loopback; it needs ${TOKEN_SETTING}`,
      someText,
    );
  addCapFlags(addSourceFlags(command).addOption(ANTHROPIC_FLAG))
    .option("--no-ask-usage", "never add stream_options to a forwarded stream")
    .option("--record <file>", "keep the conversations with a provider as a recording", userPath)
    .addOption(
      new Option("--recording <file>", "answer from a recording, and not the simulator's script")
        .argParser(userPath)
        .conflicts([...PROVIDER_FLAGS, "anthropicBaseUrl"]),
    )
    .option("--out <dir>", "on exit, write the results and a report here", userPath)
    .option(...QUOTE_FLAG)
    .option("--name <name>", "the agent's name in the results", someText, "agent")
    .option("--runs <n>", "the agent's tasks, to give means per task", wholeNumber(1, 1e9), 1)
    .action(serve);
}

async function serve(flags: GatewayFlags): Promise<void> {
  const { port, name, runs, seed } = flags;
  const exposure = exposureFrom(flags);
  const { provider, recorder, params, named, ...source } = await sourceFor(flags);
  const store = flags.out === undefined ? undefined : new Store(flags.out);
  if (store) prepareStore(store, ["gateway"]);
  const setting = describeSetting();

  const gateway = await startStandalone({
    ...source,
    port,
    exposure,
    profile: params.profile,
  }).catch((error: unknown) => {
    throw new InputError(
      `${exposure ? `${exposure.host} ` : ""}port ${port} cannot be used (${errorText(error)}). Choose another, or --port 0 for any.`,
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
    notify(`Recorded ${totalsText(recorder.writer.totals)} in ${flags.record}.`);
    const skipped = recorder.skipped.lines();
    if (skipped.length > 0) notify(["Left out of the recording:", ...skipped].join("\n"));
  }
  const statement = gateway.statement();
  const cap = provider?.spending.spent.stopped;
  const cache = statement.caches.join(" and ") || (source.cache ?? DEFAULT_CACHE);
  const results: Results = {
    format: RESULTS_FORMAT,
    suite: "gateway",
    provenance: {
      ...setting,
      seed,
      command: "loop-bench gateway",
      source: provider ? "live" : flags.recording ? "recorded" : "simulated",
      model: (provider && statement.models.join(", ")) || named,
      durationSec: Math.round((performance.now() - startedAt) / 1000),
    },
    owner: "user",
    inputs: { loops: [], texts: ["traffic"] },
    parity: [],
    problem:
      cap &&
      `the cap ${cap} was reached, and any call that did not fit was refused. Raise it to finish.`,
    rows: [rowOf(statement, { name, runs, params: { ...params, cache } })],
  };
  await printSummary(results);
  if (store) {
    // Results of no calls would pass any budget of calls.
    if (statement.calls === statement.otherCalls && statement.failedCalls === 0) {
      throw new Failure(
        "no call came for a model, so nothing was stored. Check the agent's base URL.",
      );
    }
    await storeResults(store, results, flags.quote);
    const ledger = flags.quote ? statement : ledgerWithoutQuotes(statement);
    writeOwn(store.ledgerPath, JSON.stringify(ledger, null, 2));
  }
  const problems = [results.problem, diskProblem].filter(Boolean);
  if (problems.length > 0) throw new Failure(problems.join("\n"));
}

function exposureFrom({
  host,
  baseUrl,
  anthropicBaseUrl,
  live,
  local,
}: GatewayFlags): Exposure | undefined {
  if (host === undefined) return undefined;
  if (live || local || (baseUrl ?? anthropicBaseUrl) !== undefined) {
    throw new InputError(
      "a gateway that forwards to a provider stays on loopback, since it may hold a key. Leave out --host, or serve a --recording.",
    );
  }
  const token = readSettings()[TOKEN_SETTING] ?? "";
  if (!/^[!-~]{16,}$/.test(token)) {
    throw new InputError(
      `--host needs a token, which the agent sends as its API key. Set ${TOKEN_SETTING} to 16 or more characters with no space, such as the output of: openssl rand -hex 16`,
    );
  }
  keepSecret(token);
  return { host, token };
}

async function sourceFor(flags: GatewayFlags): Promise<Source> {
  const { maxCost, maxTokens, record, seed, profile = "instant", cache } = flags;
  const settings = readSettings();
  // An agent's tool can show the model these, and the gateway quotes prompts.
  for (const [name, value = ""] of Object.entries(settings)) {
    if (/_(API_KEY|AUTH_TOKEN)$/.test(name)) keepSecret(value);
  }
  const { endpoint, anthropic } = await openProviders(flags, settings);
  if (!endpoint && !anthropic && (maxCost ?? maxTokens ?? record)) {
    throw new InputError(
      "--max-cost, --max-tokens and --record are for a provider. Add --live, --local or --base-url.",
    );
  }
  const prices = ownPricesIn(settings);
  if (endpoint || anthropic) {
    const cap = { maxCost, maxTokens, prices: pricesFrom(settings, maxCost) };
    const { LiveProvider } = await import("../gateway/backends/live.ts");
    const provider = new LiveProvider({
      endpoint,
      anthropic,
      cap,
      passesKeys: true,
      asksUsage: flags.askUsage,
    });
    const named = endpoint?.model ?? flags.model ?? ANY_MODEL;
    if (record) startRecording(record, { model: named });
    const recorder = record ? new Recorder(record) : undefined;
    return {
      provider,
      recorder,
      backend: provider.backend(recorder?.addToConversation),
      passOn: recorder?.around(provider.passOn) ?? provider.passOn,
      model: flags.local ? named : flags.model,
      named,
      cache: endpoint?.breakpoints ? "explicit" : undefined,
      prices,
      params: { profile: "live" },
    };
  }
  const recording = flags.recording === undefined ? undefined : conversationsIn(flags.recording);
  const paced = recording?.paced && !flags.profile;
  const model = flags.model ?? recording?.model ?? SIMULATED_MODEL;
  const replay = recording && new Replay(recording);
  return {
    backend: simulator({ profile, seed, cache, paced, replay }),
    outside:
      replay && replayedOutside(replay, undefined, flags.profile === "instant" ? Infinity : 1),
    model,
    named: model,
    cache,
    prices,
    params: { profile: paced ? "recorded" : profile },
  };
}

export function conversationsIn(path: string): ConversationRecording {
  const recording = readRecording(path);
  if (recording.holds === "conversations") return recording;
  throw new InputError(
    `the recording ${path} is from run --record, and holds replies without their requests. Play it with run --recording, or make one with loop-bench record.`,
  );
}

/** The listeners stay, since a launcher may pass on a signal that reached this process too. */
function signalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
