// How much worse than the commit each figure may be, and the verdict on one.

import { InputError } from "../../../shared/input-error.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { exactly, verdictOn } from "../../core/comparison.ts";
import { type Metrics, metricNamed } from "../../core/metrics.ts";
import { estimateMean, mean } from "../../core/statistics.ts";
import { notify } from "../../core/terminal.ts";
import { AGAINST, type Check } from "../judge.ts";

interface Rule {
  readonly label: string;
  readonly percent: number;
  /** A smaller change, in the metric's own unit, is not felt whatever its share. */
  readonly least?: number;
}

/** Those of CPU and bytes lie halfway to the 20% and the 8% that the gate should catch. */
export const RULES = {
  cost: { label: "cost", percent: 3 },
  uncachedInputTokens: { label: "input tokens that miss the cache", percent: 5 },
  modelCalls: { label: "model calls", percent: 1 },
  inputTokens: { label: "input tokens", percent: 2 },
  outputTokens: { label: "output tokens", percent: 2 },
  turnP95Ms: { label: "a turn's p95", percent: 10, least: 20 },
  firstTextP95Ms: { label: "the first text's p95", percent: 10, least: 20 },
  cpuMsPerTurn: { label: "CPU per turn", percent: 10, least: 0.5 },
  ownMsPerTurn: { label: "own time per turn", percent: 25, least: 15 },
  heldKbPerTurn: { label: "memory kept per turn", percent: 25, least: 50 },
  allocatedBytesPerTurn: { label: "bytes allocated per turn", percent: 4 },
} as const satisfies Record<string, Rule>;

export type Compared = keyof typeof RULES;
/** In percent. Infinity leaves a metric out. */
export type Tolerances = Partial<Record<Compared, number>>;

export const ACCEPT_TRAILER = "Loop-Bench-Accept";

/** Reads a text such as "inputTokens=5,cpuMsPerTurn=20%". */
export function tolerancesIn(text: string): Tolerances {
  return Object.fromEntries(
    text.split(",").map((item) => {
      const [, name = "", percent] = /^\s*(\w+)\s*=\s*(?:(\d*\.?\d+)%?|off)\s*$/.exec(item) ?? [];
      if (Object.hasOwn(RULES, name)) return [name, Number(percent ?? Infinity)];
      throw new InputError(
        `Give METRIC=PERCENT, such as inputTokens=5. The metrics are: ${Object.keys(RULES).join(", ")}.`,
      );
    }),
  );
}

/** `messages` are those of the commits under review. Once they are merged, they accept nothing more. */
export function acceptedIn(messages: string): Tolerances {
  const lines = [...messages.matchAll(new RegExp(`^${ACCEPT_TRAILER}:(.*)`, "gim"))];
  const each = lines.map(([line, list = ""]) => {
    try {
      return tolerancesIn(list);
    } catch (error) {
      notify(`A commit's line "${line}" accepts nothing. ${errorText(error)}`);
      return {};
    }
  });
  return Object.assign({}, ...each.reverse());
}

/** The trailer that would accept these failed checks. A timing gets room for its noise. */
export function trailerFor(checks: readonly Check[]): string | undefined {
  const failed = checks.filter(({ verdict }) => verdict === "fail");
  if (failed.length === 0 || failed.some(({ metric }) => metric === "failures")) return undefined;
  // A failure ends the rounds, so a timing that was still undecided may fail the next time.
  const items = checks.flatMap(({ metric = "", verdict, measured, bound }) => {
    if (
      verdict === "pass" ||
      Number(measured?.value) < Number(bound.max) ||
      !measured ||
      !Object.hasOwn(RULES, metric)
    )
      return [];
    const room = metricNamed(metric)?.kind === "timing" ? 1.25 : 1.01;
    return `${metric}=${Math.ceil(100 * (measured.value * room - 1))}`;
  });
  return items.length > 0 ? `${ACCEPT_TRAILER}: ${items.join(",")}` : undefined;
}

/** The figures of both commits from one round, or from the pass that counts. */
export type Paired = readonly [now: Metrics, then: Metrics];

/** The measured value is the working tree's figure over the commit's. */
export function judgeChange(
  metric: Compared,
  rounds: readonly Paired[],
  given: Tolerances,
  looks = 1,
): Check {
  const { percent, least = Number.EPSILON }: Rule = RULES[metric];
  const pairs = rounds.map((pair) => pair.map((side) => side[metric] ?? Number.NaN));
  const [own, base] = [0, 1].map((side) => mean(pairs.map((pair) => Number(pair[side])))) as [
    number,
    number,
  ];
  const about = { suite: AGAINST, name: metric, metric };
  if (Number.isNaN(own + base)) {
    const note = `There is no figure. To check without it, add --tolerance ${metric}=off.`;
    return { ...about, verdict: "unmeasured", measured: null, bound: {}, note };
  }
  const scale = Math.max(base, least);
  const max = 1 + Math.max((given[metric] ?? percent) / 100, least / scale);
  const ratios = pairs.map(([now = 0, then = 0]) => 1 + (now - then) / scale);
  const isCount = metricNamed(metric)?.kind === "count";
  const measured = isCount ? exactly(mean(ratios)) : estimateMean(ratios, looks);
  return {
    ...about,
    verdict: verdictOn(measured, { max }),
    measured: isCount ? { ...measured, interval: null } : measured,
    bound: { max: Number(max.toFixed(3)) },
    figures: { own, base, ...(least / scale > percent / 100 && { scale }) },
  };
}
