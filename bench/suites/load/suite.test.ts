import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { projectWith, ROOT, runCli, TINY_RUN, tempFolder } from "../../../testing/cli.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import { callTimeMs, PROFILES } from "../../gateway/profiles.ts";
import { Gateway } from "../../gateway/server.ts";
import { roughly } from "./capacity.ts";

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
    expect(rows[1].metrics.unrehearsedShare).toBeLessThan(1);
    expect(rows[1].metrics.meanConcurrency).toBeCloseTo(2, 0);
    expect(parity).toMatchObject([{ required: true, runs: 19, firstDifference: null }]);
    expect(readFileSync(join(out, "REPORT.md"), "utf8")).toContain("There was one round");
  },
  RUN_TIMEOUT_MS,
);

test(
  "a search finds the level at which a loop with a known cost fills its process",
  async () => {
    const cwd = tempFolder();
    // A run blocks for 10 ms beside one call of 50 ms, so a process is full with about six.
    const source = `export default {
      prepare(loop) {
        const agent = loop.agent({ system: "Answer.", tools: [] });
        return async ({ id }) => {
          const { stop } = await agent.run({ key: id + "/a", messages: [{ role: "user", text: id }] });
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
          return { stop, transcript: null };
        };
      },
      script: () => ({ text: "Yes." }),
    };`;
    writeFileSync(join(cwd, "blocking.js"), source);
    const flags = ["--quick", "--rounds", "2", "--no-warm-up", "--loops", "handwritten"];
    const { code, stdout, stderr } = await runCli(
      ["run", "--suite", "load", ...flags, "--workload", "blocking.js", "--out", "out"],
      { cwd },
    );
    expect(code, stderr).toBe(0);
    const { rows } = JSON.parse(readFileSync(join(cwd, "out/load.json"), "utf8"));
    const { metrics } = rows.find(({ params }) => params.load === "capacity");
    // Other tests share the machine, and can only lower it.
    const found = metrics.capacity ?? metrics.capacityLow ?? metrics.capacityHigh;
    expect(found).toBeLessThan(12);
    expect(metrics.modelMsPerCall).toBeCloseTo(50);
    expect(stdout).toMatch(new RegExp(`handwritten +\\D*${roughly(found)} `));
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

test(
  "a recording takes the place of the debate",
  async () => {
    const out = tempFolder();
    const flags = ["--recording", join(ROOT, "examples/bookshop.jsonl"), "--out", out];
    const { code, stderr } = await runCli([...TINY_LOAD, ...flags]);
    expect(code, stderr).toBe(0);
    const { rows, parity } = JSON.parse(readFileSync(join(out, "load.json"), "utf8"));
    expect(rows).toHaveLength(6);
    for (const { params, metrics } of rows) {
      expect(params.workload).toBe("bookshop.jsonl");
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
