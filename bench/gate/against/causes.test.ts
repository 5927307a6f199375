import { expect, test } from "vitest";
import { newAskerSurvey } from "../../gateway/diagnosis/survey.ts";
import { changeText, explain } from "./causes.ts";
import { judgeChange } from "./tolerances.ts";

const side = (model) => ({
  side: { packages: {} },
  metrics: { runs: 1, turns: 1 },
  surveyed: {
    askers: new Map([
      ["the main agent", { ...newAskerSurvey(), calls: 1, costs: new Map([[model, 1]]) }],
    ]),
    results: new Map(),
    misses: [],
  },
});

function noteOn(metric, pair, model = "a") {
  const rounds = Array(3).fill(pair);
  return explain([judgeChange(metric, rounds, {})], side(model), side("a"), rounds).checks[0].note;
}

const turn = (cpuMsPerTurn, ms) => ({ cpuMsPerTurn, turnP95Ms: ms, "turnMs:tool:search": ms });

test("a wait after a tool is called is not blamed on the tool, nor given as the cause of more CPU", () => {
  const locked = [turn(42, 480), turn(32, 48)];
  expect(noteOn("turnP95Ms", locked)).toContain(
    "from calling the tool search to the next model call grew",
  );
  expect(noteOn("cpuMsPerTurn", locked)).toBe("CPU per turn +31%.");
  expect(noteOn("cpuMsPerTurn", [turn(42, 70), turn(32, 48)])).toContain("from 48 ms to 70 ms");
});

test("another model's count of the same prompts is explained as such", () => {
  const pair = [{ inputTokens: 1_000 }, { inputTokens: 1_400 }];
  expect(noteOn("inputTokens", pair, "b")).toContain("the prompts are the same");
});

test.each([
  [20, "+47 kB"],
  [60, "+47 kB"],
  [470, "+10%"],
])("from %i kB kept, the change is given in the unit of its bound", (before, text) => {
  const pair = [{ heldKbPerTurn: before + 47 }, { heldKbPerTurn: before }];
  expect(changeText(judgeChange("heldKbPerTurn", Array(3).fill(pair), {}))).toBe(text);
});
