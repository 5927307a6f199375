import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { confinesGateway, coresOf, GATEWAY_CORES, splitCores } from "../core/cores.ts";
import { instantModel, SIMULATED } from "./model-source.ts";
import { assignmentOf } from "./options.ts";
import { Worker, withGateway } from "./processes.ts";

afterEach(() => vi.unstubAllEnvs());

test.each([
  [0b11n, { gateway: 0b10n, measured: 0b01n }],
  [0b1011_0100n, { gateway: 0b1000_0000n, measured: 0b0011_0100n }],
  [0b10n, undefined],
  [0n, undefined],
])("the last of the cores %s goes to the gateway", (allowed, split) => {
  expect(splitCores(allowed)).toEqual(split);
});

test.each(["two", "-1", "2"])("%s cores are refused", (given) => {
  vi.stubEnv(GATEWAY_CORES, given);
  expect(confinesGateway).toThrow("LOOP_BENCH_GATEWAY_CORES must be 0 or 1");
});

function debate(cores, look) {
  vi.stubEnv(GATEWAY_CORES, cores);
  return withGateway(async (gateway) => {
    const worker = new Worker(
      gateway,
      assignmentOf({ source: SIMULATED }, "handwritten", "debate"),
    );
    try {
      await worker.setUp();
      await gateway.api.begin(instantModel());
      const plan = { idPrefix: "d", firstNumber: 0, concurrency: 1, runs: 3, staggerMs: 0 };
      return look(await worker.time(worker.api.drive({ ...plan, stream: true })));
    } finally {
      await worker.stop();
    }
  });
}

test.skipIf(!splitCores())(
  "the gateway and the worker share no core (needs taskset and two cores)",
  async () => {
    const children = () =>
      readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
    const { gateway, measured } = splitCores();
    expect(await debate("1", () => children().map(coresOf))).toEqual([gateway, measured]);
  },
);
