// The two example agents in Python, on the conversations of a recording.

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../../core/paths.ts";
import { type AgentName, loopNamed } from "../../../registry.ts";
import { type AgentFile, readAgentFile } from "../../../runner/contestants/agent-file.ts";
import { agentPackages, isFramework } from "../../../runner/contestants/packages.ts";
import type { ModelSource } from "../../../runner/model-source.ts";
import { recordedSource } from "../../../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import type { Suite } from "../../../suites/suite.ts";
import { workloadSuite } from "../../../suites/workload/index.ts";
import { readRecording } from "../../../traffic/recording.ts";
import { HAND_PYTHON, LANGGRAPH_PYTHON, versionsText } from "./rows.ts";

/** Each is in the example folder of its name. */
function pythonAgents(): AgentFile[] {
  return [HAND_PYTHON, LANGGRAPH_PYTHON].map((name) => ({
    ...readAgentFile(loopNamed(join(ROOT, "examples/agents", name, "agent.json"))),
    name,
  }));
}

/** The commands that install what is missing, or is not at its pinned version. */
export function pythonInstalls(agents: readonly AgentFile[] = pythonAgents()): string[] {
  return agents
    .filter((agent) => !hasItsPins(agent))
    .map(({ path, install }) => `(cd "${dirname(path)}" && ${install})`);
}

function hasItsPins(agent: AgentFile): boolean {
  const installed = agentPackages(agent);
  const pins = readFileSync(join(agent.folder, "requirements.txt"), "utf8");
  return [...pins.matchAll(/^([\w-]+)==(\S+)/gm)].every(
    ([, name = "", version]) => installed[name.replaceAll("_", "-").toLowerCase()] === version,
  );
}

export async function runPython(options: SuiteOptions): Promise<Measured> {
  const agents = pythonAgents();
  const { rows, parity, problem, recording } = await (workloadSuite.run as Required<Suite>["run"])({
    ...options,
    source: options.source.kind === "recorded" ? options.source : bookshop(),
    loops: agents.map(({ path }) => path as AgentName),
    stream: false,
  });
  // A run knows an agent by its path, which must not reach the results.
  const named = (text: string): string =>
    agents.reduce((rest, { path, name }) => rest.replaceAll(path, name), text);
  return {
    rows: rows.map((row) => {
      const agent = agents.find(({ path }) => path === row.loop) as AgentFile;
      const packages = Object.entries(agentPackages(agent)).filter(([name]) => isFramework(name));
      return { ...row, loop: agent.name, note: versionsText(Object.fromEntries(packages)) };
    }),
    parity: parity.map(({ loops: [base, other], firstDifference, ...rest }) => ({
      ...rest,
      loops: [named(base), named(other)],
      firstDifference: firstDifference && named(firstDifference),
    })),
    agents: agents.map(({ name, kind }) => ({ name, kind })),
    recording,
    problem: problem && named(problem),
  };
}

function bookshop(): ModelSource {
  return recordedSource(readRecording(join(ROOT, "examples/bookshop.jsonl")));
}
