// One contestant against an earlier commit. The counts come first, and a change that they fail is not timed.

import { Failure } from "../../core/failure.ts";
import { counted, listed, moneyText, PRICED_RUNS, timeText } from "../../core/numbers.ts";
import { type OwnPrices, ownPricesIn, readSettings } from "../../core/settings.ts";
import { type ReadyWork, withOwnWork } from "../../runner/load/own-work.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import type { Assignment, GatewayHandle } from "../../runner/processes.ts";
import { withGateway } from "../../runner/processes.ts";
import { type Cause, type Check, type Judged, partPlayed, unmeasured } from "../judge.ts";
import { changeText, explain, unreadText } from "./causes.ts";
import { type Counted, count, judgeCounts, unpricedIn, type Version } from "./counts.ts";
import {
  failingToolsText,
  failuresCheck,
  faultsAgainst,
  faultsOf,
  hasMoreUnmatched,
} from "./faults.ts";
import { CALL_MS, type Settings, SideFailure, type Timed, timeBoth } from "./timing.ts";
import { ACCEPT_TRAILER, type Tolerances, trailerFor } from "./tolerances.ts";

export type Which = "now" | "earlier";

export interface Comparison {
  /** The name of the contestant's rows. */
  readonly name: string;
  readonly commit: string;
  readonly options: SuiteOptions;
  /** What the commits under review accept. */
  readonly accepted: Tolerances;
  /** Whether the change adds the contestant, so that the commit need not run. */
  readonly isNew?: boolean;
  /** The options with the commit's own recording, where the change has replaced that. */
  earlierOptions?(): SuiteOptions | undefined;
  /** Installs that side, once. Rejects with a `Failure` if it cannot be made ready. */
  versionOf(which: Which, work: Assignment["work"]): Promise<Version>;
}

type Ready = Pick<ReadyWork, "tasks" | "played"> & { readonly workload: Assignment["work"] };
/** Why a side gave no counts, and whether it got as far as to run. */
type Broken = Cause & { readonly hasRun: boolean };

const DEBATES: Ready = { workload: "debate", tasks: 3, played: {} };

export async function compare(comparison: Comparison, given: Settings): Promise<Judged> {
  const { name, options, accepted, commit } = comparison;
  const prices = ownPricesIn(readSettings());
  const settings = { ...given, tolerances: { ...given.tolerances, ...accepted } };
  const remarks = [
    ...Object.entries(accepted).map(
      ([metric, percent]) =>
        `${ACCEPT_TRAILER} lets ${metric} rise${percent < Infinity ? ` by ${percent}%` : ""}.`,
    ),
    ...Object.entries(given.tolerances).flatMap(([metric, percent]) =>
      percent < Infinity ? [] : `${metric} was left out.`,
    ),
  ];

  /** Gives the function that counts a side, on a gateway that lasts as long as `use`. */
  const withSide = (
    own: SuiteOptions,
    use: (count: (which: Which) => Promise<Counted | Broken>, work: Ready) => Promise<Judged>,
  ): Promise<Judged> => {
    const on = (gateway: GatewayHandle, work: Ready): Promise<Judged> =>
      use(async (which) => {
        let hasRun = false;
        try {
          const version = await comparison.versionOf(which, work.workload);
          hasRun = true;
          return await count({ ...version, gateway, options: own, tasks: work.tasks });
        } catch (error) {
          if (!(error instanceof Failure)) throw error;
          return { message: error.message, unquoted: error.unquoted, hasRun };
        }
      }, work);
    const isOwn = own.workload ?? own.source.kind === "recorded";
    return isOwn ? withOwnWork(own, on) : withGateway((gateway) => on(gateway, DEBATES));
  };

  const judged = await withSide(options, (countNow, { played }) =>
    withSide(options, async (countThen) => {
      const part = partPlayed(played);
      if (part) remarks.push(`Only ${part} were played.`);
      const [now, then] = await Promise.all([countNow("now"), countThen("earlier")]);
      if ("hasRun" in now)
        return { checks: [now.hasRun ? failuresCheck([now]) : unmeasured("", now)] };
      if (faultsOf(now).length > 0) return { checks: [failuresCheck(faultsOf(now))] };
      const misfits = "hasRun" in then || faultsOf(then).length > 0 || hasMoreUnmatched(then, now);
      const earlier = misfits && comparison.earlierOptions?.();
      if (!earlier) return judge(now, then, { ...comparison, ...settings, prices });
      remarks.push(
        `Commit ${commit} played its own recording, since the new one does not fit it. The counts include what the model did differently.`,
      );
      return withSide(earlier, async (countOwn) =>
        judge(now, await countOwn("earlier"), { ...comparison, ...settings, prices }),
      );
    }),
  ).catch((error: unknown): Judged => {
    if (error instanceof Failure) return { checks: [failuresCheck([error])] };
    throw error;
  });

  const trailer = trailerFor(judged.checks);
  return {
    checks: judged.checks.map((check) => ({ ...check, name: `${name} ${check.name.trim()}` })),
    warning: judged.warning,
    headlines: judged.headlines?.map((line) => `${name}: ${line}`),
    remarks: [
      ...[...(judged.remarks ?? []), ...remarks].map((line) => `${name}: ${line}`),
      ...(trailer
        ? [
            `To accept this for one pull request: git commit --allow-empty -m "Accept the change" -m "${trailer}"`,
          ]
        : []),
    ],
  };
}

