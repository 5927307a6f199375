import { describe, expect, test } from "vitest";
import { ANSWER, observations, play, toolOf } from "../../loops/conformance/harness.ts";
import { reply } from "../../loops/conformance/mock-provider.ts";
import { SUBJECTS } from "../../testing/own-loops.ts";
import { REPEAT_NOTICE, repeatGuard } from "./repeat-guard.ts";

const calling = (...calls) => reply({ calls: calls.map(([name, args]) => ({ name, args })) });
const TOLD = `Error: look was denied, and did not run: ${REPEAT_NOTICE}`;

function countingTools() {
  let runs = 0;
  return ["look", "other"].map((name) => toolOf(name, () => `run ${++runs}`));
}

describe.each(SUBJECTS)("$name", (subject) => {
  test("an identical call does not run again, whatever the order of its keys", async () => {
    const script = [
      calling(["look", { a: 1, b: 2 }], ["look", { a: 1, b: 2 }]),
      calling(["look", { a: 1, b: 3 }]),
      calling(["other", { a: 1, b: 2 }]),
      calling(["look", { b: 2, a: 1 }]),
      ANSWER,
    ];
    const setting = { tools: countingTools(), beforeTool: repeatGuard() };
    const { result, requests } = await play(subject, script, setting);
    expect(observations(result)).toEqual(["run 1", TOLD, "run 2", "run 3", TOLD]);
    expect(requests.at(-1).body.messages.at(-1).content).toBe(TOLD);
    expect(result.stop).toBe("answer");
  });

  test("a model that ignores the guard still ends at the step limit", async () => {
    const { result } = await play(subject, [calling(["look", {}])], {
      tools: countingTools(),
      beforeTool: repeatGuard(2),
      limits: { maxSteps: 4 },
    });
    expect(observations(result).slice(0, 3)).toEqual(["run 1", "run 2", TOLD]);
    expect(result.stop).toBe("max_steps");
  });
});
