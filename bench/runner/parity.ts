// Whether two loops sent the same prompts and reached the same transcripts, in the runs that were measured.

import { excerptsAtDifference } from "../../shared/text/difference.ts";
import type { Outcome } from "../../shared/workloads/workload.ts";
import { Failure } from "../core/failure.ts";
import { counted, figure, listed, percent } from "../core/numbers.ts";
import type { Difference, Parity } from "../core/results.ts";
import type { Extent, Difference as Mismatch } from "../gateway/parity.ts";
import type { LoopName } from "../registry.ts";
import type { GatewayHandle } from "./processes.ts";

/** These must send the same prompts. Any other loop is reported with what it adds. */
export const ON_PAR: readonly LoopName[] = ["handwritten", "langgraph"];

export interface ParityRule<Result> {
  readonly pairs: readonly Parity[];
  /** Gives the runs that can be compared. */
  runsOf(result: Result, loop: LoopName): readonly Run[];
  /** Set where each loop has run ids of its own, so that the prompts differ by design. */
  readonly onlyTranscripts?: boolean;
}

interface Run {
  readonly id: string;
  readonly outcome: Outcome;
}

interface Kept {
  readonly loop: LoopName;
  readonly conditions: string;
  /** The gateway keeps the prompts under this number. */
  readonly ledger: number;
  readonly transcripts: ReadonlyMap<string, string>;
}

/** Each loop is compared with the baseline: by default the hand-written one, or else the first. */
export function parityPairs(
  loops: readonly LoopName[],
  { onlyReported = false, baseline }: { onlyReported?: boolean; baseline?: LoopName } = {},
): Parity[] {
  const base = baseline ?? (loops.includes("handwritten") ? "handwritten" : loops[0]);
  const pairs = loops.filter((loop) => loop !== base).map((loop) => [base, loop]);
  // Those that must be on a par are compared, whatever the baseline.
  const isApart = base && !ON_PAR.includes(base) && ON_PAR.every((loop) => loops.includes(loop));
  return ([...pairs, ...(isApart ? [ON_PAR] : [])] as [LoopName, LoopName][]).map((pair) => ({
    loops: [...pair],
    required: !onlyReported && pair.every((loop) => ON_PAR.includes(loop)),
    runs: 0,
    firstDifference: null,
  }));
}

/** The usual rule, which compares the runs that ended with an answer. */
export function parityOfAnswers(
  pairs: readonly Parity[],
): ParityRule<{ readonly samples?: readonly Run[] }> {
  return {
    pairs,
    runsOf: ({ samples = [] }) => samples.filter(({ outcome }) => outcome.stop === "answer"),
  };
}

export class ParityCheck<Result> {
  readonly #gateway: GatewayHandle | undefined;
  readonly #rule: ParityRule<Result> | undefined;
  readonly #pairs: Parity[];
  readonly #extents = new Map<Parity, Extent>();
  #kept: Kept[] = [];

  constructor(gateway: GatewayHandle | undefined, rule: ParityRule<Result> | undefined) {
    this.#gateway = gateway;
    this.#rule = rule;
    this.#pairs = structuredClone([...(rule?.pairs ?? [])]);
  }

