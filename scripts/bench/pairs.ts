// Pairs of figures from one run, and the timing of a function.
import { Bench, type Statistics } from "tinybench";
import { figure } from "../../bench/core/numbers.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";

export type Pair = readonly [measure: string, first: number, second: number];

export function pairTable(pairs: readonly Pair[], first: string, second: string): Table {
  return tableOf(pairs, [
    { title: "Measure", align: "left", cell: ([measure]) => measure },
    { title: first, cell: ([, value]) => figure(value, 2) },
    { title: second, cell: ([, , value]) => figure(value, 2) },
    { title: "Ratio", cell: ([, a, b]) => `${figure(b / a, 2)}×` },
  ]);
}

/** Times `work` in milliseconds, each time on a new input. A fifth as many calls warm it up. */
export async function timeOf<Input>(
  iterations: number,
  newInput: () => Input,
  work: (input: Input) => unknown,
): Promise<Statistics> {
  const warmupIterations = Math.ceil(iterations / 5);
  const bench = new Bench({ iterations, time: 0, warmupIterations, warmupTime: 0, throws: true });
  let input: Input;
  bench.add("work", () => work(input), {
    async: true,
    beforeEach(): void {
      input = newInput();
    },
  });
  const result = (await bench.run())[0]?.result;
  if (result?.state !== "completed") throw new Error(`the timing ended as ${result?.state}`);
  return result.latency;
}
