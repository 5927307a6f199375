import { expect, test } from "vitest";
import { runExperiment } from "./experiment.ts";

/** Gives what happened to each process of two rounds, in order. */
async function eventsOf(more) {
  const events = [];
  const { trials } = await runExperiment({
    contestants: [{ name: "a" }, { name: "b" }],
    driver: ({ name }) => ({
      setUp: async () => {},
      run: async (load) => events.push(`${name} ${load}`),
      stop: async () => {},
    }),
    primer: { contestant: { name: "primer" }, loads: ["warm"] },
    rounds: [0, 1].map((index) => ({
      index,
      steps: () => [{ load: "warm" }, { load: "timed", params: {} }],
    })),
    ...more,
  });
  expect(trials.map(({ contestant }) => contestant.name)).toEqual(["a", "b", "a", "b"]);
  return events.join(", ");
}

test("each process warms up, and the order reverses in the second round", async () => {
  expect(await eventsOf({})).toBe(
    "primer warm, a warm, a timed, b warm, b timed, b warm, b timed, a warm, a timed",
  );
});

test("without warm-ups, only the timed steps run", async () => {
  expect(await eventsOf({ warmUp: false })).toBe("a timed, b timed, b timed, a timed");
});
