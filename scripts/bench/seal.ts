// Times the example agents with and without the seal, in alternating rounds.
import { join } from "node:path";
import { ratioOf } from "../../bench/core/comparison.ts";
import { Failure } from "../../bench/core/failure.ts";
import { figure, ratioText } from "../../bench/core/numbers.ts";
import { ROOT } from "../../bench/core/paths.ts";
import type { Row } from "../../bench/core/results.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";
import { loopNamed } from "../../bench/registry.ts";
import { readAgentFile } from "../../bench/runner/contestants/agent-file.ts";
import { agentSetupOf } from "../../bench/runner/contestants/agent-setup.ts";
import { byRow, runExperiment } from "../../bench/runner/experiment.ts";
import { closedLoadDriver } from "../../bench/runner/load/closed-load.ts";
import { type Timing, withGateway } from "../../bench/runner/processes.ts";
import { figuresOf } from "../../bench/suites/workload/index.ts";
import { type Flags, roundsOf } from "./flags.ts";
import { recordedWorkload, type Workload } from "./workloads.ts";

const EXAMPLES = ["langchain", "langgraph-python", "handwritten-python"];
const VARIABLES = "NODE_OPTIONS PYTHONPATH NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE";

/** Each of these shell commands runs before an agent's own. */
const PREAMBLES = {
  unsealed: `unset ${VARIABLES} HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy`,
  sealed: ":",
  // The agent then also pays for TLS, as it does in production, and the unsealed side does not.
  "sealed, TLS": "export OPENAI_BASE_URL=https://provider.invalid/v1; unset OPENAI_API_BASE",
};

export async function run(flags: Flags): Promise<Table> {
  const workload = await recordedWorkload();
  const lines: { name: string; base: Row; other: Row }[] = [];
  for (const example of flags.quick ? EXAMPLES.slice(0, 1) : EXAMPLES) {
    const rows = await measure(example, workload, flags);
    const broken = rows.find(({ metrics }) => metrics.failures);
    if (broken) throw new Failure(`${example}, ${broken.loop}, failed: ${broken.note}`);
    const [base, ...others] = rows as [Row, ...Row[]];
    lines.push(...others.map((other) => ({ name: `${example}, ${other.loop}`, base, other })));
  }
  return tableOf(lines, [
    { title: "Agent", align: "left", cell: ({ name }) => name },
    { title: "Own ms a call", cell: ({ other }) => figure(other.metrics.ownMsPerCall, 2) },
    { title: "Unsealed", cell: ({ base }) => figure(base.metrics.ownMsPerCall, 2) },
    { title: "Ratio (95% interval)", cell: (pair) => ratioText(ratioOf(pair, "ownMsPerCall")) },
  ]);
}

async function measure(example: string, { work, backend }: Workload, flags: Flags): Promise<Row[]> {
  const loop = loopNamed(join(ROOT, "examples/agents", example, "agent.json"));
  const setup = agentSetupOf(readAgentFile(loop));
  const preambles = Object.entries(PREAMBLES).slice(0, flags.quick ? 2 : undefined);
  const contestants = preambles.map(([name, preamble]) => {
    const file = { ...setup.file, start: `${preamble}; ${setup.file.start}` };
    return { name, assignment: { loop, work, agent: { ...setup, file } } };
  });
  const size = { runs: flags.quick ? 2 : 48, concurrency: 1, firstNumber: 0, staggerMs: 0 };
  const load = { backend, plan: { ...size, idPrefix: "seal", stream: false } };
  const { trials } = await withGateway((gateway) =>
    runExperiment<(typeof contestants)[0], typeof load, Timing>({
      contestants,
      driver: closedLoadDriver(gateway, ({ assignment }) => assignment),
      rounds: Array.from({ length: roundsOf(flags, 10) }, (_, index) => ({
        title: example,
        index,
        steps: () => [{ load }, { load, params: {} }],
      })),
    }),
  );
  return byRow(trials).map((own) => ({
    loop: own[0].contestant.name,
    params: {},
    ...figuresOf(own.map(({ result }) => result)),
  }));
}
