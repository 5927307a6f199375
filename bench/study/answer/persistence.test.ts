import { expect, test } from "vitest";
import { HAND, STOCK, TUNED } from "./evidence.ts";
import { crashFindings, forkFindings, measuredSteps, storageFindings } from "./persistence.ts";

function stored(part, byLoop) {
  const rows = Object.entries(byLoop).map(([loop, metrics]) => ({
    loop,
    params: { part, store: loop === HAND ? "journal" : "sqlite" },
    metrics,
  }));
  return [{ suite: "durability", rows }];
}

const CANNOT = { forks: 0, forked: 0 };
const ALL = { forks: 10, forked: 10 };

test("forks are judged by those that were run, and by stock LangGraph's first", () => {
  const [same] = forkFindings(stored("fork", { [HAND]: CANNOT, [TUNED]: ALL, [STOCK]: ALL }));
  expect(same.lead).toBe(TUNED);
  expect(same.text).toMatch(
    /10 of 10 forks on stock LangGraph finish.*hand-written loop cannot fork/,
  );
  const flawed = { forks: 10, forked: 9 };
  const [apart] = forkFindings(stored("fork", { [HAND]: CANNOT, [TUNED]: ALL, [STOCK]: flawed }));
  expect(apart.lead).toBe("open");
  expect(apart.text).toContain(
    "9 of 10 forks on stock LangGraph (10 of 10 forks on tuned LangGraph)",
  );
});

test("older results speak of tuned LangGraph, and not of forks", () => {
  const kills = { kills: 5, finished: 5 };
  const older = stored("crash", { [HAND]: kills, [TUNED]: kills });
  expect(crashFindings(older)[0].text).toContain("5 of 5 on tuned LangGraph");
  expect(forkFindings(older)).toEqual([]);
});

test("sizes are found with stock LangGraph alone", () => {
  const stock = { [STOCK]: { bytesAt50Steps: 3e7 } };
  expect(measuredSteps(stored("crash", stock))).toBe(50);
  const [size] = storageFindings(stored("crash", { [HAND]: { bytesAt50Steps: 8e4 }, ...stock }));
  expect(size).toMatchObject({
    lead: HAND,
    text: expect.stringContaining("MB on stock LangGraph"),
  });
});
