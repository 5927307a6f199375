// What the parts of a run have found so far. One that fails on a loop costs only that loop's rows.
import { errorText } from "../../../../shared/text/strings.ts";
import { Failure } from "../../../core/failure.ts";
import type { Parity, Row, Unsupported } from "../../../core/results.ts";
import { notify } from "../../../core/terminal.ts";
import type { LoopName } from "../../../registry.ts";
import { admit } from "../../../runner/load/admit.ts";
import type { Measured } from "../../../runner/options.ts";

const PARTS = [
  "overhead",
  "debate",
  "surplus",
  "cache",
  "context",
  "faults",
  "triage",
  "footprint",
] as const;

export type Part = (typeof PARTS)[number];

export class Collector {
  readonly rows: Row[] = [];
  readonly #parity = new Map<string, Parity>();
  readonly #unsupported: Unsupported[] = [];
  readonly #problems = new Set<string>();

  /** Gives those of `loops` that can give this form of reply, and notes the rest. */
  async able(suite: Part, loops: readonly LoopName[], stream: boolean): Promise<LoopName[]> {
    const admission = await admit(loops, [stream ? "stream" : "plain"], { suite, stream });
    this.#unsupported.push(...admission.unsupported);
    for (const problem of admission.problems) this.#problems.add(problem);
    return admission.loops;
  }

  add(suite: Part, { rows, parity = [], problem }: Partial<Measured> & { rows: Row[] }): void {
    this.rows.push(...rows.map((row) => ({ ...row, params: { suite, ...row.params } })));
    for (const pair of parity) {
      const known = this.#parity.get(pair.loops.join());
      this.#parity.set(pair.loops.join(), {
        ...pair,
        runs: pair.runs + (known?.runs ?? 0),
        firstDifference: known?.firstDifference ?? pair.firstDifference,
        difference: known?.difference ?? pair.difference,
      });
    }
    if (problem) this.#problems.add(`${suite}: ${problem}`);
  }

  lose(suite: Part, loops: readonly LoopName[], error: unknown): void {
    const problem = `${suite} has no rows for ${loops.join(", ")}: ${errorText(error)}`;
    notify(problem);
    this.#problems.add(problem);
  }

  /** Sorts the rows by part, and then in the order of `loops`, whichever ended first. */
  measured(loops: readonly string[]): Measured {
    const problem = [...this.#problems].join("\n");
    if (this.rows.length === 0) throw new Failure(problem);
    const rows = this.rows.toSorted(
      (a, b) =>
        PARTS.indexOf(a.params.suite as Part) - PARTS.indexOf(b.params.suite as Part) ||
        Number(b.params.stream) - Number(a.params.stream) ||
        loops.indexOf(a.loop) - loops.indexOf(b.loop),
    );
    return {
      rows,
      parity: [...this.#parity.values()],
      ...(this.#unsupported.length > 0 && { unsupported: this.#unsupported }),
      ...(problem && { problem }),
    };
  }
}
