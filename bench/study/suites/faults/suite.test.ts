import { describe, expect, it } from "vitest";
import { InputError } from "../../../../shared/input-error.ts";
import type { Results, Row } from "../../../core/results.ts";
import { sectionBlocks } from "../../../report/layout.ts";
import type { ModelSource } from "../../../runner/model-source.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import type { SuiteOptions } from "../../../runner/options.ts";
import { FAULT_NAMES, FAULTS } from "./catalogue.ts";
import { OUTCOMES, type Outcome } from "./grade.ts";
import { faultsSuite, problemIn, recoveryOf } from "./index.ts";

const OPTIONS: SuiteOptions = {
  source: SIMULATED,
  stream: false,
  quick: true,
  seed: 1,
};

function row(loop: string, fault: string, outcome: Outcome, extraCalls: number): Row {
  const timer = fault === "tool-hangs" && { timerMs: 1_000 };
  const params = { fault, stream: false, watchMs: 5_000, ...timer };
  return { loop, params, metrics: { [outcome]: 1, extraCalls }, note: "why" };
}

describe("the faults suite", () => {
  it("finds that handwritten recovers from every fault that allows it", async () => {
    const { rows, problem } = await faultsSuite.run({ ...OPTIONS, loops: ["handwritten"] });
    const outcomes = rows.map(({ params, metrics }) => [
      params.fault,
      OUTCOMES.filter((outcome) => metrics[outcome] === 1),
    ]);
    expect(outcomes).toEqual(
      FAULT_NAMES.map((name) => [name, [FAULTS[name].fatal ? "stopped" : "recovered"]]),
    );
    expect(rows.find(({ params }) => params.fault === "http-500")?.metrics.extraCalls).toBe(2);
    expect(problem).toBeUndefined();
  });

  it("leaves the fatal faults out of those that can be recovered from", () => {
    const rows = FAULT_NAMES.map((name) =>
      row("a", name, name === "http-500" ? "recovered" : "stopped", 0),
    );
    expect(recoveryOf(rows)).toEqual({ recovered: 1, recoverable: 33 });
  });

  it("fails the run for handwritten alone", () => {
    expect(problemIn([row("langgraph", "tool-hangs", "hung", 0)])).toBeUndefined();
    expect(problemIn([row("handwritten", "http-401", "stopped", 0)])).toBeUndefined();
    expect(problemIn([row("handwritten", "tool-hangs", "hung", 0)])).toContain("tool-hangs");
    expect(problemIn([row("handwritten", "http-500", "silentlyWrong", 0)])).toContain("http-500");
    expect(problemIn([row("handwritten", "http-401", "thrown", 0)])).toContain("http-401");
  });

  it("computes the matrix and the totals, with and without the faults that need a timer", () => {
    const rows = [
      row("a", "tool-hangs", "recovered", 1),
      row("a", "http-500", "recovered", 2),
      row("b", "tool-hangs", "hung", -3),
      row("b", "http-500", "recovered", 4),
    ];
    const text = sectionBlocks(faultsSuite.section({ rows } as Results)).join("\n");
    expect(text).toContain("| a | 2 of 2 | 0 | 0 | 0 | 2 |\n| b | 1 of 2 | 0 | 1 | 0 | 4 |");
    expect(text).toContain("| a | 1 of 1 | 0 | 0 | 0 | 2 |\n| b | 1 of 1 | 0 | 0 | 0 | 4 |");
    expect(text).toContain(
      "| tool-hangs † | A tool never returns, once. | recovered (+1) | hung (-3) |",
    );
  });

  it("refuses a real model, and ignores flags that do not apply", () => {
    for (const kind of ["live", "recorded"]) {
      const source = { kind } as ModelSource;
      expect(() => faultsSuite.check?.({ ...OPTIONS, source })).toThrow(InputError);
    }
    expect(() => faultsSuite.check?.({ ...OPTIONS, concurrency: [1], rounds: 3 })).not.toThrow();
  });
});