  pairsWithout(dropped: readonly string[]): Parity[] {
    return this.#remaining(dropped).map((pair) => {
      const extent = this.#extents.get(pair);
      if (!pair.difference || !extent) return pair;
      const difference = {
        ...pair.difference,
        parts: [...extent.parts],
        surplus: surplusOf(extent),
      };
      return { ...pair, difference, firstDifference: differenceText(difference, pair.loops) };
    });
  }

  #remaining(dropped: readonly string[]): Parity[] {
    return this.#pairs.filter(({ loops }) => !loops.some((loop) => dropped.includes(loop)));
  }

  /** Keeps the trial that has just ended, until its round is checked. */
  async keep(loop: LoopName, conditions: string, result: Result): Promise<void> {
    if (!this.#gateway || !this.#rule || this.#pairs.length === 0) return;
    const runs = this.#rule.runsOf(result, loop);
    this.#kept.push({
      loop,
      conditions,
      ledger: await this.#gateway.api.keep(),
      transcripts: new Map(runs.map(({ id, outcome }) => [id, JSON.stringify(outcome.transcript)])),
    });
  }

  /** Compares the trials that had the same conditions. Throws where parity is required and broken. */
  async checkRound(dropped: readonly string[]): Promise<void> {
    for (const group of Map.groupBy(this.#kept, ({ conditions }) => conditions).values()) {
      for (const pair of this.#remaining(dropped)) {
        const [bases = [], others = []] = pair.loops.map((name) =>
          group.filter(({ loop }) => loop === name),
        );
        // A loop may take part several times, such as with several stores.
        for (const [at, other] of others.entries()) {
          const base = bases[at % bases.length];
          if (base) await this.#compare(pair, base, other);
        }
      }
    }
    this.#kept = [];
    await this.#gateway?.api.forgetKept();
  }

  async #compare(pair: Parity, a: Kept, b: Kept): Promise<void> {
    const ids = [...a.transcripts.keys()].filter((id) => b.transcripts.has(id));
    pair.runs += ids.length;
    const inPrompts = this.#rule?.onlyTranscripts
      ? undefined
      : await this.#gateway?.api.compare(a.ledger, b.ledger, ids);
    const inOutcomes = inTranscripts(a, b, ids);
    const found = inPrompts ?? inOutcomes;
    if (!found) return;
    if (!this.#rule?.onlyTranscripts) {
      const transcripts = { ...NO_EXTENT, parts: inOutcomes ? ["the transcripts"] : [] };
      this.#extents.set(pair, joined([this.#extents.get(pair), inPrompts?.extent, transcripts]));
    }
    pair.difference ??= { place: found.where, excerpts: [...found.sides] };
    pair.firstDifference = differenceText(pair.difference, pair.loops);
    if (!pair.required) return;
    throw new Failure(`parity is broken. The loops first differ at ${pair.firstDifference}`, {
      culprit: "parity",
    });
  }
}

const NO_EXTENT: Extent = { parts: [], calls: 0, tokens: [0, 0] };

function joined(extents: readonly (Extent | undefined)[]): Extent {
  return extents.reduce<Extent>(
    (a, b = NO_EXTENT) => ({
      parts: [...new Set([...a.parts, ...b.parts])],
      calls: a.calls + b.calls,
      tokens: [a.tokens[0] + b.tokens[0], a.tokens[1] + b.tokens[1]],
    }),
    NO_EXTENT,
  );
}

function surplusOf({ calls, tokens: [base, other] }: Extent): Difference["surplus"] {
  return base === 0 ? undefined : { calls, tokens: other - base, share: (other - base) / base };
}

/** Gives the place, then a line for each loop's excerpt, and then a line on all differences. */
export function differenceText(difference: Difference, loops: Parity["loops"]): string {
  const sides = difference.excerpts?.map((excerpt, at) => `${loops[at]}: ${excerpt}`) ?? [];
  const place = difference.place + (sides.length > 0 ? ":" : "");
  return [place, ...sides, ...extentSentences(difference, loops)].join("\n  ");
}

export function extentSentences({ parts, surplus }: Difference, loops: Parity["loops"]): string[] {
  if (!parts) return [];
  const what = `In all, they differ only in ${listed(parts)}.`;
  if (!surplus) return [what];
  const { calls, tokens, share } = surplus;
  const amount = `${figure(Math.abs(tokens))} ${tokens < 0 ? "fewer" : "more"} input tokens (${percent(Math.abs(share), 1)})`;
  return [`${what} In the ${counted(calls, "call")} concerned, ${loops[1]} sends ${amount}.`];
}

function inTranscripts(
  { transcripts: a }: Kept,
  { transcripts: b }: Kept,
  ids: readonly string[],
): Mismatch | undefined {
  const id = ids.find((id) => a.get(id) !== b.get(id));
  if (id === undefined) return undefined;
  return {
    where: `${id}, in the transcript`,
    sides: excerptsAtDifference(a.get(id) ?? "", b.get(id) ?? ""),
  };
}
