import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { gatewayLoadSuite } from "./index.ts";

test("the load reaches the diagnosis, at every count and size", async () => {
  const cwd = tempFolder();
  const { code, stdout, stderr } = await runCli(["run", "--suite", "gateway-load", "--quick"], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  const { rows } = JSON.parse(readFileSync(join(cwd, "scratch/gateway-load.json"), "utf8"));
  // Of 250 conversations, 83 have a timestamp, which spoils three calls each.
  const last = rows.find(({ params }) => params.requests === 1000);
  expect(last.metrics.avoidableMisses).toBeGreaterThanOrEqual(83 * 3);
  expect(stdout.match(/64 times the size took [\d,]+ times the CPU/g)).toHaveLength(3);
});

test.each([
  [100, 64, "met"],
  [200, 4_096, "missed"],
])("a heap of %i% and %i times the CPU are %s", (heap, cpu, verdict) => {
  const row = (params, metrics) => ({ loop: "gateway", params, metrics });
  const rows = [
    row({ requests: 1 }, { liveHeapMb: 100 }),
    row({ requests: 2 }, { liveHeapMb: heap }),
    row({ shape: "many tools", sizeKb: 1 }, { cpuMsPerCall: 1 }),
    row({ shape: "many tools", sizeKb: 64 }, { cpuMsPerCall: cpu }),
  ];
  expect(
    gatewayLoadSuite
      .section({ rows })
      .findings.join()
      .match(/met|missed/g),
  ).toEqual([verdict, verdict]);
});
