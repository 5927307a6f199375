// What the report says of the check against llama.cpp.

import { markdownText } from "../../core/markdown.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { ratio } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";

type Side = "simulator" | "llama";

/** Token by token, nearly every request reads a little, so a hit is one that reads this share. */
const HIT_SHARE = 0.5;
const MAX_GAP_POINTS = 5;

export interface Agreement {
  readonly hits: number;
  readonly misses: number;
  /** The requests that are a hit on one side only. */
  readonly differing: readonly Row[];
  readonly gapPoints: number;
}

export function isCheck({ params }: Row): boolean {
  return params.check !== undefined;
}

export function agreementOf(rows: readonly Row[]): Agreement {
  const isHit = (row: Row, side: Side): boolean => hitRate([row], side) >= HIT_SHARE;
  const differing = rows.filter((row) => isHit(row, "simulator") !== isHit(row, "llama"));
  const hits = rows.filter((row) => isHit(row, "simulator") && isHit(row, "llama")).length;
  return { hits, misses: rows.length - hits - differing.length, differing, gapPoints: gapOf(rows) };
}

export function agreementSentences(rows: readonly Row[]): string {
  const skipped = rows.find(({ note }) => note)?.note;
  if (skipped) return `The check against llama.cpp was skipped, since ${markdownText(skipped)}`;
  const { hits, misses, differing, gapPoints } = agreementOf(rows);
  const met = differing.length === 0 && gapPoints <= MAX_GAP_POINTS;
  const named = ({ params }: Row): string => markdownText(`${params.scene}, call ${params.call}`);
  const furthest = rows.reduce((a, b) => (gapOf([b]) > gapOf([a]) ? b : a));
  const tokenRatio = ratio(total(rows, "llamaInputTokens"), total(rows, "simulatorInputTokens"));
  return [
    `The simulator (\`blocks\` of one token) and llama.cpp were sent the same ${counted(rows.length, "request")}, one at a time.`,
    `Counting as a hit a request that reads at least ${percent(HIT_SHARE)} of its prompt, they agree on ${counted(hits, "hit")} and ${figure(misses)} ${misses === 1 ? "miss" : "misses"},`,
    differing.length === 0
      ? "and differ on none."
      : `and differ on: ${differing.map(named).join("; ")}.`,
    `Their hit rates are ${percent(hitRate(rows, "simulator"), 1)} and ${percent(hitRate(rows, "llama"), 1)}, so the target of the same hits and misses and a gap of at most ${MAX_GAP_POINTS} points is ${met ? "met" : "missed"}.`,
    `The widest gap on one request is ${figure(gapOf([furthest]), 1)} points (${named(furthest)}).`,
    `llama.cpp's tiny model counts ${figure(tokenRatio, 1)} times as many tokens, so only shares compare.`,
  ].join(" ");
}

export function agreementTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    { title: "Traffic", align: "left", cell: ({ params }) => String(params.scene) },
    { title: "Call", cell: ({ params }) => String(params.call) },
    { title: "Simulator: input", cell: ({ metrics }) => figure(metrics.simulatorInputTokens) },
    { title: "Simulator: read", cell: (row) => percent(hitRate([row], "simulator"), 1) },
    { title: "llama.cpp: input", cell: ({ metrics }) => figure(metrics.llamaInputTokens) },
    { title: "llama.cpp: read", cell: (row) => percent(hitRate([row], "llama"), 1) },
  ]);
}

function gapOf(rows: readonly Row[]): number {
  return 100 * Math.abs(hitRate(rows, "simulator") - hitRate(rows, "llama"));
}

function hitRate(rows: readonly Row[], side: Side): number {
  return ratio(total(rows, `${side}ReadTokens`), total(rows, `${side}InputTokens`)) ?? 0;
}
