// Where results come from: one suite's run, all of them together, and what two runs differ in.

import { bulletList, markdownCode, markdownText } from "../core/markdown.ts";
import { counted, duration } from "../core/numbers.ts";
import type { Provenance, Results } from "../core/results.ts";
import { sum } from "../core/statistics.ts";
import { markdownTable, tableOf } from "../core/table.ts";
import { folded } from "./layout.ts";

export function machineOf({ cpu, cores, os }: Provenance): string {
  return `${cpu}, ${counted(cores, "core")}, ${os}`;
}

export function commitOf({ commit, uncommittedChanges }: Provenance): string {
  return commit ? `${commit}${uncommittedChanges ? " with uncommitted changes" : ""}` : "not known";
}

export function provenanceBlocks(run: Provenance): string[] {
  const packages = Object.entries(run.packages).map((entry) => markdownCode(entry.join(" ")));
  const list = bulletList([
    `Model: ${markdownCode(run.model)}, ${run.source}. Seed ${run.seed}.`,
    `Machine: ${markdownText(`${machineOf(run)}, Node ${run.node}`)}.`,
    ...(packages.length > 0 ? [`Packages: ${packages.join(", ")}.`] : []),
  ]);
  return [
    ...folded({ title: "Model, machine and packages", blocks: [list] }),
    `${markdownCode(run.command)} took ${duration(run.durationSec)} on ${markdownText(`${run.date.slice(0, 10)}. Commit: ${commitOf(run)}`)}.`,
  ];
}

/** Says whether the results are of one commit and one machine. */
export function runsSentences(stored: readonly Results[]): string {
  const runs = stored.map(({ provenance }) => provenance);
  const commits = new Set(runs.map(({ commit }) => commit)).size;
  const machines = [...new Set(runs.map((run) => `${machineOf(run)}, Node ${run.node}`))];
  const unsure = runs.filter((run) => !run.commit || run.uncommittedChanges).length;
  const sentences = [
    commits === 1 && unsure === 0 && "All results come from one commit.",
    commits > 1 && `**The results come from ${commits} different commits.**`,
    unsure > 0 &&
      `**${counted(unsure, "suite")} ran with uncommitted changes or outside a git checkout.**`,
    machines.length === 1
      ? `All ran on one kind of machine: ${markdownText(machines.join())}.`
      : `**They ran on ${machines.length} different machines or versions of Node**, so compare times only within a suite.`,
    `Together they took ${duration(sum(runs.map(({ durationSec }) => durationSec)))}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** How long each suite took, when, and from which commit. */
export function runsTable(stored: readonly Results[]): string {
  const table = tableOf(stored, [
    { title: "Suite", align: "left", cell: ({ suite }) => suite },
    { title: "Took", cell: ({ provenance }) => duration(provenance.durationSec) },
    { title: "Model", align: "left", cell: ({ provenance }) => provenance.source },
    { title: "Date", align: "left", cell: ({ provenance }) => provenance.date.slice(0, 10) },
    { title: "Commit", align: "left", cell: ({ provenance }) => commitOf(provenance) },
    { title: "Outcome", align: "left", cell: ({ problem }) => (problem ? "failed" : "finished") },
  ]);
  return markdownTable(table);
}
