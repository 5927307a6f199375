import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { projectWith, ROOT, runCli, TINY_RUN, tempFolder } from "../../../testing/cli.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import { callTimeMs, PROFILES } from "../../gateway/profiles.ts";
import { Gateway } from "../../gateway/server.ts";
import { breakEven, roughly } from "./prediction.ts";

const TINY_LOAD = [...TINY_RUN, "--suite", "load", "--loops", "handwritten,langgraph"];
const RUN_TIMEOUT_MS = 150_000;

test(
  "a streamed run counts calls on the wire, proves parity and reports its one round",
  async () => {
    const out = tempFolder();
    const { code, stderr } = await runCli([...TINY_LOAD, "--stream", "--out", out]);
    expect(code, stderr).toBe(0);
    const { rows, parity } = JSON.parse(readFileSync(join(out, "load.json"), "utf8"));
    expect(rows.map(({ loop, params }) => `${loop} ${params.load}`)).toEqual(
      ["handwritten", "langgraph"].flatMap((loop) =>
        ["unloaded", "closed", "open"].map((load) => `${loop} ${load}`),
      ),
    );
    for (const { metrics } of rows) {
      expect(metrics).toMatchObject({
        modelCalls: 20,
        failures: 0,
        untimedFailures: 0,
        timeouts: 0,
      });
      for (const name of ["slowdown", "peakRssMb", "gatewayCpuShare", "generatorCpuShare"]) {
        expect(metrics[name], name).toBeGreaterThan(0);
      }
    }
    expect(rows[1].metrics.meanConcurrency).toBeCloseTo(2, 0);
    expect(parity).toMatchObject([{ required: true, runs: 11, firstDifference: null }]);
    expect(readFileSync(join(out, "REPORT.md"), "utf8")).toContain("There was one round");
  },
  RUN_TIMEOUT_MS,
);

test(
  "a search measures the cost of a call, predicts from it, and repeats its levels in each round",
  async () => {
    const out = tempFolder();
    const flags = ["--quick", "--rounds", "2", "--no-warm-up", "--loops", "langgraph-stock"];
    flags.push("--recording", join(ROOT, "examples/bookshop.jsonl")); // Its runs are short.
    const { code, stdout, stderr } = await runCli([
      "run",
      "--suite",
      "load",
      ...flags,
      "--out",
      out,
    ]);
    expect(code, stderr).toBe(0);
    const { rows } = JSON.parse(readFileSync(join(out, "load.json"), "utf8"));
    const full = rows.find(({ params }) => params.load === "saturated");
    const levels = rows.filter(({ params }) => params.load === "closed");
    expect(full.rounds).toHaveLength(2);
    expect(full.metrics.liveHeapMb).toBeGreaterThan(10);
    expect(full.metrics.liveHeapMb).toBeLessThan(full.metrics.peakRssMb);
    expect(levels.filter(({ rounds }) => rounds.length > 1).length).toBeGreaterThan(0);
    expect(levels[0].metrics.modelMsPerCall).toBeCloseTo(50);
    const predicted = roughly(breakEven(full.metrics.cpuMsPerCall, 50));
    expect(stdout).toMatch(new RegExp(`langgraph-stock +${predicted} `));
  },
  RUN_TIMEOUT_MS,
);

test(
  "a prompt that differs between the loops fails the run, and nothing is stored",
  async () => {
    const root = projectWith(
      "bench/runner/worker/serve.ts",
      "[evidenceSearch(loadCorpus(corpus))]",
      "[{ ...evidenceSearch(loadCorpus(corpus)), description: String(process.pid) }]",
    );
    const out = tempFolder();
    const { code, stderr } = await runCli([...TINY_LOAD, "--out", out], { root });
    expect([code, stderr]).toEqual([1, expect.stringContaining("parity is broken")]);
    expect(existsSync(join(out, "load.json"))).toBe(false);
  },
  RUN_TIMEOUT_MS,
);

test.each([
  ["--recording", "examples/bookshop.jsonl"],
  ["--workload", "examples/my-task.ts"],
])(
  "%s takes the place of the debate",
  async (flag, file) => {
    const out = tempFolder();
    const { code, stderr } = await runCli([...TINY_LOAD, flag, join(ROOT, file), "--out", out]);
    expect(code, stderr).toBe(0);
    const { rows, parity } = JSON.parse(readFileSync(join(out, "load.json"), "utf8"));
    expect(rows).toHaveLength(6);
    for (const { params, metrics } of rows) {
      expect(`examples/${params.workload}`).toBe(file);
      expect(metrics).toMatchObject({ failures: 0, untimedFailures: 0 });
      expect(metrics.modelCalls).toBeLessThan(10);
    }
    expect(parity).toMatchObject([{ required: true, firstDifference: null }]);
  },
  RUN_TIMEOUT_MS,
);

test("the ledger holds the delays that the simulator planned for a run", async () => {
  const gateway = await Gateway.start(simulator({ profile: "hosted", seed: 5 }));
  onTestFinished(() => gateway.close());
  for (const content of ["One?", "Two? ".repeat(2_000)]) {
    const response = await fetch(`${gateway.baseUrl}/chat/completions`, {
      method: "POST",
      headers: { [CONVERSATION_HEADER]: "d/turn-1" },
      body: JSON.stringify({ model: "m", messages: [{ role: "user", content }] }),
    });
    await response.text();
  }
  const { plannedMs, servedMs, usage } = gateway.ledger.totals(["d"]);
  const usualMs = [1, 2].map((call) => callTimeMs(PROFILES.hosted, `5 d/turn-1 ${call} 1`));
  expect(plannedMs).toBeCloseTo(usualMs[0] + usualMs[1] + 0.05 * (usage.input - 1000));
  expect(servedMs).toBeGreaterThan(plannedMs - 2);
});
