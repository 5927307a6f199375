import { copyFileSync, existsSync, realpathSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { InputError } from "../../shared/input-error.ts";
import { textLines } from "../../shared/text/files.ts";
import { parseJson } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { counted, figure, listed } from "../core/numbers.ts";
import { makeFolder, SCRATCH } from "../core/own-files.ts";
import { whereTyped } from "../core/paths.ts";
import { pricesFrom, readSettings } from "../core/settings.ts";
import { exitOnSignals, temporaryFolder } from "../core/system.ts";
import { notify, terminalText } from "../core/terminal.ts";
import type { ForwardingSettings } from "../gateway/backends/live.ts";
import { pairReader } from "../gateway/logged.ts";
import { type AgentFile, readAgentFile } from "../runner/contestants/agent-file.ts";
import { settingsOf } from "../runner/contestants/agent-setup.ts";
import type { Taken } from "../runner/host/take.ts";
import {
  LIVE_OUTPUT_LIMIT,
  openProviders,
  type ProviderFlags,
  withOwnProviders,
} from "../runner/provider.ts";
import { recordAgent } from "../runner/record.ts";
import type { Conversation } from "../traffic/conversation.ts";
import { MAX_RECORDING_BYTES } from "../traffic/format.ts";
import { importFiles } from "../traffic/import/index.ts";
import { PROVIDER_HOST } from "../traffic/outside/request.ts";
import { startRecording } from "../traffic/writer.ts";
import { conversationsIn } from "./gateway.ts";
import { totalsText } from "./import.ts";
import { ANTHROPIC_FLAG, addCapFlags, addProviderFlags } from "./model-flags.ts";
import { someText, userPath, wholeNumber } from "./values.ts";

interface RecordFlags extends Omit<ProviderFlags, "seed"> {
  readonly from: string;
  readonly out: string;
  readonly limit?: number;
  readonly maxTokens?: number;
}

const SIMULATED_CREDIT = "The replies are those of loop-bench's simulator, and no model's";

export function defineRecord(command: Command): void {
  command
    .argument("<agent>", "the agent's .json file", someText)
    .requiredOption("--from <file>", "the users' messages: prompts, logs or a recording", userPath)
    .requiredOption("--out <recording>", "a new file, or that of --from to refresh it", userPath)
    .option("--limit <n>", "take only the first conversations", wholeNumber(1, 1e9));
  addCapFlags(
    addProviderFlags(
      command,
      "call the agent's own providers, or those in the LLM_ settings",
    ).addOption(ANTHROPIC_FLAG),
  ).action(record);
}

async function record(path: string, flags: RecordFlags): Promise<void> {
  const { from, out, limit } = flags;
  const file = readAgentFile(path);
  const conversations = conversationsFrom(flags).slice(0, limit);
  const refreshes = existsSync(out) && realpathSync(out) === realpathSync(from);
  if (refreshes && limit)
    throw new InputError("--limit would lose conversations of the recording. Name another --out.");
  const forwarding = await forwardingFor(file, flags);
  const target = refreshes ? `${out}.new` : out;
  if (refreshes && existsSync(target)) {
    keep(target);
    rmSync(target);
  }
  const command = `loop-bench record ${basename(path)} --from ${basename(from)} --out ${basename(out)}`;
  startRecording(target, { command, credit: forwarding ? undefined : SIMULATED_CREDIT });
  const addresses = [forwarding?.endpoint, forwarding?.anthropic].flatMap((one) =>
    one ? new URL(one.baseUrl).origin : [],
  );
  notify(
    forwarding
      ? `Model calls go to ${listed(addresses)}. The tools of ${path} really run, and their requests really go out.`
      : `The simulator answers, since no provider is named. The tools of ${path} really run, with invented arguments.`,
  );

  exitOnSignals(`The conversations that were finished are in ${target}.`);
  const { taken, problems } = await recordAgent(file, conversations, { out: target, forwarding });
  const cap = taken?.spent?.stopped;
  const causes = cap
    ? [
        `the cap ${cap} was reached. To record them all, raise it${refreshes ? "" : " and name a new --out"}.`,
      ]
    : problems.slice(0, 1);
  if (!taken?.calls) {
    rmSync(target);
    throw new Failure(
      `nothing was recorded: ${causes[0] ?? "the agent never called the gateway. Make its client take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL."}`,
    );
  }
  console.log(terminalText(summaryOf(taken).join("\n")));
  for (const doubt of doubtsOf(taken)) notify(doubt);
  if (taken.diskProblem) throw new Failure(taken.diskProblem);
  if (causes.length > 0) {
    throw new Failure(
      `${target} holds ${figure(taken.conversations)} of the ${counted(conversations.length, "conversation")}: ${causes[0]}`,
    );
  }
  if (refreshes) {
    keep(out);
    renameSync(target, out);
  }
  notify(
    `Wrote ${out}. Play it with: loop-bench run --quick --loops ${quote(/^[./]/.test(path) ? path : `./${path}`)} --recording ${quote(out)}`,
  );
}

function conversationsFrom({ from, limit }: RecordFlags): readonly Conversation[] {
  const [first = ""] = textLines(from, "file of conversations", MAX_RECORDING_BYTES);
  if (Object(parseJson(first)).kind === "recording") return conversationsIn(from).conversations;
  const out = join(temporaryFolder(), "from.jsonl");
  const { skipped } = importFiles([from], { out, limit, takesUnanswered: true }, pairReader());
  if (skipped.counts.length > 0) notify([`Skipped in ${from}:`, ...skipped.lines()].join("\n"));
  return conversationsIn(out).conversations;
}

async function forwardingFor(
  file: AgentFile,
  given: RecordFlags,
): Promise<ForwardingSettings | undefined> {
  const flags = { ...given, seed: 0 };
  const { maxCost, maxTokens, live, local, baseUrl, anthropicBaseUrl } = flags;
  const isCapped = (maxCost ?? maxTokens) !== undefined;
  if (!live && !local && (baseUrl ?? anthropicBaseUrl) === undefined) {
    if (isCapped)
      throw new InputError(
        "--max-cost and --max-tokens are for a provider. Add --live, --local or --base-url.",
      );
    return undefined;
  }
  if (!isCapped && !local)
    throw new InputError("a provider needs a cap. Add --max-tokens N or --max-cost AMOUNT.");
  const settings = withOwnProviders(readSettings(), settingsOf(file), flags);
  const prices = pricesFrom(settings, maxCost);
  // The agent writes its own requests, so of the settings for them only the output limit holds.
  const { LLM_API: _api, LLM_EXTRA_BODY: _body, ...rest } = settings;
  const { endpoint, anthropic } = await openProviders(flags, rest, LIVE_OUTPUT_LIMIT);
  const tokens = Number(settings.LLM_MAX_OUTPUT_TOKENS ?? LIVE_OUTPUT_LIMIT);
  const outputLimit = { tokens, chatFields: endpoint?.body ?? { max_tokens: tokens } };
  return { endpoint, anthropic, cap: { maxCost, maxTokens, prices }, outputLimit };
}

function summaryOf(taken: Taken): string[] {
  const { inputTokens, hosts, skipped } = taken;
  const outside = Object.entries(hosts).map(
    ([host, { requests }]) => `${figure(requests)} to ${hostText(host)}`,
  );
  return [
    `Recorded ${totalsText(taken)}.`,
    ...(inputTokens === null ? [] : [`The provider counted ${figure(inputTokens)} input tokens.`]),
    ...(outside.length > 0 ? [`Outside requests: ${listed(outside)}.`] : []),
    ...(skipped.length > 0 ? ["Left out:", ...skipped] : []),
  ];
}

/** What may show that the recording is not what the agent does in production. */
function doubtsOf({ hosts, cutOffCalls, turnsWithoutCall, laterTurns }: Taken): string[] {
  const failing = Object.entries(hosts).flatMap(([host, { errors }]) =>
    errors > 0 ? hostText(host) : [],
  );
  return [
    failing.length > 0 &&
      `Requests to ${listed(failing)} got an error, which a replay will repeat. Check the agent's keys for that.`,
    cutOffCalls > 0 &&
      `${counted(cutOffCalls, "call")} ran into the output limit. Where the agent sets none, LLM_MAX_OUTPUT_TOKENS does.`,
    turnsWithoutCall > 0 &&
      `In ${counted(turnsWithoutCall, "turn")}, the agent answered without a model call.`,
    laterTurns.all > 0 &&
      laterTurns.all === laterTurns.withoutHistory &&
      `No later turn sent the model its conversation's first message, so each may have begun a new thread. If the service issues a thread's id, "capture" it in the agent file.`,
  ].filter((doubt) => typeof doubt === "string");
}

function hostText(host: string): string {
  return host === PROVIDER_HOST ? "the model's provider" : host;
}

/** The earlier recording may have cost money, and may be in no commit. */
function keep(path: string): void {
  const folder = whereTyped(SCRATCH);
  const kept = join(
    folder,
    `${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}-${basename(path)}`,
  );
  makeFolder(folder, "folder for the earlier recording");
  copyFileSync(path, kept);
  notify(`The earlier recording is kept as ${kept}.`);
}
