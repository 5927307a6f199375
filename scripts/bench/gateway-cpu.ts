// Each server gets the same requests of the hand-written loop. The bare server and aimock give one
// fixed reply. The gateway meets the requests first as new ones, and then as in a timed window.

import { Failure } from "../../bench/core/failure.ts";
import type { Table } from "../../bench/core/table.ts";
import { runExperiment, type Step } from "../../bench/runner/experiment.ts";
import { GatewayHost } from "../../bench/runner/host/gateway-host.ts";
import { SIMULATED } from "../../bench/runner/model-source.ts";
import { assignmentOf } from "../../bench/runner/options.ts";
import { Worker, workerDriver } from "../../bench/runner/processes.ts";
import type { Outcome } from "../../shared/workloads/workload.ts";
import { type Call, postAll, SERVER, startServer } from "./client.ts";
import { cpuTable } from "./cpu-table.ts";
import { type Flags, roundsOf } from "./flags.ts";
import { type Workload, workloadsOf } from "./workloads.ts";

interface Load {
  readonly conversations: Call[][];
  /** With this, a new server is started for the workload first. */
  readonly fresh?: Workload;
  /** The conversations that are sent at once. */
  readonly lanes?: number;
}

const SERVERS = ["bare", "aimock", "gateway"] as const;

export async function run(flags: Flags): Promise<Table> {
  const steps: Step<Load>[] = [];
  const workloads = await workloadsOf(flags);
  for (const workload of workloads) {
    for (const stream of flags.quick ? [false] : [false, true]) {
      steps.push(...(await stepsOf(workload, stream)));
    }
  }
  if (!flags.quick) steps.push(...(await pacedSteps(workloads[0] as Workload)));
  let baseUrl = "";
  const { trials } = await runExperiment<{ name: (typeof SERVERS)[number] }, Load, number>({
    contestants: SERVERS.map((name) => ({ name })),
    driver: workerDriver(
      undefined,
      () => SERVER,
      async (worker, { conversations, fresh, lanes }, { name: id }) => {
        if (fresh) {
          const { backend, options } = fresh;
          baseUrl = await startServer(worker, { id, backend, workload: options.workload });
        }
        await worker.api.openWindow();
        await postAll(baseUrl, conversations, lanes);
        return (await worker.api.closeWindow()).cpuMs / conversations.flat().length;
      },
    ),
    rounds: Array.from({ length: roundsOf(flags, 5) }, (_, index) => ({
      title: `round ${index + 1}`,
      index,
      guessMs: steps.flatMap(({ load }) => load.conversations.flat()).length,
      // aimock has no pace of this kind.
      steps: ({ name }) => steps.filter(({ load }) => name !== "aimock" || !load.lanes),
    })),
  });
  return cpuTable(trials, "bare");
}

/** A warm process starts a new server, which meets each text first as new, and then from other users. */
async function stepsOf(workload: Workload, stream: boolean): Promise<Step<Load>[]> {
  const first = { conversations: await capture(workload, stream, "a"), fresh: workload };
  const again = { conversations: await capture(workload, stream, "b") };
  const params = { name: workload.name, mode: stream ? "streamed" : "plain" };
  return [
    { load: first },
    { load: first, params: { ...params, texts: "new" } },
    { load: again },
    { load: again, params: { ...params, texts: "rehearsed" } },
  ];
}

/** The first two turns of 500 debates at once, at the pace of `chat`. The first play rehearses them. */
async function pacedSteps(debates: Workload): Promise<Step<Load>[]> {
  const captured = (await capture(debates, true, "c")).map((calls) => calls.slice(0, 4));
  const conversations = Array.from({ length: 10 }, () => captured).flat();
  const backend = SIMULATED.backendOf(debates.options, "chat", 0);
  const lanes = conversations.length;
  return [
    { load: { conversations, lanes, fresh: { ...debates, backend } } },
    {
      load: { conversations, lanes },
      params: { name: debates.name, mode: "streamed at the pace of chat" },
    },
  ];
}

async function capture(workload: Workload, stream: boolean, idPrefix: string): Promise<Call[][]> {
  const { options, work, backend, runs } = workload;
  const conversations: Call[][] = [];
  const host = await GatewayHost.start();
  if (options.workload) await host.useWorkload(options.workload);
  await host.begin(backend, (model) => (call, response) => {
    const { body, conversation } = call;
    conversations.at(-1)?.push({ path: "/chat/completions", body, conversation });
    return model(call, response);
  });
  const gateway = { api: host, died: new Promise<never>(() => {}) };
  const worker = new Worker(gateway, assignmentOf(options, "handwritten", work));
  try {
    await worker.setUp();
    for (let number = 0; number < runs; number++) {
      conversations.push([]);
      const job = { id: `${idPrefix}-${number + 1}`, number, stream };
      const [outcome] = await worker.play<Outcome>([job]);
      if (outcome?.stop !== "answer") throw new Failure(`a run of ${workload.name} failed.`);
    }
    return conversations;
  } finally {
    await Promise.all([worker.stop(), host.gateway.close()]);
  }
}
