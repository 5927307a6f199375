// Peers and users' loops are guests. Before a suite runs one, it is loaded and asked what it can do.
import type { Ability } from "../../../shared/agent/abilities.ts";
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { type Child, startChild } from "../../core/child.ts";
import { Failure } from "../../core/failure.ts";
import type { Row, Unsupported } from "../../core/results.ts";
import { isBuiltIn, isLoopFile, type LoopName } from "../../registry.ts";
import { inTime } from "../hangs.ts";
import { INSTANT } from "../options.ts";
import { withGateway } from "../processes.ts";
import { causeOf } from "./files.ts";
import { refuseMissing } from "./peers.ts";
import type { TrialApi } from "./trial.ts";

export interface Admission {
  readonly loops: LoopName[];
  readonly unsupported: Unsupported[];
  /** One for each guest that is broken. It names the guest and the cause. */
  readonly problems: string[];
}

/** `params` says which part of a suite has these needs. */
export async function admit(
  named: readonly LoopName[],
  needs: readonly Ability[],
  params: Row["params"] = {},
): Promise<Admission> {
  refuseMissing(named);
  const admission: Admission = { loops: [], unsupported: [], problems: [] };
  for (const loop of named) {
    try {
      const has = isBuiltIn(loop) ? needs : await abilitiesOf(loop);
      const lacks = needs.filter((need) => !has.includes(need));
      if (lacks.length > 0) admission.unsupported.push({ loop, params, lacks });
      else admission.loops.push(loop);
    } catch (error) {
      admission.problems.push(errorText(error));
    }
  }
  return admission;
}

/** A guest is tried once, however many suites run. */
const tried = new Map<LoopName, Promise<readonly Ability[]>>();

function abilitiesOf(loop: LoopName): Promise<readonly Ability[]> {
  const abilities = tried.get(loop) ?? tryGuest(loop);
  tried.set(loop, abilities);
  return abilities;
}

async function tryGuest(loop: LoopName): Promise<readonly Ability[]> {
  const name = isLoopFile(loop) ? `the loop file ${loop}` : `the peer ${loop}`;
  const child = startChild<TrialApi>(name, new URL("./trial.ts", import.meta.url));
  try {
    const abilities = await inTime(child.api.abilities(loop), name, "loading it");
    // The peers have the conformance suite in place of a trial.
    if (isLoopFile(loop)) await tryTask(child, loop, name, !abilities.includes("plain"));
    return abilities;
  } finally {
    await child.stop();
  }
}

function tryTask(
  child: Child<TrialApi>,
  loop: LoopName,
  name: string,
  stream: boolean,
): Promise<void> {
  return withGateway(async ({ api: gateway }) => {
    await gateway.begin(INSTANT);
    const played = child.api.play(loop, await gateway.baseUrl(), "trial/task", stream);
    const cause = await inTime(played, name, "a small task on the simulator");
    if (cause)
      throw new Failure(
        `${name} failed a small task on the simulator: ${causeOf(cause)} Correct the file.`,
      );
    if ((await gateway.totals(["trial"])).calls > 0) return;
    throw new Failure(
      `${name} cannot be measured: no call came with the run's key. Call the given baseUrl, with the key in the ${CONVERSATION_HEADER} header.`,
    );
  });
}
