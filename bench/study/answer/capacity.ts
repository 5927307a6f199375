// The main result: how many conversations one process serves before its users wait longer.

import { MARGIN } from "../../core/comparison.ts";
import { figure } from "../../core/numbers.ts";
import { markdownTable } from "../../core/table.ts";
import { type Capacity, capacitiesIn, capacityText, roughly } from "../../suites/load/capacity.ts";
import {
  DEFAULT,
  HAND,
  inOrder,
  plainName,
  STOCK,
  type Stored,
  soundRun,
  speedOf,
  TUNED,
} from "./evidence.ts";
import { type Measure, measureOf, measureTable, type Rule } from "./findings.ts";

export const PLACES: Readonly<Record<string, string>> = {
  journal: "a local journal",
  postgres: "PostgreSQL",
};

export function capacities(stored: Stored): Capacity[] {
  return inOrder(capacitiesIn(soundRun(stored, "load")?.rows ?? []), ({ loop }) => loop);
}

/** Such as "streamed, with each step saved". */
export function formOf({ params }: Capacity): string {
  return `${params.stream ? "" : "not "}streamed${params.store ? ", with each step saved" : ""}`;
}

/** The loops that were measured alike. The slowest model comes first, and then streamed and unsaved. */
function groupsOf(stored: Stored): Capacity[][] {
  const rank = ({ params }: Capacity): number =>
    Number(!params.stream) * 2 + Number(Boolean(params.store));
  const sorted = capacities(stored).toSorted((a, b) => b.callMs - a.callMs || rank(a) - rank(b));
  return [...Map.groupBy(sorted, (one) => `${one.callMs} ${formOf(one)}`).values()];
}

/** The groups on the slowest model, which is nearest to real use. */
export function mainGroups(stored: Stored): Capacity[][] {
  const groups = groupsOf(stored);
  return groups.filter(([one]) => one?.callMs === groups[0]?.[0]?.callMs);
}

export function capacityMeasure(group: readonly Capacity[], title: string): Measure {
  return measureOf(group, title, (one) => {
    const place = PLACES[String(one.params.store)];
    return capacityText(one) + (place ? ` on ${place}` : "");
  });
}

export function coresMeasure(group: readonly Capacity[]): Measure {
  return measureOf(group, "Cores per 1,000 debates, at capacity", ({ metrics }) =>
    figure(metrics.coresPer1000, 1),
  );
}

function titleOf([one]: readonly Capacity[]): string {
  return one ? `${speedOf(one.callMs)} model, ${formOf(one)}` : "";
}

/** Gives plain text, or undefined unless both sides have a capacity with an interval. */
export function capacitySentence(stored: Stored): string | undefined {
  const [group = []] = mainGroups(stored);
  const found = group.filter(
    ({ loop, value, high }) =>
      [HAND, STOCK, TUNED, DEFAULT].includes(loop) && value && high < Infinity,
  );
  if (found.length < 2 || found[0]?.loop !== HAND) return undefined;
  const [hand, ...others] = found.map(({ value }) => Number(value));
  const ends = new Set([Math.min(...others), Math.max(...others)].map((value) => roughly(value)));
  return `One process serves about ${roughly(Number(hand))} debates at once on ${plainName(HAND)}, and ${[...ends].join(" to ")} on LangGraph.`;
}

/** The caption stands under the chart. `evidence` is the path of the page that has the figures. */
export function capacityCaption(evidence: string): string {
  return (
    "A loop uses CPU between model calls, so a process with too many conversations makes them queue. A slower model leaves room for more. " +
    `[The evidence page](${evidence}#capacity) has the figures, and \`loop-bench advise\` compares them with your own model and load.`
  );
}

export function capacityBlocks(stored: Stored): string[] {
  const groups = groupsOf(stored);
  if (groups.length === 0) return [];
  const loops = new Set(groups.flat().map(({ loop }) => loop));
  const measures = groups.map((group) => capacityMeasure(group, titleOf(group)));
  return [
    `Capacity is the number of debates at once in one process at which p95 has risen by ${MARGIN}. Brackets hold 95% intervals.`,
    markdownTable(measureTable(measures, inOrder([...loops], String))),
  ];
}

/** A side wins if all of its interval lies above the other's. */
export function capacityRules(stored: Stored): Rule[] {
  return mainGroups(stored).flatMap((group) => {
    const [hand] = group;
    const other = group.find(({ loop }) => [STOCK, TUNED, DEFAULT].includes(loop));
    if (hand?.loop !== HAND || !other) return [];
    return {
      ...capacityMeasure(group, `Debates that one process holds, ${titleOf(group)}`),
      suite: "load",
      topic: "capacity",
      rivals: [other.loop],
      lead: hand.low >= other.high ? HAND : other.low >= hand.high ? TUNED : "open",
    };
  });
}
