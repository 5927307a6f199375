// How the k6 processes of one test fit together: their shares of it, and when they ran.
import { InputError } from "../../shared/input-error.ts";
import { sum } from "../core/statistics.ts";
import type { Samples } from "./samples.ts";

export type Span = Readonly<Pick<Samples, "firstAt" | "lastAt">>;

export function checkOutputs(outputs: readonly Samples[]): void {
  const testOf = ({ tags: { agent, recording, exported, thinkMs } }: Samples): string =>
    JSON.stringify([agent, recording, exported, thinkMs]);
  const seen = new Map<number, string>();
  for (const output of outputs) {
    const { path, started } = output;
    const first = outputs[0] as Samples;
    if (testOf(output) !== testOf(first)) {
      throw new InputError(
        `${first.path} and ${path} are of different exports. Merge the files of one test.`,
      );
    }
    for (const iteration of started) {
      const other = seen.get(iteration);
      if (other !== undefined) {
        throw new InputError(
          `${other} and ${path} both hold iteration ${iteration}. Name each file once, and give each k6 process an --execution-segment of its own.`,
        );
      }
      seen.set(iteration, path);
    }
  }
}

export function spanOf(outputs: readonly Samples[]): Span {
  return {
    firstAt: Math.min(...outputs.map(({ firstAt }) => firstAt)),
    lastAt: Math.max(...outputs.map(({ lastAt }) => lastAt)),
  };
}

/** The most virtual users that ran at one time. */
export function peakUsers(outputs: readonly Samples[]): number {
  const usersAt = (time: number): number =>
    sum(outputs.map(({ firstAt, lastAt, vus }) => (firstAt <= time && time <= lastAt ? vus : 0)));
  return Math.max(...outputs.map(({ firstAt }) => usersAt(firstAt)));
}

/** The part of the test that the execution segments, such as "0:1/2", hold together. */
export function shareCovered(outputs: readonly Samples[]): number {
  const fraction = (text: string): number => {
    const [above = 0, below = 1] = text.split("/").map(Number);
    return above / below;
  };
  const shares = outputs.map(({ tags: { segment = "0:1" } }) => {
    const [from = 0, to = 1] = segment.split(":").map(fraction);
    return to - from;
  });
  return Number(sum(shares).toFixed(9));
}
