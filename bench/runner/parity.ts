import { excerptsAtDifference } from "../../shared/text/difference.ts";
import { Failure } from "../core/failure.ts";
import type { Parity } from "../core/results.ts";
import type { Difference } from "../gateway/parity.ts";
import type { LoopName } from "../registry.ts";
import type { Sample } from "./load.ts";
import type { GatewayProcess } from "./processes.ts";

/** These must send the same prompts. Any other loop is reported with what it adds. */
export const ON_PAR: readonly LoopName[] = ["handwritten", "langgraph"];

export interface KeptTrial {
  readonly loop: LoopName;
  /** Under which the gateway keeps the trial's prompts. */
  readonly label: string;
  readonly trial: { readonly samples: readonly Pick<Sample, "id" | "outcome">[] };
  /** Starts the ids of this loop alone. Its prompts then differ by design, and are not compared. */
  readonly ownPrefix?: string;
}

/** Each loop is compared with the hand-written one, or else with the first that was named. */
export function parityPairs(loops: readonly LoopName[], { onlyReported = false } = {}): Parity[] {
  const baseline = loops.includes("handwritten") ? "handwritten" : (loops[0] as LoopName);
  return loops
    .filter((loop) => loop !== baseline)
    .map((loop) => ({
      loops: [baseline, loop],
      required: !onlyReported && ON_PAR.includes(baseline) && ON_PAR.includes(loop),
      runs: 0,
      firstDifference: null,
    }));
}

/**
 * Each group holds trials of the same work. Adds what it finds to `pairs`, throws where parity is
 * required and broken, and lets the gateway forget the prompts.
 */
export async function checkParity(
  gateway: GatewayProcess,
  pairs: readonly Parity[],
  groups: Iterable<readonly KeptTrial[]>,
): Promise<void> {
  for (const group of groups) {
    for (const parity of pairs) {
      const [a, b] = parity.loops.map((name) => group.find(({ loop }) => loop === name));
      if (!a || !b) continue;
      const { runs, found } = await compare(gateway, a, b);
      parity.runs += runs;
      if (!found) continue;
      parity.firstDifference ??= differenceText(parity, found);
      if (parity.required) throw brokenParity(parity.firstDifference);
    }
  }
  await gateway.api.forgetKept();
}

export const BROKEN_PARITY = "parity is broken";

export function brokenParity(difference: string): Failure {
  return new Failure(
    `${BROKEN_PARITY}, so nothing was stored. The loops first differ at ${difference}`,
  );
}

export function differenceText({ loops }: Parity, { where, sides }: Difference): string {
  return `${where}:\n  ${loops[0]}: ${sides[0]}\n  ${loops[1]}: ${sides[1]}`;
}

/** The prompts and the transcripts of the timed runs that both loops finished. */
async function compare(
  gateway: GatewayProcess,
  a: KeptTrial,
  b: KeptTrial,
): Promise<{ runs: number; found: Difference | undefined }> {
  const [left, right] = [transcriptsOf(a), transcriptsOf(b)];
  const ids = [...left.keys()].filter((id) => right.has(id));
  const inPrompts = a.ownPrefix ? undefined : await gateway.api.compare(a.label, b.label, ids);
  const id = ids.find((id) => left.get(id) !== right.get(id));
  if (inPrompts || id === undefined) return { runs: ids.length, found: inPrompts };
  const sides = excerptsAtDifference(left.get(id) ?? "", right.get(id) ?? "");
  return { runs: ids.length, found: { where: `${id}, in the transcript`, sides } };
}

function transcriptsOf({ trial, ownPrefix = "" }: KeptTrial): Map<string, string> {
  return new Map(
    trial.samples
      .filter(({ outcome }) => outcome.stop === "answer")
      .map(({ id, outcome }) => [id.slice(ownPrefix.length), JSON.stringify(outcome.transcript)]),
  );
}
