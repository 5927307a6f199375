import { basename, dirname, isAbsolute } from "node:path";
import { type Command, Option } from "commander";
import { BUNDLED_MOTIONS, readMotions } from "../../shared/debate/motions.ts";
import { InputError } from "../../shared/input-error.ts";
import { loadCorpus } from "../../shared/tools/corpus.ts";
import { loadSuite, RUNNABLE_SUITES, type SuiteName } from "../catalogue.ts";
import { Failure } from "../core/failure.ts";
import { SCRATCH } from "../core/own-files.ts";
import { pricesFrom, readSettings } from "../core/settings.ts";
import { Store } from "../core/store.ts";
import { exitOnSignals } from "../core/system.ts";
import { notify } from "../core/terminal.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import { kindOf, LOOP_NAMES, type LoopName, loopNamed, namesFile } from "../registry.ts";
import { contestantOf } from "../runner/contestants/contestant.ts";
import { PEER_NAMES } from "../runner/contestants/peers.ts";
import { loopsOf } from "../runner/load/plan.ts";
import type { ModelSource } from "../runner/model-source.ts";
import { liveSource, recordedSource, simulatedSource } from "../runner/model-source.ts";
import type { SuiteOptions } from "../runner/options.ts";
import { MAX_CONCURRENCY } from "../runner/options.ts";
import { apiFrom, LIVE_OUTPUT_LIMIT, type ModelFlags, openProvider } from "../runner/provider.ts";
import { checkOptions, lacksApi, resultsOf } from "../suites/run.ts";
import type { Suite } from "../suites/suite.ts";
import { holdsDebates, readRecording } from "../traffic/recording.ts";
import { startRecording } from "../traffic/writer.ts";
import { addCapFlags, addModelFlags, PROVIDER_FLAGS } from "./model-flags.ts";
import { prepareStore, printSummary, storeResults } from "./storing.ts";
import {
  anyLoop,
  listOf,
  numberFrom,
  oneOf,
  positiveNumber,
  QUOTE_FLAG,
  someText,
  userPath,
  wholeNumber,
} from "./values.ts";

interface RunFlags extends ModelFlags {
  readonly suite?: (SuiteName | "all")[];
  readonly loops?: LoopName[];
  readonly baseline?: string;
  readonly workload?: string;
  readonly rate?: number;
  readonly thinkTime?: number;
  readonly concurrency?: number[];
  readonly rounds?: number;
  readonly motions?: string;
  readonly corpus?: string;
  readonly exchanges?: string;
  readonly credit?: string;
  readonly quick?: boolean;
  readonly plain?: boolean;
  readonly warmUp: boolean;
  readonly cpuProfile?: boolean;
  readonly maxCost?: number;
  readonly maxTokens?: number;
  readonly record?: string;
  readonly recording?: string;
  readonly sample?: number;
  readonly out?: string;
  readonly publish?: boolean;
  readonly quote?: boolean;
}

const MAX_ROUNDS = 50;
/** A longer silence would be taken for a hang. */
const MAX_THINK_SEC = 50;

export function defineRun(command: Command): void {
  const suites = listOf(oneOf("suite", [...RUNNABLE_SUITES, "all"]));
  command
    .option("--suite <names>", `${RUNNABLE_SUITES.join(", ")} or all (default: debate)`, suites)
    .option(
      "--loops <names>",
      `${[...LOOP_NAMES, ...PEER_NAMES].join(", ")}, your own .ts or .js file, or an agent's .json file`,
      listOf(anyLoop),
    )
    .option("--baseline <name>", "the contestant that ratios are relative to", someText)
    .option(
      "--workload <file>",
      "your own task, or coding, which the workload suite measures",
      someText,
    )
    .option(
      "--concurrency <list>",
      "runs in flight, such as 1,10,100",
      listOf(wholeNumber(1, MAX_CONCURRENCY)),
    )
    .option("--rate <n>", "workload and load: runs that start in a second", positiveNumber(1e4))
    .option(
      "--think-time <seconds>",
      "workload and load: a user's time between two turns",
      numberFrom(0, MAX_THINK_SEC),
    )
    .option(
      "--rounds <n>",
      "how often each loop is measured, in a fresh process (default: 5, fewer with --quick)",
      wholeNumber(1, MAX_ROUNDS),
    )
    .option("--motions <file>", "one motion a line", userPath)
    .option("--corpus <dir>", "the .md and .txt files to search", userPath)
    .option("--exchanges <path>", "counts: a file or folder of calls to real providers", userPath)
    .option("--credit <text>", "counts: whose data that is, which the report then says", someText)
    .option("--plain", "load: after the headline, also measure replies that are not streamed")
    .option("--quick", "a small run")
    .option(
      "--no-warm-up",
      "debate, workload, patterns and load: time processes that have just started",
    )
    .option("--cpu-profile", "overhead: save CPU profiles, and sum their time by package");
  addCapFlags(addModelFlags(command))
    .option("--record <file>", "keep a live run's replies and their timing", userPath)
    .addOption(
      new Option("--recording <file>", "play its conversations or runs to every loop")
        .argParser(userPath)
        .conflicts([...PROVIDER_FLAGS, "model", "motions"]),
    )
    .option(
      "--sample <n>",
      "play only this many conversations of the recording",
      wholeNumber(1, 1e9),
    )
    .option(
      "--out <dir>",
      `where to write (default with any flag but --suite: ${SCRATCH})`,
      userPath,
    )
    .option(...QUOTE_FLAG)
    .addOption(new Option("--publish", "write results/ and REPORT.md").conflicts("out"))
    .action(run);
}

