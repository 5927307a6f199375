import { expect, test } from "vitest";
import { DIFFERENCES } from "../runner/contestants/peers.ts";
import { results } from "../study/answer/fixtures/results.ts";
import { faultsSuite } from "../study/suites/faults/index.ts";
import { suiteSummary, userReport } from "./report.ts";
import { withUnlikeMarkdown } from "./unlike.ts";

const renderReport = (entries) => userReport(entries, { folderFromReport: "" }).front;

function faultsOf(...loops: string[]) {
  const rows = loops.map((loop) => ({
    loop,
    params: { fault: "http-500", stream: true, watchMs: 1 },
    metrics: { recovered: Number(loop === "handwritten"), stopped: Number(loop !== "handwritten") },
  }));
  return { ...results("faults", rows), view: faultsSuite };
}

test("any suite marks a peer and says why, in the terminal and in the report", () => {
  const entry = faultsOf("handwritten", "strands");
  for (const text of [suiteSummary(entry), renderReport([entry])]) {
    expect(text).toContain("strands ᵃᵇᶜ");
    expect(text).not.toMatch(/strands(?!`? ᵃᵇᶜ|-agents)/);
    expect(text).toContain(DIFFERENCES.lastCall.note);
    expect(text).not.toContain(DIFFERENCES.anthropic.note);
  }
  expect(renderReport([faultsOf("handwritten")])).not.toContain("Not like for like");
});

test("a name is marked, and not a longer name, a version, a command or a link", () => {
  const others = "`pi-cache`, pi-ai, api, `--loops pi`, pi 1.10.0 and [this](docs/pi)";
  const blocks = ["## pi", "`pi` is fast.", "| pi | 1.28 |", others];
  expect(withUnlikeMarkdown(blocks, [faultsOf("pi")])).toEqual([
    "## pi",
    "`pi` ᵃᵇ is fast.",
    "| pi ᵃᵇ | 1.28 |",
    `Not like for like: ᵃ ${DIFFERENCES.fetch.note} ᵇ ${DIFFERENCES.streams.note}`,
    others,
  ]);
});
