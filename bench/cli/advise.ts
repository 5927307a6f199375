import { join, resolve } from "node:path";
import type { Command } from "commander";
import { InputError } from "../../shared/input-error.ts";
import { counted, figure } from "../core/numbers.ts";
import { ROOT, whereTyped } from "../core/paths.ts";
import type { Results } from "../core/results.ts";
import { Store } from "../core/store.ts";
import { terminalJson, terminalLine } from "../core/terminal.ts";
import { PROFILES } from "../gateway/profiles.ts";
import { type Advice, advise } from "../study/advice/advise.ts";
import type { Question, Reason } from "../study/advice/question.ts";
import { userPath, wholeNumber } from "./values.ts";

interface Flags extends Omit<Question, "latencyMs"> {
  readonly latency: number;
  readonly results?: string;
  readonly json: boolean;
}

interface Source {
  readonly suite: string;
  readonly date: string;
  readonly model: string;
  readonly cpu: string;
  readonly cores: number;
}

const PUBLISHED = join(ROOT, "results");
const SUITES_READ = [
  "debate",
  "workload",
  "overhead",
  "load",
  "faults",
  "durability",
  "patterns",
  "source",
];

const SHAPES = {
  "single-call":
    "A single call. One model call needs no loop, and after a restart you make it again.",
  loop: "A loop. One agent chooses its own steps.",
  graph: "A graph. Code hands the state from one agent to the next.",
};

const CHOICES = { handwritten: "Hand-written", langgraph: "LangGraph", either: "Either" };

export function defineAdvise(command: Command): void {
  command
    .option("--concurrency <n>", "runs at once in one process", wholeNumber(1, 1e7), 10)
    .option(
      "--latency <ms>",
      "milliseconds that a model call takes",
      wholeNumber(1, 3.6e6),
      PROFILES.chat.medianMs,
    )
    .option("--calls <n>", "model calls in a run", wholeNumber(1, 1e5), 20)
    .option("--stream", "replies are streamed", false)
    .option("--restart", "a run must survive a restart", false)
    .option("--approval", "a run must wait for a person", false)
    .option("--handoff", "agents hand state to each other", false)
    .option("--machines", "very many runs share their state across machines", false)
    .option(
      "--results <dir>",
      "a folder of results, such as your own (default: ./results, or else the published ones)",
      userPath,
    )
    .option("--json", "print one JSON object", false)
    .action(({ latency, results, json, ...flags }: Flags) => {
      const question = { ...flags, latencyMs: latency };
      const { folder, stored } = findResults(results);
      const advice = advise(stored, question, resolve(folder) !== PUBLISHED);
      const cited = new Set([...advice.reasons, ...advice.costs].map(({ suite }) => suite));
      const sources = stored.filter(({ suite }) => cited.has(suite)).map(sourceOf);
      console.log(
        json
          ? terminalJson({ question, ...advice, results: folder, sources })
          : adviceText(question, advice, folder, sources),
      );
    });
}

function findResults(given: string | undefined): { folder: string; stored: Results[] } {
  const folders = given ? [given] : [whereTyped("results"), PUBLISHED];
  for (const folder of folders) {
    const stored = new Store(folder).read(SUITES_READ);
    if (stored.length > 0) return { folder, stored };
  }
  throw new InputError(
    `${folders[0]} holds no results of these suites: ${SUITES_READ.join(", ")}. Make some with "loop-bench run --out DIR", and name that folder.`,
  );
}

function sourceOf({ suite, provenance: { date, source, cpu, cores } }: Results): Source {
  return { suite, date: date.slice(0, 10), model: source, cpu, cores };
}

function adviceText(
  question: Question,
  advice: Advice,
  folder: string,
  sources: readonly Source[],
): string {
  const { concurrency, latencyMs, calls, stream } = question;
  const cited = ({ basis, suite, text }: Reason): string => `[${basis}: ${suite}] ${text}`;
  const runs = Map.groupBy(
    sources,
    ({ date, model, cpu, cores }) => `${model} model, ${cpu}, ${counted(cores, "core")}, ${date}`,
  );
  const lists: [string, readonly string[]][] = [
    ["Why", advice.reasons.map(cited)],
    ["Also worth knowing", advice.costs.map(cited)],
    ["Outside what was measured", advice.outside],
    [
      `From ${folder}`,
      [...runs].map(([run, own]) => `${own.map(({ suite }) => suite).join(", ")}: ${run}`),
    ],
  ];
  return [
    `For ${counted(concurrency, "run")} at once, ${counted(calls, "call")} a run, ${figure(latencyMs)} ms a call, ${stream ? "streamed" : "not streamed"}:`,
    `  ${SHAPES[advice.shape]}\n  ${advice.settled ? CHOICES[advice.choice] : "Undecided"}. ${advice.because}`,
    ...lists
      .filter(([, items]) => items.length > 0)
      .map(([title, items]) =>
        [`${terminalLine(title)}:`, ...items.map((item) => `  - ${terminalLine(item)}`)].join("\n"),
      ),
  ].join("\n\n");
}
