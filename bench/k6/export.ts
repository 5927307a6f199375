// Writes a k6 script and its data from an agent file and a recording. docs/k6.md explains their use.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { checkReplaceable, holdFolder, writeOwn } from "../core/own-files.ts";
import { whereTyped } from "../core/paths.ts";
import { type Budget, budgetName } from "../gate/budgets.ts";
import { kindOf } from "../registry.ts";
import {
  type AgentFile,
  type AgentRequest,
  originOf,
  variablesOf,
} from "../runner/contestants/agent-file.ts";
import { placeholdersIn } from "../runner/contestants/dialogue.js";
import type { ConversationRecording } from "../traffic/recording.ts";
import { saidIn } from "../traffic/script.ts";
import { select } from "../traffic/selection.ts";

/** An item of conversations.json. */
export interface PlayedConversation {
  /** Its position in the recording. */
  readonly number: number;
  readonly turns: readonly {
    readonly messages: ReturnType<typeof saidIn>;
    readonly answer?: string;
    /** Whether a recorded call gives the answer. */
    readonly isAsked: boolean;
    readonly pacedMs: number;
  }[];
}

/** plan.json. */
export interface Plan {
  /** The agent file's fields. Each URL is only a path. */
  readonly file: Pick<AgentFile, "open" | "request" | "history">;
  /** The environment variables that the request names. Their values are never exported. */
  readonly variables: readonly string[];
  readonly thinkMs: number;
  /** What a merge learns of the test from its samples. */
  readonly tags: Readonly<Record<string, string>>;
  readonly options: { vus: number; iterations: number; thresholds: Record<string, string[]> };
}

export interface ExportSettings {
  readonly out: string;
  readonly budgets: readonly Budget[];
  readonly concurrency: number;
  readonly thinkMs: number;
  readonly sample?: number;
  readonly seed: number;
}

const FILES = ["script.js", "plan.json", "conversations.json"];

/** The metrics that k6 can see, as a metric of the script and its aggregate. */
const THRESHOLDS = new Map([
  ["turnP50Ms", ["turn_duration", "p(50)"]],
  ["turnP95Ms", ["turn_duration", "p(95)"]],
  ["p50Ms", ["conversation_duration", "p(50)"]],
  ["p95Ms", ["conversation_duration", "p(95)"]],
  ["p99Ms", ["conversation_duration", "p(99)"]],
  ["failures", ["failed_conversations", "count"]],
]);

/** Gives the plan, and a sentence on each budget that is no threshold. */
export async function exportK6(
  agent: AgentFile,
  recording: ConversationRecording,
  settings: ExportSettings,
): Promise<{ plan: Plan; leftOut: string[] }> {
  if (!agent.request) {
    throw new InputError(
      `the agent ${agent.path} is a command, and k6 sends only HTTP. Offer the agent as a service, with "request".`,
    );
  }
  holdFolder(settings.out);
  for (const name of FILES) checkReplaceable(join(settings.out, name));
  const { sample: most = Number.POSITIVE_INFINITY, seed, concurrency, thinkMs } = settings;
  const { conversations: source, recording: about } = select(recording, { most, seed });
  const scripts = await Promise.all(Array.from({ length: about.played }, (_, at) => source(at)));
  const conversations = scripts.map(
    ({ number, turns }): PlayedConversation => ({
      number,
      turns: turns.map((turn) => ({
        messages: saidIn(turn),
        answer: turn.answer,
        isAsked: turn.answer !== undefined && turn.runs.length > 0,
        pacedMs: turn.pacedMs,
      })),
    }),
  );

  const [open, request] = [agent.open, agent.request].map(
    (one): AgentRequest | undefined => one && { ...one, url: one.url.slice(originOf(one).length) },
  );
  const file = { open, request, history: agent.history };
  const { thresholds, leftOut } = thresholdsOf(agent, settings);
  const plan: Plan = {
    file,
    variables: [
      ...variablesOf({ ...agent, ...file }),
      ...(placeholdersIn(file).includes("PORT") ? ["PORT"] : []),
    ],
    thinkMs,
    tags: {
      agent: agent.name,
      recording: about.name,
      conversations: String(about.conversations),
      thinkMs: String(thinkMs),
      exported: String(about.played),
      ...(about.credit && { credit: about.credit }),
    },
    options: { vus: concurrency, iterations: Math.max(concurrency, about.played), thresholds },
  };

  const write = (name: string, text: string): void => writeOwn(join(settings.out, name), text);
  const wellFormed = (_: string, value: unknown): unknown =>
    typeof value === "string" ? value.toWellFormed() : value;
  const textOf = (path: string): string => readFileSync(new URL(path, import.meta.url), "utf8");
  write(
    "script.js",
    textOf("script.js").replace(/^import .* from "(\..*)";$/m, (_line, path) => textOf(path)),
  );
  write("conversations.json", JSON.stringify({ conversations }, wellFormed));
  write("plan.json", JSON.stringify(plan, null, 2));
  return { plan, leftOut };
}

function thresholdsOf(
  agent: AgentFile,
  { budgets, concurrency }: ExportSettings,
): { thresholds: Record<string, string[]>; leftOut: string[] } {
  const thresholds: Record<string, string[]> = {};
  const leftOut: string[] = [];
  const isOwn = ({ loop }: Budget): boolean =>
    kindOf(loop) === "agent"
      ? resolve(whereTyped(loop)) === resolve(whereTyped(agent.path))
      : loop === agent.name;
  for (const budget of budgets) {
    const { suite, metric, params, relativeTo, min, max } = budget;
    const [name, aggregate] = THRESHOLDS.get(metric) ?? [];
    const why =
      ((suite !== "workload" || !isOwn(budget)) && "it is for another suite or contestant") ||
      (relativeTo && "it compares two contestants") ||
      ((params.arrivalsPerSec || (params.concurrency ?? concurrency) !== concurrency) &&
        `it is for another load than --concurrency ${concurrency}`);
    if (why || !name) {
      leftOut.push(`${budgetName(budget)}: ${why || "k6 cannot see that metric"}`);
      continue;
    }
    const bound = max === undefined ? `>=${min}` : `<=${max}`;
    thresholds[name] = [...(thresholds[name] ?? []), aggregate + bound];
  }
  // Percentiles leave failed turns out, so those must fail the test by themselves.
  thresholds.failed_conversations ??= ["count<=0"];
  return { thresholds, leftOut };
}
