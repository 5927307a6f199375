import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { coresOf, GATEWAY_CORES, gatewayCores, splitCores } from "../core/cores.ts";
import { INSTANT, SIMULATED } from "./model-source.ts";
import { assignmentOf } from "./options.ts";
import { Worker, withGateway } from "./processes.ts";

afterEach(() => vi.unstubAllEnvs());

test.each([
  [1, 0b11n, { gateway: 0b10n, measured: 0b01n }],
  [2, 0b1011_0100n, { gateway: 0b1010_0000n, measured: 0b0001_0100n }],
  [2, 0b11n, undefined],
  [3, 0b11n, undefined],
  [1, 0n, undefined],
])("%i of the cores %s go to the gateway", (count, allowed, split) => {
  expect(splitCores(count, allowed)).toEqual(split);
});

test.each(["two", "-1", "1.5", "9"])("%s cores are refused", (given) => {
  vi.stubEnv(GATEWAY_CORES, given);
  expect(gatewayCores).toThrow("LOOP_BENCH_GATEWAY_CORES must be a whole number from 0 to 8.");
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
      await gateway.api.begin(INSTANT);
      const plan = { idPrefix: "d", firstNumber: 0, concurrency: 1, runs: 3, staggerMs: 0 };
      return look(await worker.time(worker.api.drive({ ...plan, stream: true })));
    } finally {
      await worker.stop();
    }
  }, SIMULATED);
}

test.skipIf(!splitCores(1))(
  "the gateway and the worker share no core (needs taskset and two cores)",
  async () => {
    const children = () =>
      readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
    const { gateway, measured } = splitCores(1);
    expect(await debate("1", () => children().map(coresOf))).toEqual([gateway, measured]);
  },
);

test("a gateway on three cores counts debates as it does on one", async () => {
  const counts = ({ wire: { calls, usage } }) => ({ calls, usage });
  const alone = await debate("0", counts);
  expect(alone.calls).toBe(60);
  expect(await debate("3", counts)).toEqual(alone);
});
