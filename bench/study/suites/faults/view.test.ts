import { expect, test } from "vitest";
import { shiftFindings } from "./view.ts";

test("only a loop whose clean run takes other steps is said to meet other faults", () => {
  const row = (loop, modelCalls, extraCalls) => ({
    loop,
    params: {},
    metrics: { modelCalls, extraCalls },
  });
  expect(shiftFindings([row("usual", 6, 2), row("longer", 4, -1), row("longer", 5, 0)])).toEqual([
    expect.stringMatching(/^`longer` takes 5 calls .* not 4\./),
  ]);
});
