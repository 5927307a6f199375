// Peers and users' loops and agents are guests. Before a suite runs one, it is loaded and asked what it can do.

import type { Ability } from "../../../shared/agent/abilities.ts";
import { BASIC_ABILITIES } from "../../../shared/agent/abilities.ts";
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { errorText } from "../../../shared/text/strings.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { Failure } from "../../core/failure.ts";
import { inTime } from "../../core/hangs.ts";
import type { Row, Unsupported } from "../../core/results.ts";
import { isChatOnly, kindOf, type LoopName } from "../../registry.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import { agentSetupOf } from "../contestants/agent-setup.ts";
import { contestantOf } from "../contestants/contestant.ts";
import { refuseMissing } from "../contestants/peers.ts";
import { shortCause } from "../contestants/user-code.ts";
import type { SuiteOptions } from "../options.ts";
import type { GatewayHandle } from "../processes.ts";
import { Worker, withGateway } from "../processes.ts";
import { tryFirstTurn, warnOfTools } from "./first-turn.ts";

export interface Admission {
  readonly loops: LoopName[];
  readonly unsupported: Unsupported[];
  /** Each problem names a broken guest and the cause. */
  readonly problems: string[];
}

/** `params` says which part of a suite has these needs. An agent is tried on the recording of `options`. */
export async function admit(
  named: readonly LoopName[],
  needs: readonly Ability[],
  params: Row["params"] = {},
  options?: SuiteOptions,
): Promise<Admission> {
  refuseMissing(named);
  const admission: Admission = { loops: [], unsupported: [], problems: [] };
  for (const loop of named) {
    const { kind, file } = contestantOf(loop);
    const agent = file && options && agentSetupOf(file); // A copy that fails is no fault of the agent.
    try {
      if (agent) await tryAgent(agent, options);
      const has = kind === "peer" || kind === "loopFile" ? await abilitiesOf(loop) : needs;
      const lacks = needs.filter(
        (need) => !has.includes(need) || (need === "responses" && isChatOnly(loop)),
      );
      if (lacks.length > 0) admission.unsupported.push({ loop, params, lacks });
      else admission.loops.push(loop);
    } catch (error) {
      admission.problems.push(errorText(error));
    }
  }
  return admission;
}

/** A guest is tried once, however many suites run. */
const tried = new Map<string, Promise<readonly Ability[]>>();

function tryAgent(agent: AgentSetup, options: SuiteOptions): Promise<unknown> {
  const { path } = agent.file;
  if (!tried.has(path)) warnOfTools(path);
  const trial = tried.get(path) ?? tryFirstTurn(agent, options).then(() => []);
  tried.set(path, trial);
  return trial;
}

function abilitiesOf(loop: LoopName): Promise<readonly Ability[]> {
  const abilities = tried.get(loop) ?? tryGuest(loop);
  tried.set(loop, abilities);
  return abilities;
}

/** A peer is only loaded, since it has the conformance suite in place of a trial. */
function tryGuest(loop: LoopName): Promise<readonly Ability[]> {
  return kindOf(loop) === "loopFile"
    ? withGateway((gateway) => tryInWorker(loop, gateway))
    : tryInWorker(loop);
}

async function tryInWorker(loop: LoopName, gateway?: GatewayHandle): Promise<readonly Ability[]> {
  const guest = contestantOf(loop).party;
  const worker = new Worker(gateway, {
    loop,
    name: guest.name,
    work: new URL("../worker/trial.ts", import.meta.url),
  });
  try {
    const abilities =
      (await inTime(
        worker.api.abilities(loop, await gateway?.api.baseUrl()),
        guest,
        "loading it",
      )) ?? BASIC_ABILITIES;
    if (!gateway) return abilities;
    await worker.setUp();
    const job = { id: "trial", stream: !abilities.includes("plain") };
    const [outcome] = (await inTime(
      worker.api.play([job]),
      guest,
      "a small task on the simulator",
    )) as [Outcome];
    if (outcome.stop !== "answer") {
      const cause = shortCause(outcome.error ?? `it stopped with "${outcome.stop}"`);
      throw new Failure(
        `${guest.name} failed a small task on the simulator: ${cause} Correct the file.`,
        guest,
      );
    }
    if ((await gateway.api.totals([job.id])).calls > 0) return abilities;
    throw new Failure(
      `${guest.name} cannot be measured: no call came with the run's key. Call the given baseUrl, with the key in the ${CONVERSATION_HEADER} header.`,
      guest,
    );
  } finally {
    await worker.stop();
  }
}
