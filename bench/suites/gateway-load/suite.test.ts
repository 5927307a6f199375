import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { gatewayLoadSuite } from "./index.ts";
import { conversation, task } from "./requests.ts";
import { PROTOCOLS } from "./wire.ts";

const row = (params, metrics) => ({ loop: "gateway", params, metrics });
const findingsOf = (rows) => gatewayLoadSuite.section({ rows }).findings.join(" ");
const verdictsOf = (rows) => findingsOf(rows).match(/\b(met|missed)\b/g);

function requestsOf(series) {
  const requests = [];
  for (let next = series.next(); !next.done; next = series.next('{"id":"resp_1"}')) {
    requests.push(next.value);
  }
  return requests;
}

test("the load reaches the diagnosis at every count and size, and times both routes", async () => {
  const cwd = tempFolder();
  const { code, stdout, stderr } = await runCli(["run", "--suite", "gateway-load", "--quick"], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  const { rows } = JSON.parse(readFileSync(join(cwd, "scratch/gateway-load.json"), "utf8"));
  const lasts = rows.filter(({ params }) => params.requests === 1000);
  expect(lasts.map(({ params }) => params.backend)).toEqual(["simulator", "forwarding"]);
  // Of 250 conversations, 83 have a timestamp, which spoils three calls each.
  for (const { metrics } of lasts) expect(metrics.avoidableMisses).toBeGreaterThanOrEqual(83 * 3);
  expect(stdout.match(/64 times the size took [\d,]+ times the CPU/g)).toHaveLength(3);

  const timed = rows.filter(({ params }) => "route" in params);
  expect(timed).toHaveLength(3 * 2 * 2);
  for (const { metrics } of timed) {
    expect(metrics.calls).toBe(10);
    // The upstream's own time lies within the call's, however slow the machine is.
    expect(metrics.addedP50Ms).toBeGreaterThan(0);
    expect(metrics.addedP50Ms).toBeLessThan(metrics.firstByteP50Ms);
  }
});

test("the conversations differ, and mix the protocols, streams and chains", () => {
  const requests = Array.from({ length: 24 }, (_, at) => requestsOf(conversation(at))).flat();
  expect(new Set(requests.map(({ body }) => body)).size).toBe(24 * 4);
  const kinds = requests.map(({ path, body }) => {
    const { stream, previous_response_id: follows } = JSON.parse(body);
    return `${path} ${stream} ${follows}`;
  });
  // The three protocols and the chains are each plain and streamed.
  expect(new Set(kinds).size).toBe(4 * 2);
});

test.each(PROTOCOLS)("a task over %s has the sizes that the report states", (protocol) => {
  const tasks = Array.from({ length: 50 }, (_, at) => requestsOf(task(protocol, true, `${at}`)));
  const sizes = tasks.flat().map(({ body }) => body.length / 1000);
  expect(Math.round(Math.min(...sizes))).toBe(8);
  expect(Math.round(Math.max(...sizes) / 10) * 10).toBe(40);
});

test.each([
  [100, 64, "met"],
  [200, 4_096, "missed"],
])("a heap of %i% and %i times the CPU are %s", (heap, cpu, verdict) => {
  const rows = [
    row({ requests: 1 }, { liveHeapMb: 100 }),
    row({ requests: 2 }, { liveHeapMb: heap }),
    row({ shape: "many tools", sizeKb: 1 }, { cpuMsPerCall: 1 }),
    row({ shape: "many tools", sizeKb: 64 }, { cpuMsPerCall: cpu }),
  ];
  expect(verdictsOf(rows)).toEqual([verdict, verdict]);
});

test("each backend's heap is judged alone", () => {
  const series = (backend, heaps) =>
    heaps.map((liveHeapMb, at) => row({ backend, requests: at + 1 }, { liveHeapMb }));
  const rows = [...series("simulator", [200, 200]), ...series("forwarding", [50, 100])];
  expect(findingsOf(rows)).toMatch(/^On the simulator.* is met\. While forwarding.* is missed\.$/);
});

test.each([
  [2.9, 29, ["met", "met"]],
  [3, 29, ["missed", "met"]],
  [2.9, 30, ["met", "missed"]],
])("against 2 and 20 ms direct, %d and %d ms forwarded are %j", (p50, p99, verdicts) => {
  const rows = [
    ["chat", "direct", 2, 20],
    ["chat", "forwarded", 2.5, 21],
    ["messages", "direct", 2, 20],
    ["messages", "forwarded", p50, p99],
  ].map(([protocol, route, addedP50Ms, addedP99Ms]) =>
    row({ protocol, stream: true, route }, { addedP50Ms, addedP99Ms }),
  );
  expect(verdictsOf(rows)).toEqual(verdicts);
  expect(findingsOf(rows).includes("over it are streamed messages.")).toBe(
    verdicts.includes("missed"),
  );
});