async function judge(
  now: Counted,
  then: Counted | Broken,
  { commit, isNew, prices, ...settings }: Settings & Comparison & { prices: OwnPrices },
): Promise<Judged> {
  function incomparable({ message, unquoted = "it failed." }: Cause): Judged {
    if (isNew) {
      const warning = `Commit ${commit} has no agent yet, so there is nothing to compare with.`;
      return { checks: [failuresCheck([])], warning };
    }
    const lead = `Commit ${commit} cannot be compared:`;
    const cause = { message: `${lead} ${message}`, unquoted: `${lead} ${unquoted}` };
    return { checks: [failuresCheck([]), unmeasured("", cause)] };
  }
  if ("hasRun" in then) return incomparable(then);
  const [fault] = faultsOf(then);
  if (fault) return incomparable(fault);

  const faults = faultsAgainst(now, then);
  const hasOwnPrice = (model: string): boolean => !prices.forAll || prices.byModel.has(model);
  // Beside a fault, a lower count is no saving.
  const counts = judgeCounts(now, then, settings.tolerances, hasOwnPrice).filter(
    ({ verdict }) => faults.length === 0 || verdict !== "pass",
  );
  const sound = [failuresCheck(faults), ...counts];
  let timed: Timed | undefined;
  try {
    if (sound.every(({ verdict }) => verdict === "pass"))
      timed = await timeBoth(now, then, settings);
  } catch (error) {
    if (!(error instanceof SideFailure)) throw error;
    return error.side === now.side ? { checks: [failuresCheck([error])] } : incomparable(error);
  }
  const { checks, others } = explain(
    [...sound, ...(timed?.checks ?? [])],
    now,
    then,
    timed?.rounds,
  );
  if (faults.length > 0) return { checks };
  return {
    checks,
    warning: [unreadText(now, then), failingToolsText(now)].join(" ").trim() || undefined,
    headlines: [moneyLine(now, checks, prices), latencyLine(now, timed)],
    remarks: others,
  };
}

function moneyLine(now: Counted, checks: readonly Check[], { currency }: OwnPrices): string {
  const { own, base } = checks.find(({ metric }) => metric === "cost")?.figures ?? {};
  const unpriced = unpricedIn(now);
  const left =
    unpriced.length > 0
      ? `No price is known for ${listed(unpriced)}, which LLM_PRICES can give.`
      : "";
  if (own == null || base == null) return `The cost is not known. ${left}`.trim();
  const money = (cost: number): string => moneyText(cost * PRICED_RUNS, currency);
  const runs = counted(PRICED_RUNS, now.metrics.turns ? "conversation" : "run");
  const change = `${own < base ? "-" : "+"}${money(Math.abs(own - base))}`;
  return `${change} per ${runs}, from ${money(base)} to ${money(own)}. ${left}`.trim();
}

function latencyLine(now: Counted, timed: Timed | undefined): string {
  const check = timed?.checks.find(({ metric }) => metric === "turnP95Ms");
  if (!timed || !check?.figures)
    return `The p95 was not measured${timed ? "" : ", since timings are judged only once the counts hold or are accepted"}.`;
  const { own, base } = check.figures;
  const unit = now.metrics.turns ? "turn" : "run";
  return `A ${unit}'s p95 went from ${timeText(base)} to ${timeText(own)} (${changeText(check)}), with ${timed.concurrency} at once on a model that takes ${CALL_MS} ms a call.`;
}
