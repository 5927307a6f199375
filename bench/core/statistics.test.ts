import { expect, test } from "vitest";
import { normal, seededRandom } from "../../shared/random.ts";
import {
  differenceOf,
  estimate,
  estimateRatio,
  percentile,
  proportion,
  samplesNeededFor,
  tCritical,
} from "./statistics.ts";

test("percentiles go by nearest rank", () => {
  expect([0, 50, 99].map((p) => percentile([1000, 90, 200], p))).toEqual([90, 200, 1000]);
  expect(percentile([], 50)).toBeNull();
  expect([95, 99].map(samplesNeededFor)).toEqual([20, 100]);
});

test.each([
  [1, 12.706],
  [2, 4.303],
  [4, 2.776],
  [9, 2.262],
  [30, 2.042],
])("t for %i degrees of freedom is %f", (df, t) => {
  expect(tCritical(df)).toBeCloseTo(t, 3);
});

test("one round gives no interval, and a round that one side lacks is left out", () => {
  expect(estimate([2]).interval).toBeNull();
  expect(estimateRatio([4, null, 9], [2, 5, 1]).value).toBeCloseTo(Math.sqrt(18));
  expect(estimateRatio([null], [1])).toBeNull();
});

const NOISES = {
  "log-normal": (random) => Math.exp(0.3 * normal(random)),
  exponential: (random) => 1 - Math.log(1 - random()),
  "rare stalls": (random) => (1 + 0.05 * random()) * (random() < 0.1 ? 3 : 1),
};

// With a stall that strikes only some processes, two or three rounds are too few. The method says so.
const CASES = Object.keys(NOISES).flatMap((name) =>
  (name === "rare stalls" ? [5, 10] : [2, 5, 10]).map((rounds) => [name, rounds]),
);

test.each(CASES)(
  "with %s noise and %i rounds, the interval of a p95 ratio covers the truth at least 93% of the time",
  (name, rounds) => {
    const random = seededRandom(`${name} ${rounds}`);
    const noise = () => NOISES[name](random);
    // Each process has its own luck, each round its own weather, and each sample its own tail.
    const p95 = (scale) => scale * noise() * percentile(Array.from({ length: 20 }, noise), 95);
    const trials = 2_000;
    let covered = 0;
    let found = 0;
    for (let trial = 0; trial < trials; trial++) {
      const weather = Array.from({ length: rounds }, noise);
      const [low, high] = estimateRatio(
        weather.map((w) => p95(10 * w)),
        weather.map(p95),
      ).interval;
      if (low <= 10 && 10 <= high) covered++;
      if (low > 1) found++;
    }
    expect(covered / trials).toBeGreaterThanOrEqual(0.93);
    if (rounds > 2) expect(found / trials).toBeGreaterThan(0.9);
  },
);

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

test("a difference of proportions has the interval of Newcombe's worked example", () => {
  const { interval } = differenceOf(proportion(56, 70), proportion(48, 80));
  expect(interval.map((end) => end.toFixed(4))).toEqual(["0.0524", "0.3339"]);
});
