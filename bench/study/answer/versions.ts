// What the answer takes from the versions suite.

import type { Pair } from "../../core/comparison.ts";
import { withUnit } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import {
  caveatsOf,
  EARLIER,
  HAND,
  HAND_PYTHON,
  LANGGRAPH_PYTHON,
  labelledRatio,
  soundPairs,
  TODAY,
} from "../suites/versions/rows.ts";
import { loadOf, type Stored, soundRun } from "./evidence.ts";

export function versionBlocks(stored: Stored): string[] {
  const results = soundRun(stored, "versions");
  const sentences = results ? [...ofEarlier(results), ...ofPython(results)] : [];
  if (sentences.length === 0) return [];
  return [`${sentences.join(" ")} [The versions suite](versions.md) has the rest.`];
}

/** The lowest load and the highest, since a ratio at saturation would mislead by itself. */
function ofEarlier(results: Results): string[] {
  const pairs = soundPairs(results, HAND, EARLIER);
  const ends = pairs.filter((_, at) => at === 0 || at === pairs.length - 1);
  if (ends.length === 0) return [];
  const ratios = ends.map((pair) => `${labelledRatio(pair, "p95Ms")} ${under(pair)}`);
  const [today] = soundPairs(results, TODAY, EARLIER);
  return [
    `On LangGraph 0.2, the ratio of a debate's p95 to the hand-written loop's is ${ratios.join(", and ")}.`,
    ...(today
      ? [
          `The ratio of its CPU per call to that of today's default LangGraph is ${labelledRatio(today, "cpuMsPerCall")} ${under(today)}.`,
        ]
      : []),
  ];
}

function ofPython(results: Results): string[] {
  const [pair] = soundPairs(results, HAND_PYTHON, LANGGRAPH_PYTHON);
  if (!pair) return [];
  const cpu = ({ metrics }: Row): string => withUnit(metrics.cpuMsPerCall, "ms", 1);
  const cost = pair.base.metrics.cpuMsPerCall
    ? `a call takes ${cpu(pair.other)} of CPU on LangGraph and ${cpu(pair.base)} by hand, or ${labelledRatio(pair, "cpuMsPerCall")}, and `
    : "";
  return [
    `In Python, ${cost}the ratio of a turn's p95 to the hand-written loop's is ${labelledRatio(pair, "turnP95Ms")} ${under(pair)}.`,
  ];
}

function under(pair: Pair): string {
  return `with ${loadOf(pair.base).replace(", ", " on a ")}${caveatsOf(pair)}`;
}
