// Benchmarks of loop-bench itself, for its developers. Each prints one table, and stores nothing.
import { Argument, Command } from "commander";
import { userPath, wholeNumber } from "../../bench/cli/values.ts";
import { exitOnSignals } from "../../bench/core/system.ts";
import { type Table, terminalTable } from "../../bench/core/table.ts";
import type { Flags } from "./flags.ts";

const BENCHMARKS = {
  "gateway-cpu": "the gateway's CPU time for a call, beside a bare server and aimock",
  "gateway-load": "the time that forwarding adds, and how the gateway's heap and time grow",
  "loop-cpu": "the hand-written loop's CPU time for a call, beside the floor and the peers",
  "loop-pace": "the same at the pace of a real model, also on the peers' HTTP client",
  traffic: "how importing, loading and finding a request slow down as a recording grows",
  import: "the time and memory of each reader of logs, at 10 and 100 MB",
  gate: "how often the gate fails good code or misses a planted regression (over an hour)",
  seal: "the time that the seal adds to an agent (after scripts/install-clients.sh)",
};

const list = Object.entries(BENCHMARKS).map(([name, subject]) => `  ${name.padEnd(14)}${subject}`);

await new Command("npm run bench:self --")
  .addArgument(new Argument("[name]").choices(Object.keys(BENCHMARKS)))
  .option("--quick", "only show that the benchmark works, in seconds")
  .option(
    "--rounds <n>",
    "for gate, seal, gateway-cpu, loop-cpu and loop-pace",
    wholeNumber(1, 100),
  )
  .option("--only <pattern>", "for gate and import: only the rows whose names match")
  .option("--recording <file>", "for gateway-cpu and loop-cpu; default: the bookshop", userPath)
  .addHelpText("after", `\nBenchmarks:\n${list.join("\n")}`)
  .action(async (name: string | undefined, flags: Flags, command: Command) => {
    if (!name) command.help();
    exitOnSignals();
    const benchmark: { run(flags: Flags): Promise<Table> } = await import(`./${name}.ts`);
    console.log(terminalTable(await benchmark.run(flags)));
  })
  .parseAsync();
