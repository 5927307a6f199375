// The rounds of one search, and the loads that a loop is given in each. A load follows from the loop's trials so far.

import { estimate } from "../../core/statistics.ts";
import { closedLoad, type Load, openLoad, type Search, unloaded, warmUp } from "./plan.ts";
import { bracketOf, crossingOf, type Level, nextLevel } from "./search.ts";

/** A trial of one loop in one search. */
export interface Tried extends Level {
  readonly load: Load;
  readonly round: number;
  /** Whether its level was chosen by the search. */
  readonly isProbe: boolean;
}

export interface LoadRound {
  readonly title: string;
  readonly index: number;
  /** How long it may take for one loop. */
  readonly guessMs: number;
  /** Whether the next round goes on with the same process. */
  readonly keepsProcesses: boolean;
  /** `tried` gives the trials as they stand, the one of the latest load included. */
  loads(tried: () => readonly Tried[]): Iterable<Load & { isProbe?: boolean }>;
}

const WARM_UP_GUESS_MS = 10_000;

export function loadRounds(search: Search, count: number, quick: boolean): LoadRound[] {
  const { levels, shared, speeds, rate } = search;
  const guessMs = (trials: number, speed = 1): number =>
    trials * (1_000 + (1.5 * (search.modelMs + search.pausedMs)) / speed);
  const repeated = (round: (index: number) => Omit<LoadRound, "title" | "index">): LoadRound[] =>
    Array.from({ length: count }, (_, index) => ({
      ...round(index),
      title: `round ${index + 1} of ${count}`,
      index,
    }));
  if (levels) {
    return repeated(() => ({
      guessMs: WARM_UP_GUESS_MS + guessMs(levels.length + 2),
      keepsProcesses: false,
      *loads(tried): Generator<Load> {
        yield warmUp(search, quick);
        yield unloaded(search);
        for (const level of levels) yield closedLoad(search, level);
        const { held, missed } = bracketOf(tried().filter(isClosedIn(0)));
        yield* open(search, held ?? missed);
      },
    }));
  }

  const [fastest = 1, ...slower] = speeds;
  const once = (
    title: string,
    ms: number,
    loads: LoadRound["loads"],
  ): Omit<LoadRound, "index"> => ({
    title,
    guessMs: ms,
    keepsProcesses: true,
    loads,
  });
  const rounds = [
    ...repeated((index) => ({
      guessMs: index === 0 ? WARM_UP_GUESS_MS + guessMs(4, fastest) : guessMs(1.3, fastest),
      keepsProcesses: true,
      *loads(tried): Generator<Load> {
        if (index === 0) yield* [warmUp(search, quick), unloaded(search)];
        yield* seek(search, tried, { speed: fastest, tries: index === 0 ? 8 : 3 });
      },
    })),
    ...(shared ? [once(`${shared} at once`, guessMs(1), () => [closedLoad(search, shared)])] : []),
    ...slower.map((speed) =>
      once(speed > 1 ? `${speed} times as fast` : "at its own pace", guessMs(1.3, speed), (tried) =>
        seek(search, tried, { speed, tries: 3 }),
      ),
    ),
    ...(rate
      ? [once(`${rate} a second`, guessMs(2), (tried) => open(search, tried().at(-1)))]
      : []),
  ];
  return rounds.map((round, index) => ({
    ...round,
    index,
    keepsProcesses: index < rounds.length - 1,
  }));
}

function isClosedIn(round: number): (one: Tried) => boolean {
  return (one) => one.load.kind === "closed" && one.round === round;
}

function open(search: Search, level: Level | undefined): Load[] {
  return level?.metrics.p50Ms ? [openLoad(search, level.concurrency, level.metrics.p50Ms)] : [];
}

/** Tries levels until they show where the slowdown reaches its bound. */
function* seek(
  search: Search,
  tried: () => readonly Tried[],
  { speed, tries }: { speed: number; tries: number },
): Generator<Load & { isProbe: true }> {
  const before = tried();
  const start = startOf(search, before, speed);
  for (let attempt = 0; attempt < tries; attempt++) {
    const level = nextLevel(tried().slice(before.length), start);
    if (level === undefined) return;
    yield { ...closedLoad(search, level, speed), isProbe: true };
  }
}

/** The probes of each round at this speed. */
export function probesAt<T extends Tried>(tried: readonly T[], speed: number): T[][] {
  const own = tried.filter(({ isProbe, load }) => isProbe && load.speed === speed);
  return [...Map.groupBy(own, ({ round }) => round).values()];
}

/** Where the latest probes point to. By Little's law, a full process holds runs in proportion to their length. */
export function startOf(search: Search, tried: readonly Tried[], speed: number): number {
  const idle = tried.find(({ load }) => load.kind === "unloaded")?.metrics ?? {};
  const from = tried.findLast(({ isProbe }) => isProbe)?.load.speed;
  // A call costs about half as much in a full process. Some agents' CPU time cannot be read.
  if (!from) return idle.loopBusyShare ? 2 / idle.loopBusyShare : 10;
  const found = probesAt(tried, from).map((round) => {
    const { held, missed } = bracketOf(round);
    return crossingOf(round) ?? Number((held ?? missed)?.concurrency);
  });
  const ownMs = (idle.ownMsPerCall ?? 0) * search.work.calls;
  const runMs = (at: number): number => ownMs + (search.modelMs + search.pausedMs) / at;
  return (estimate(found).value * runMs(speed)) / runMs(from);
}
