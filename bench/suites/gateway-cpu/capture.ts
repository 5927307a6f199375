// The requests that the hand-written loop sends on each workload, kept to be sent to each server.
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import { Failure } from "../../core/failure.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { loadLoop, loadWorkload } from "../../registry.ts";
import { causeOf } from "../../runner/figures.ts";
import { GatewayHost } from "../../runner/gateway-host.ts";
import { prepareOwn } from "../../runner/workload-file.ts";
import { answeringOf, type Traffic } from "./traffic.ts";

export interface Sent {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

/** Gives the requests of each run. Runs with another `idPrefix` do the same work for other users. */
export async function capture(
  traffic: Traffic,
  stream: boolean,
  idPrefix: string,
): Promise<Sent[][]> {
  const { backend, workload } = answeringOf(traffic);
  const host = await GatewayHost.start();
  const loop = (await loadLoop("handwritten"))({
    baseUrl: await host.baseUrl(),
    model: SIMULATED_MODEL,
  });
  const runs: Sent[][] = [];
  try {
    if (workload) await host.useWorkload(workload);
    await host.begin(backend, (model) => (call, response) => {
      const headers = {
        "content-type": "application/json",
        [CONVERSATION_HEADER]: call.conversation,
      };
      runs.at(-1)?.push({ headers, body: call.body });
      return model(call, response);
    });
    const { name, conversations } = traffic;
    const play: (job: Job) => Promise<Outcome> =
      (workload ?? conversations)
        ? await prepareOwn(loop, { name, builtIn: workload, conversations })
        : (await loadWorkload("debate"))(loop, { hiddenNames: [] });
    for (let number = 0; number < traffic.runs; number++) {
      runs.push([]);
      const outcome = await play({ id: `${idPrefix}-${number + 1}`, number, stream });
      if (outcome.stop !== "answer")
        throw new Failure(`a run of ${name} failed: ${causeOf(outcome)}`);
    }
    return runs;
  } finally {
    await loop.close();
    await host.gateway.close();
  }
}
