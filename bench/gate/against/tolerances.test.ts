import { expect, test } from "vitest";
import { normal, seededRandom } from "../../../shared/random.ts";
import { acceptedIn, judgeChange } from "./tolerances.ts";

test("four looks at a change that lies on its bound decide wrongly in under 5% of runs", () => {
  const random = seededRandom("looks");
  const decided = Array.from({ length: 1_000 }, () => {
    const rounds = Array.from({ length: 12 }, () => [
      { cpuMsPerTurn: 110 + 5 * normal(random) },
      { cpuMsPerTurn: 100 },
    ]);
    return [3, 5, 8, 12].some(
      (look) =>
        judgeChange("cpuMsPerTurn", rounds.slice(0, look), {}, 4).verdict !== "inconclusive",
    );
  });
  expect(decided.filter(Boolean).length).toBeLessThan(50);
});

test.each([
  [{ heldKbPerTurn: 30 }, { heldKbPerTurn: -2 }, "pass"],
  [{ heldKbPerTurn: 900 }, { heldKbPerTurn: 0 }, "fail"],
  [{ heldKbPerTurn: null }, { heldKbPerTurn: 0 }, "unmeasured"],
])("%j against %j is a %s", (now, then, verdict) => {
  expect(judgeChange("heldKbPerTurn", Array(3).fill([now, then]), {}).verdict).toBe(verdict);
});

test("the newest commit's trailer stands", () => {
  const messages =
    "B\n\nLoop-Bench-Accept: cost=40\nA\n\nloop-bench-accept: cost=9, modelCalls=5%\n";
  expect(acceptedIn(messages)).toEqual({ cost: 40, modelCalls: 5 });
  expect(acceptedIn("Loop-Bench-Accept: cost=9\nLoop-Bench-Accept: costs=90")).toEqual({ cost: 9 });
});
