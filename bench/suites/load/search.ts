// The loads of one loop in one round, chosen from what its earlier trials measured.

import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { ratio } from "../../core/statistics.ts";
import {
  BUSY_INSTRUMENT_SHARE,
  capacityOf,
  guessOnLevel,
  type Level,
  levelsIn,
  nextLevel,
  widerLevels,
} from "./capacity.ts";
import {
  closedLoad,
  fixedLevels,
  type Load,
  openLoad,
  type Search,
  SLOW_MS,
  unloaded,
} from "./plan.ts";
import { breakEven, costRow } from "./prediction.ts";

/** Gives one loop's rows, as they stand with the trials of the first `rounds` rounds. */
export type RowsSoFar = (rounds: number) => Row[];

/** Where the search starts for a process whose CPU time cannot be read. */
const BLIND_LEVEL = 100;

/** The first round searches, and `count` rounds in all repeat what it found. As many again follow with any wider level. */
export function* loadsOf(
  search: Search,
  loop: string,
  { round, count }: { round: number; count: number },
  rows: RowsSoFar,
): Generator<Load> {
  const { profile, stream } = search;
  const levels = (rounds: number): Level[] =>
    levelsIn(where(rows(rounds), { profile, stream, load: "closed" }));
  const closed = (all: readonly (number | undefined)[]): Load[] =>
    [...new Set(all.flatMap((level) => level ?? []))]
      .sort((a, b) => a - b)
      .map((level) => closedLoad(search, level));
  if (round >= count) return yield* closed(widerLevels(levels(count)));

  // On a slow model, what an idle loop adds is too small a share to be worth measuring again.
  if (round === 0 || search.modelMs <= SLOW_MS) yield unloaded(search);
  if (round === 0) {
    yield* closed(fixedLevels(search, loop));
    for (let probe = 0; probe < search.probes; probe++) {
      yield* closed([nextLevel(levels(1), predicted(search, rows(Infinity)))]);
    }
  }
  const { held, missed } = capacityOf(levels(1), guessOnLevel);
  const found = search.probes > 0 ? [held?.concurrency, missed?.concurrency] : [];
  const { concurrency, metrics } = (held ?? missed) as Level;
  const open = search.open && metrics.p50Ms ? [openLoad(search, concurrency, metrics.p50Ms)] : [];
  const repeated = round === 0 ? [] : closed([...fixedLevels(search, loop), ...found]);
  yield* [...repeated, ...open].sort((a, b) => a.concurrency - b.concurrency);
}

/** The level at which the loop would fill, or the gateway, if that comes first. */
function predicted({ stream, modelMs, pausedMs, work }: Search, rows: readonly Row[]): number {
  const { cpuMsPerCall, gatewayCpuShare, loopCpuShare } =
    costRow(where(rows, { stream }))?.metrics ?? {};
  if (!cpuMsPerCall) return BLIND_LEVEL;
  const gateway = (ratio(gatewayCpuShare, loopCpuShare) ?? 0) / BUSY_INSTRUMENT_SHARE;
  return breakEven(
    cpuMsPerCall * Math.max(1, gateway),
    modelMs / work.calls,
    pausedMs / work.calls,
  );
}
