import { excerptsAtDifference } from "../../shared/text/difference.ts";
import type { Difference } from "../gateway/parity.ts";
import type { LoopName } from "../registry.ts";
import { finished } from "./metrics.ts";
import type { GatewayProcess, Trial } from "./processes.ts";

export interface KeptTrial {
  readonly loop: LoopName;
  /** Under which the gateway keeps the trial's prompts. */
  readonly label: string;
  readonly trial: Trial;
}

/** Compares the prompts and the transcripts of the timed runs that both loops finished. */
export async function compareTrials(
  gateway: GatewayProcess,
  a: KeptTrial,
  b: KeptTrial,
): Promise<{ runs: number; difference: string | null }> {
  const [left, right] = [transcriptsOf(a.trial), transcriptsOf(b.trial)];
  const ids = [...left.keys()].filter((id) => right.has(id));
  const found =
    (await gateway.api.compare(a.label, b.label, ids)) ?? transcriptDifference(left, right, ids);
  const difference = found
    ? `${found.where}:\n  ${a.loop}: ${found.sides[0]}\n  ${b.loop}: ${found.sides[1]}`
    : null;
  return { runs: ids.length, difference };
}

function transcriptsOf(trial: Trial): Map<string, string> {
  return new Map(
    finished(trial).map(({ id, outcome }) => [id, JSON.stringify(outcome.transcript)]),
  );
}

function transcriptDifference(
  left: ReadonlyMap<string, string>,
  right: ReadonlyMap<string, string>,
  ids: readonly string[],
): Difference | undefined {
  const id = ids.find((id) => left.get(id) !== right.get(id));
  if (id === undefined) return undefined;
  const sides = excerptsAtDifference(left.get(id) ?? "", right.get(id) ?? "");
  return { where: `${id}, in the transcript`, sides };
}
