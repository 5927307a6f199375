import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import type { Job, Outcome } from "../../../../shared/workloads/workload.ts";
import { liveHeapBytes } from "../../../core/heap.ts";
import type { Results, Row } from "../../../core/results.ts";
import { where } from "../../../core/rows.ts";
import { sectionBlocks } from "../../../report/layout.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import type { Stretch } from "./index.ts";
import { growthOf, problemIn, rowsOf, soakSuite } from "./index.ts";
import { holdDebates } from "./work.ts";

const ANSWER: Outcome = { stop: "answer", transcript: null };

/** Soaks a stand-in for the debate in this process, whose heap is really measured. */
async function soak(runOne: (job: Job) => Promise<Outcome>, batches = 5): Promise<Row[]> {
  const lanes = [new AbortController().signal, new AbortController().signal];
  const stretches: Stretch[] = [];
  for (let first = 0; first < batches * 50; first += 50) {
    const batch = { id: "test", first, count: 50, allStreamed: false, timeoutMs: 100 };
    const tally = await holdDebates(runOne, lanes, batch);
    stretches.push({ ...tally, requests: 0, injected: {}, heapBytes: await liveHeapBytes() });
  }
  return rowsOf("planted", {}, stretches);
}

describe("the soak", () => {
  it.each([
    ["text", () => randomBytes(20_000).toString("hex")],
    ["a buffer", () => randomBytes(40_000)],
  ])("catches a listener that each debate leaves behind, holding %s", async (_kind, make) => {
    const rows = await soak(async ({ signal }) => {
      const held = make();
      signal?.addEventListener("abort", () => held.length);
      return ANSWER;
    });
    expect(problemIn(rows)).toContain("The heap of planted grew");
    expect(rows[0]?.metrics.heapGrowthBytesPerDebate).toBeGreaterThan(30_000);
  });

  it("takes garbage for no leak", async () => {
    const rows = await soak(async () => ({ ...ANSWER, transcript: randomBytes(40_000) }));
    expect(problemIn(rows)).toBeUndefined();
  });

  it("leaves the warm-up out of the growth", () => {
    const checkpoints = [1, 2, 3, 4, 5, 6, 7, 8].map((batch) => ({
      debates: batch * 100,
      heapBytes: batch === 1 ? 0 : 5e6 + batch * 700,
    }));
    expect(growthOf(checkpoints)).toEqual({ bytesPerDebate: 7, bytes: 4_200 });
  });

  it("counts a debate that throws and one that never ends as having no named outcome", async () => {
    const rows = await soak(async ({ number }) => {
      if (number === 3) throw new Error("a bug");
      if (number === 4) return { ...ANSWER, stop: "max_steps" };
      return number === 5 ? new Promise(() => {}) : ANSWER;
    }, 1);
    const counts = { debates: 50, stopAnswer: 47, stopMaxSteps: 1, thrown: 1, neverEnded: 1 };
    expect(rows[0]?.metrics).toMatchObject(counts);
    expect(problemIn(rows)).toBe("2 debates on planted had no named outcome (a bug).");
  });

  it("names the end of every debate on handwritten, under faults that the gateway counts", async () => {
    const source = SIMULATED;
    const { rows, problem } = await soakSuite.run({ source, stream: false, quick: true, seed: 1 });
    const { debates, streamedDebates, stopError, requests, faultsInjected } =
      rows[0]?.metrics ?? {};
    expect(problem).toBeUndefined();
    expect([debates, streamedDebates]).toEqual([400, 200]);
    expect(Number(faultsInjected) / Number(requests)).toBeCloseTo(0.05, 1.7);
    const noCredit = where(rows, { part: "fault" }).find(
      ({ params }) => params.fault === "http-429-no-credit",
    );
    expect(stopError).toBe(noCredit?.metrics.faultsInjected);
    expect(sectionBlocks(soakSuite.section({ rows } as Results)).join("\n")).toContain(
      "| handwritten | 400 | 200 |",
    );
  }, 180_000);
});
