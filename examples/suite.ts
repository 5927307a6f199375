// A very small run of the debate suite, from code. Usage: node examples/suite.ts [LOOP...]
import { runSuite } from "agent-loop-bench/suite";

const named = process.argv.slice(2);
const { rows, problem } = await runSuite("debate", {
  loops: named.length > 0 ? named : ["handwritten", "langgraph"],
  profile: "instant",
  concurrency: [2],
  rounds: 1,
  quick: true,
});
for (const { loop, metrics } of rows)
  console.log(`${loop}: ${metrics.cpuMsPerCall} ms of CPU a call`);
if (problem) {
  console.error(problem);
  process.exitCode = 1;
}
