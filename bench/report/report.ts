// The report is a pure function of the stored results: no clock, no machine, no typed figure.
import type { Provenance, Results } from "../results/format.ts";
import type { Store } from "../results/store.ts";
import { SUITE_NAMES, SUITES, type SuiteName } from "../suites/index.ts";
import { bulletList, markdownCode, markdownText } from "./markdown.ts";
import { counted, duration } from "./numbers.ts";

const OPENING = [
  "# loop-bench report",
  "What an agent framework costs against a hand-written loop, when only the loop differs. " +
    "`loop-bench report` generates this file from the stored results. The method is in `docs/method.md`.",
];

const LOOPS = {
  handwritten: "a `while` loop with a model client of its own.",
  langgraph:
    "LangGraph's `createAgent`, tuned, with this project's middleware, model subclass and connection pool. " +
    "Its retries, limits and error handling are the same code as the hand-written loop's, and not LangChain's own.",
  "langgraph-default": "`createAgent` as its quick start writes it, with no middleware.",
};

export function renderReport(stored: readonly Results[]): string {
  const sections = stored.flatMap((results) => [
    `## The ${results.suite} suite`,
    ...(results.problem ? [`**This run failed:** ${markdownText(results.problem)}`] : []),
    ...(SUITES[results.suite as SuiteName].section(results) as string[]),
    "### Provenance",
    provenanceList(results.provenance),
  ]);
  return `${[...OPENING, contents(stored), ...loopList(stored), ...sections].join("\n\n")}\n`;
}

export async function rebuildReport(store: Store): Promise<void> {
  store.writeReport(renderReport(store.read(SUITE_NAMES)));
}

function contents(stored: readonly Results[]): string {
  return `Suites: ${stored.map(({ suite }) => `[${suite}](#the-${suite}-suite)`).join(", ")}.`;
}

function loopList(stored: readonly Results[]): string[] {
  const measured = new Set(stored.flatMap(({ rows }) => rows.map(({ loop }) => loop)));
  const items = Object.entries(LOOPS).flatMap(([loop, is]) =>
    measured.has(loop) ? [`\`${loop}\` is ${is}`] : [],
  );
  return items.length > 0 ? [bulletList(items)] : [];
}

function provenanceList(run: Provenance): string {
  const commit = run.commit ? `commit ${markdownCode(run.commit)}` : "outside a git checkout";
  const changes = run.uncommittedChanges ? " with uncommitted changes" : "";
  const packages = Object.entries(run.packages).map((entry) => markdownCode(entry.join(" ")));
  return bulletList([
    `Command: ${markdownCode(run.command)}, seed ${run.seed}. It took ${duration(run.durationSec)}.`,
    `Model: ${markdownCode(run.model)}, ${run.source}.`,
    `Run on ${markdownText(run.date.slice(0, 10))}, ${commit}${changes}.`,
    `Machine: ${markdownText(`${run.cpu}, ${counted(run.cores, "core")}, ${run.os}, Node ${run.node}`)}.`,
    `Packages: ${packages.join(", ")}.`,
  ]);
}
