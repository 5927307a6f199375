// The gateway's CPU time for a call, beside that of other servers on the same requests.
import { createRequire } from "node:module";
import { Pool } from "undici";
import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { Failure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import { sum } from "../../core/statistics.ts";
import { notify } from "../../core/terminal.ts";
import { byRow, type Contestant, runExperiment, type Step } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type Worker, workerDriver } from "../../runner/processes.ts";
import type { Suite } from "../suite.ts";
import { capture, type Sent } from "./capture.ts";
import { growing, HISTORY_LENGTHS } from "./growth.ts";
import { cpuRow } from "./rows.ts";
import { AIMOCK, SERVERS } from "./servers.ts";
import { type Answering, answeringOf, checkTraffic, type Traffic, trafficsOf } from "./traffic.ts";
import { section, summary } from "./view.ts";

interface Load {
  readonly runs: readonly (readonly Sent[])[];
  /** With this, a new server is started first. */
  readonly answering?: Answering;
}

const LANES = 10;

export const gatewayCpuSuite: Suite = {
  question:
    "How much CPU time does the gateway take for a call, beside a bare server and a mock server?",
  command: "loop-bench run --suite gateway-cpu --recording FILE",
  leftOut: () => "it measures the gateway, and not a loop",
  check: (options) => checkTraffic("gateway-cpu", options),
  run,
  summary,
  section,
};

async function run(options: SuiteOptions): Promise<Measured> {
  const { quick, rounds = quick ? 2 : STEADY_ROUNDS } = options;
  const { traffics, recording } = trafficsOf(options, quick ? 5 : 50);
  notify("Capturing the requests of the hand-written loop.");
  const steps: Step<Load>[] = [];
  for (const traffic of traffics) steps.push(...(await stepsOf(traffic)));
  steps.push(...growthSteps(quick ? 2 : 20));

  const addresses = new Map<Worker, string>();
  const work = new URL("./servers.ts", import.meta.url);
  const { trials } = await runExperiment<Contestant, Load, Metrics>({
    contestants: installedServers().map((name) => ({ name })),
    driver: workerDriver(
      undefined,
      ({ name }) => ({ name: `the ${name} server`, work, settings: name }),
      async (worker, { runs, answering }) => {
        if (answering)
          addresses.set(worker, String(await worker.play([{ id: "start", ...answering }])));
        return timed(worker, addresses.get(worker) ?? "", runs);
      },
    ),
    rounds: Array.from({ length: rounds }, (_, index) => ({
      title: `round ${index + 1} of ${rounds}`,
      index,
      guessMs: sum(steps.map(({ load }) => load.runs.flat().length)),
      steps: () => steps,
    })),
  });
  const rows = byRow(trials).map((own) => cpuRow(own, ["cpuMsPerCall", "cpuUsPerKb"]));
  return { rows, parity: [], recording };
}

/** A warm process starts a new server, which meets each text for the first time, and then again. */
async function stepsOf(traffic: Traffic): Promise<Step<Load>[]> {
  const answering = answeringOf(traffic);
  const steps: Step<Load>[] = [];
  for (const stream of [false, true]) {
    const [first, again] = [
      await capture(traffic, stream, "a"),
      await capture(traffic, stream, "b"),
    ];
    const params = { workload: traffic.name, stream };
    steps.push(
      { load: { runs: first, answering } },
      { load: { runs: first, answering }, params: { ...params, pass: 1 } },
      { load: { runs: again }, params: { ...params, pass: 2 } },
    );
  }
  return steps;
}

/** The first request of each conversation is not timed, since all of it is new. The first length runs twice, to warm up. */
function growthSteps(turns: number): Step<Load>[] {
  const answering = answeringOf({ name: "growth", runs: 0 });
  return HISTORY_LENGTHS.flatMap((messages, at) => {
    const runs = growing(messages, turns);
    return [
      ...(at === 0 ? [{ load: { runs, answering } }] : []),
      { load: { runs: runs.map((requests) => requests.slice(0, 1)), answering } },
      { load: { runs: runs.map((requests) => requests.slice(1)) }, params: { messages } },
    ];
  });
}

function installedServers(): string[] {
  const names = Object.keys(SERVERS);
  try {
    createRequire(import.meta.url).resolve(AIMOCK);
    return names;
  } catch {
    notify(`${AIMOCK} is not installed, so it is left out.`);
    return names.filter((name) => name !== "aimock");
  }
}

async function timed(server: Worker, baseUrl: string, runs: Load["runs"]): Promise<Metrics> {
  const pool = new Pool(new URL(baseUrl).origin);
  const waiting = runs.values();
  async function lane(): Promise<void> {
    for (const requests of waiting) {
      for (const sent of requests) {
        const { statusCode, body } = await pool.request({
          method: "POST",
          path: "/v1/chat/completions",
          ...sent,
        });
        const reply = await body.text();
        if (statusCode !== 200) throw new Failure(`a server refused a request: ${reply}`);
      }
    }
  }
  await server.api.openWindow();
  await Promise.all(Array.from({ length: LANES }, lane)).catch(async (error: unknown) => {
    await pool.destroy();
    throw error;
  });
  const { cpuMs } = await server.api.closeWindow();
  await pool.destroy();
  const sizes = runs.flat().map(({ body }) => body.length);
  return {
    calls: sizes.length,
    cpuMsPerCall: cpuMs / sizes.length,
    cpuUsPerKb: (cpuMs * 1e6) / sum(sizes),
  };
}