async function run(flags: RunFlags, command: Command): Promise<void> {
  const options = await suiteOptions(flags);
  const suites = await chosenSuites(flags.suite ?? [usualSuite(options)], options);
  const names = suites.map(({ name }) => name);
  for (const suite of suites) checkOptions(suite, options);
  if (options.source.live && names.length > 1) {
    throw new InputError("a live run's cap holds for one suite. Name one --suite at a time.");
  }
  const given = command.options.filter(
    (o) => command.getOptionValueSource(o.attributeName()) === "cli",
  );
  const api = options.api === "responses" ? options.api : undefined;
  const variables = api ? [`LLM_API=${api}`] : [];
  const isExperiment =
    (variables.length > 0 || given.some(({ long }) => long !== "--suite")) && !flags.publish;
  const store = isExperiment ? new Store(flags.out ?? SCRATCH) : Store.published();
  prepareStore(store, names);
  const { source, stream, motions = BUNDLED_MOTIONS } = options;
  if (flags.record)
    startRecording(flags.record, { model: source.model, stream, motions: [...motions], api });

  exitOnSignals();
  const profilesDir = flags.cpuProfile ? dirname(store.pathOf("overhead")) : undefined;
  const problems: string[] = [];
  for (const suite of suites) {
    const typed = [...variables, commandLine(command, given)].join(" ");
    const results = await resultsOf(suite, { ...options, profilesDir }, typed);
    await storeResults(
      store,
      flags.publish ? { ...results, owner: "study" } : results,
      flags.quote,
    );
    await printSummary(results);
    if (results.problem) problems.push(results.problem);
  }
  if (problems.length > 0) throw new Failure(problems.join("\n"));
}

function usualSuite({ workload, source, exchanges, loops }: SuiteOptions): SuiteName {
  if (exchanges) return "counts";
  const ownTraffic = source.conversations ?? (source.runs && !holdsDebates(source.runs));
  return workload || ownTraffic || loops?.some((loop) => kindOf(loop) === "agent")
    ? "workload"
    : "debate";
}

async function chosenSuites(asked: readonly string[], options: SuiteOptions): Promise<Suite[]> {
  const named = RUNNABLE_SUITES.filter((name) => asked.includes(name) || asked.includes("all"));
  const suites = (await Promise.all(named.map(loadSuite))).filter((suite) => {
    const { name, leftOut, takesAgents } = suite;
    if (asked.includes(name)) return true;
    const lacksAgents = !takesAgents && options.loops?.some((loop) => kindOf(loop) === "agent");
    const why =
      (lacksAgents && "it cannot measure an agent") ||
      (lacksApi(suite, options) && "it does not run on the Responses API") ||
      leftOut?.(options);
    if (why) notify(`The ${name} suite is left out, since ${why}.`);
    return !why;
  });
  const names = suites.map(({ name }) => name);
  if (options.workload && !names.includes("workload") && !names.includes("load")) {
    throw new InputError(
      "only the workload and load suites run --workload. Leave out --suite, or name one of them.",
    );
  }
  if ((options.rate ?? options.thinkMs) && suites.some(({ takesAgents }) => !takesAgents)) {
    throw new InputError(
      "only the workload and load suites take --rate and --think-time. Name no other --suite with them.",
    );
  }
  if (options.plain && !names.includes("load")) {
    throw new InputError(
      "only the load suite takes --plain. Replies of the others are plain without --stream.",
    );
  }
  if ((options.exchanges ?? options.credit) && !names.includes("counts")) {
    throw new InputError(
      "only the counts suite takes --exchanges and --credit. Name it with --suite, or leave them out.",
    );
  }
  return suites;
}

