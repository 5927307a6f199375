// Times agents with and without the seal, in alternating turns, and prints the ratio of their own time.
// Usage: node scripts/with-node.js scripts/time-seal.ts [ROUNDS], after scripts/install-clients.sh.
import { join } from "node:path";
import { ROOT } from "../bench/core/paths.ts";
import type { Row } from "../bench/core/results.ts";
import { judgeChange } from "../bench/gate/against/tolerances.ts";
import { type Side, timeInTurns } from "../bench/gate/against/turns.ts";
import { loopNamed } from "../bench/registry.ts";
import { readAgentFile } from "../bench/runner/contestants/agent-file.ts";
import { agentSetupOf } from "../bench/runner/contestants/agent-setup.ts";
import { withOwnWork } from "../bench/runner/load/own-work.ts";
import { recordedSource } from "../bench/runner/model-source.ts";
import type { SuiteOptions } from "../bench/runner/options.ts";
import { readRecording } from "../bench/traffic/recording.ts";

const VARIABLES = "NODE_OPTIONS PYTHONPATH NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE";
const UNSEALED = `unset ${VARIABLES} HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy`;
/** The agent then also pays for TLS, as it does in production, and the unsealed side does not. */
const OTHER_HOST = "export OPENAI_BASE_URL=https://provider.invalid/v1; unset OPENAI_API_BASE";

const recording = readRecording(join(ROOT, "examples/bookshop.jsonl"));
const source = recordedSource(recording);
const options: SuiteOptions = { source, stream: false, quick: false, seed: 1 };
const backend = options.source.backendOf(options, "instant", 0);

const table = await withOwnWork(options, async (gateway, { workload: work }) => {
  const lines = [];
  for (const example of ["langchain", "langgraph-python", "handwritten-python"]) {
    const loop = loopNamed(join(ROOT, "examples/agents", example, "agent.json"));
    const setup = agentSetupOf(readAgentFile(loop));
    const side = (name: string, first: string): Side => {
      const file = { ...setup.file, start: `${first}; ${setup.file.start}` };
      return { name, loop, assignment: { loop, work, agent: { ...setup, file } } };
    };
    const sides = [
      side("unsealed", UNSEALED),
      side("sealed", ":"),
      side("sealed, TLS", OTHER_HOST),
    ];
    const [base, ...others] = await timeInTurns(gateway, sides, {
      title: example,
      rounds: Number(process.argv[2] ?? 10),
      warmUpRuns: 32,
      turns: 12,
      turnRuns: 4,
      loadOf: (plan) => ({
        backend,
        plan: { ...plan, concurrency: 1, staggerMs: 0, stream: false },
      }),
    });
    for (const row of others) {
      const { measured, figures } = judgeChange("ownMsPerCall", row, base as Row, {});
      lines.push({
        agent: `${example}, ${row.loop}`,
        "own ms per call": figures?.own,
        unsealed: figures?.base,
        ratio: measured?.value.toFixed(3),
        "95% interval": measured?.interval?.map((end) => end.toFixed(3)).join(" to "),
      });
    }
  }
  return lines;
});
console.table(table);
