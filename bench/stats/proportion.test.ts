import { expect, test } from "vitest";
import { seededRandom } from "../../shared/random.ts";
import { proportion } from "./proportion.ts";

test.each([
  [81, 263, 0.2553, 0.3662],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [20, 20, 0.8389, 1],
])("%i of %i lies between %f and %f", (count, trials, low, high) => {
  expect(proportion(count, trials).interval).toEqual([
    expect.closeTo(low, 4),
    expect.closeTo(high, 4),
  ]);
});

test("no trials give no rate", () => {
  expect(proportion(0, 0)).toBeNull();
});

test.each([4, 16, 100])(
  "with %i trials, the interval covers about 19 in 20 true rates",
  (trials) => {
    const random = seededRandom(`coverage ${trials}`);
    const covered = Array.from({ length: 10_000 }, random).filter((truth) => {
      const count = Array.from({ length: trials }, random).filter((draw) => draw < truth).length;
      const [low, high] = proportion(count, trials).interval;
      return low <= truth && truth <= high;
    });
    expect(covered.length / 10_000).toBeGreaterThan(0.94);
    expect(covered.length / 10_000).toBeLessThan(0.97);
  },
);