async function suiteOptions(flags: RunFlags): Promise<SuiteOptions> {
  const { loops, workload, concurrency, profile, cache, rounds, corpus, seed, sample } = flags;
  const { quick = false, stream = false, plain, warmUp, exchanges, credit } = flags;
  if (corpus) loadCorpus(corpus); // Refused here, and not by the first worker.
  const source = await modelSource(flags);
  const thinkMs = Math.round((flags.thinkTime ?? 0) * 1000) || undefined;
  const size = { concurrency, rate: flags.rate, thinkMs, rounds, quick, sample, warmUp, plain };
  const options = {
    source,
    ...apiFrom(readSettings(), flags),
    loops,
    baseline: baselineOf(flags, source),
    workload,
    profile,
    cache,
    corpus,
    seed,
    exchanges,
    credit,
    ...size,
  };
  const recording = source.conversations ?? source.runs;
  if (recording?.holds === "conversations") {
    return { ...options, stream: stream || recording.stream };
  }
  if (sample ?? thinkMs) {
    const flag = sample ? "--sample" : "--think-time";
    throw new InputError(`${flag} is for conversations. Name some with --recording.`);
  }
  if (!recording) {
    return { ...options, stream, motions: flags.motions ? readMotions(flags.motions) : undefined };
  }
  if (cache) {
    throw new InputError(
      "a recording from run --record plays with its own counts. Leave out --cache.",
    );
  }
  if (stream && !recording.stream) {
    throw new InputError("this recording is not streamed. Leave out --stream, or record with it.");
  }
  if (options.api && !recording.api) {
    throw new InputError(
      "this recording was made on chat completions, and plays only there. Unset LLM_API, or record with it.",
    );
  }
  return { ...options, stream: recording.stream, motions: recording.motions, api: recording.api };
}

/** An agent is named by its file, or by the name in that. */
function baselineOf({ baseline, loops }: RunFlags, source: ModelSource): LoopName | undefined {
  if (baseline === undefined) return undefined;
  const named = loopsOf({ loops, source });
  const wanted = namesFile(baseline) ? loopNamed(baseline) : baseline;
  const found = named.find((loop) => loop === wanted || contestantOf(loop).rowName === baseline);
  if (found) return found;
  throw new InputError(
    `--baseline ${baseline} is none of the contestants. Choose from: ${named.map((loop) => contestantOf(loop).rowName).join(", ")}.`,
  );
}

async function modelSource(flags: RunFlags): Promise<ModelSource> {
  const { maxCost, maxTokens, record } = flags;
  const settings = flags.live || flags.local || flags.baseUrl !== undefined ? readSettings() : {};
  const endpoint = await openProvider(flags, settings, LIVE_OUTPUT_LIMIT);
  if (endpoint) {
    if (maxCost === undefined && maxTokens === undefined && !flags.local) {
      throw new InputError("a live run needs a cap. Add --max-tokens N or --max-cost AMOUNT.");
    }
    const cap = { maxCost, maxTokens, prices: pricesFrom(settings, maxCost) };
    return liveSource({ endpoint, cap, record, isLocal: flags.local });
  }
  if (maxCost ?? maxTokens ?? record) {
    throw new InputError(
      "--max-cost, --max-tokens and --record are for a live run. Add --live, --local or --base-url.",
    );
  }
  if (!flags.recording) return simulatedSource(flags.model ?? SIMULATED_MODEL);
  return recordedSource(readRecording(flags.recording));
}

/** The flags that shaped the run. Results get shared, so a file is named without its folder. */
function commandLine(command: Command, given: readonly Option[]): string {
  const words = given.flatMap((option) => {
    const value = String(command.getOptionValue(option.attributeName()));
    if (/^--(out|publish|quote)$/.test(option.long ?? "")) return [];
    if (option.isBoolean() || option.negate) return [option.long];
    const isFile =
      option.parseArg === userPath ||
      (option.long === "--model" && /^[./~]|\.gguf$/i.test(value)) ||
      (/^--(workload|baseline)$/.test(option.long ?? "") && isAbsolute(value));
    return [option.long, isFile ? basename(value) : value];
  });
  return ["loop-bench run", ...words].join(" ");
}
