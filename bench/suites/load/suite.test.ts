import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CONVERSATION_HEADER } from "../../../shared/model/endpoint.ts";
import { projectWith, runCli, TINY_RUN, tempFolder } from "../../../testing/cli.ts";
import { Gateway } from "../../gateway/server.ts";
import { simulator } from "../../gateway/simulator.ts";
import { modelTimeMs } from "./model-time.ts";

const TINY_LOAD = [...TINY_RUN, "--suite", "load"];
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
  "a prompt that differs between the loops fails the run, and nothing is stored",
  async () => {
    const root = projectWith(
      "bench/suites/load/worker.ts",
      "loop.agent(spec)",
      'loop.agent({ ...spec, system: spec.system + " " + process.pid })',
    );
    const out = tempFolder();
    const { code, stderr } = await runCli([...TINY_LOAD, "--out", out], { root });
    expect([code, stderr]).toEqual([1, expect.stringContaining("parity is broken")]);
    expect(existsSync(join(out, "load.json"))).toBe(false);
  },
  RUN_TIMEOUT_MS,
);

test("the model time of a conversation is what the simulator planned for it", async () => {
  const settings = { profile: "hosted", seed: 5 };
  const backend = simulator(settings);
  let plannedMs = 0;
  const gateway = await Gateway.start(async (call, response) => {
    const served = await backend(call, response);
    plannedMs += performance.now() - call.receivedAt - served.latenessMs;
    return served;
  });
  onTestFinished(() => gateway.close());
  for (const content of ["One?", "Two? ".repeat(2_000)]) {
    const response = await fetch(`${gateway.baseUrl}/chat/completions`, {
      method: "POST",
      headers: { [CONVERSATION_HEADER]: "d/turn-1" },
      body: JSON.stringify({ model: "m", messages: [{ role: "user", content }] }),
    });
    await response.text();
  }
  const reckonedMs = modelTimeMs([["d/turn-1", 2]], gateway.ledger.totals(["d"]), settings);
  expect(Math.abs(reckonedMs - plannedMs)).toBeLessThan(50);
});
