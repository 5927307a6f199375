import { InputError } from "../../../../shared/input-error.ts";
import type { StoreSettings } from "../../../../shared/state/store.ts";
import type { Row } from "../../../core/results.ts";
import type { SuiteOptions } from "../../../runner/options.ts";

const LOOPS = ["handwritten", "langgraph-stock", "langgraph"] as const;
/** The task that is killed and timed has this many steps. */
export const STEPS = 10;
export const SIZES = [10, 50, 200];

export interface SetUp {
  readonly loop: (typeof LOOPS)[number];
  readonly store: "none" | "journal" | "sqlite" | "postgres";
  readonly durability?: StoreSettings["durability"];
  readonly fsync?: boolean;
  readonly deltaMessages?: boolean;
  readonly kills: number;
  /** A main set-up has its approvals raced and its runs forked, and `--quick` runs it. */
  readonly main?: boolean;
}

const SQLITE = { loop: "langgraph", store: "sqlite", durability: "sync", fsync: true } as const;

const SET_UPS: readonly SetUp[] = [
  { loop: "handwritten", store: "none", kills: 20 },
  { loop: "handwritten", store: "journal", fsync: true, kills: 100, main: true },
  { loop: "handwritten", store: "journal", fsync: false, kills: 100 },
  { loop: "langgraph-stock", store: "none", kills: 0 }, // The baseline for the cost of saving.
  { ...SQLITE, loop: "langgraph-stock", kills: 100, main: true },
  { ...SQLITE, loop: "langgraph-stock", store: "postgres", kills: 100, main: true },
  { loop: "langgraph", store: "none", kills: 20 },
  { ...SQLITE, kills: 100, main: true },
  { ...SQLITE, fsync: false, kills: 100 },
  { ...SQLITE, durability: "async", kills: 20 },
  { ...SQLITE, durability: "async", fsync: false, kills: 20 }, // As LangGraph comes.
  { ...SQLITE, durability: "exit", kills: 20 },
  { ...SQLITE, deltaMessages: true, kills: 20 },
  { ...SQLITE, store: "postgres", kills: 100, main: true },
];

export interface Plan {
  readonly setUps: readonly SetUp[];
  readonly sizes: readonly number[];
  readonly races: number;
  /** The saved steps that a run is forked from. Odd ones are replies, and even ones tool results. */
  readonly forkPoints: readonly number[];
  readonly rounds: number;
  readonly warmUps: number;
  readonly timedRuns: number;
}

export function refuseUnplanned(loops: readonly string[] = []): void {
  const other = loops.find((loop) => !LOOPS.some((known) => known === loop));
  if (!other) return;
  throw new InputError(
    `the durability suite has no set-up for ${other}. Choose from: ${LOOPS.join(", ")}.`,
  );
}

export function planFor({ quick, loops, rounds }: SuiteOptions, hasDatabase: boolean): Plan {
  refuseUnplanned(loops);
  const setUps = SET_UPS.filter(({ loop }) => loops?.includes(loop) ?? true);
  if (!quick) {
    const usable = setUps.filter(({ store }) => store !== "postgres" || hasDatabase);
    return {
      setUps: usable,
      sizes: SIZES,
      races: 50,
      forkPoints: [1, 2, 5, 8, 9, 12, 13, 16, 19, 20],
      rounds: rounds ?? 5,
      warmUps: 16,
      timedRuns: 8,
    };
  }
  const few = setUps
    .filter(({ store, main }) => store === "none" || (main && store !== "postgres"))
    .map((setUp) => ({ ...setUp, kills: setUp.store === "none" ? 0 : 5 }));
  return {
    setUps: few,
    sizes: SIZES.slice(0, 2),
    races: 5,
    forkPoints: [1, 10, 19],
    rounds: rounds ?? 2,
    warmUps: 2,
    timedRuns: 3,
  };
}

/**
 * Set-ups with the same key are killed in the same processes. `async` has its own, since it would
 * catch up on its writes while it waited for the others.
 */
export function victimKey({ loop, kills, durability, fsync }: SetUp): string {
  return [loop, kills, durability === "async" && `async ${fsync}`].join();
}

export function paramsOf({ store, durability, fsync, deltaMessages }: SetUp): Row["params"] {
  if (store === "none") return { store };
  const modes = durability && { durability, deltaMessages: Boolean(deltaMessages) };
  return { store, ...modes, fsync: Boolean(fsync) };
}

/** Such as "sqlite, sync, no fsync". */
export function setUpName({ store, durability, deltaMessages, fsync }: Row["params"]): string {
  const parts = [store, durability, deltaMessages && "delta", fsync === false && "no fsync"];
  return parts.filter(Boolean).join(", ");
}

/** Whether each step is saved before the next begins, so that only one call can be in flight. */
export function savesEachStep({ store, durability }: Row["params"]): boolean {
  return store === "journal" || durability === "sync";
}
