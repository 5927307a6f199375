import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Child, startChild } from "../../core/child.ts";
import { Failure } from "../../core/failure.ts";
import { rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { notify } from "../../core/terminal.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { FORMS, writeConversations } from "./generate.ts";
import type { Cost, TrafficApi } from "./worker.ts";

const LOOP = "loop-bench";

export async function runTraffic({ quick }: SuiteOptions): Promise<Measured> {
  const folder = mkdtempSync(join(tmpdir(), "loop-bench-traffic-"));
  const [input, recording] = [join(folder, "input.json"), join(folder, "recording.jsonl")];
  const importInput = (): Promise<Cost> => {
    rmSync(recording, { force: true });
    return inWorker((api) => api.import(input, recording));
  };
  const rows: Row[] = [];
  try {
    for (const form of FORMS) {
      for (const sizeMb of quick ? [1, 3] : [10, 100]) {
        notify(`Importing ${sizeMb} MB of ${form}.`);
        const count = writeConversations(input, form, (_, bytes) => bytes >= sizeMb * 1e6);
        rows.push(costRow(`import ${form}`, input, await importInput(), count));
        if (form !== "transcripts") continue;
        rows.push(costRow("load", recording, await inWorker((api) => api.load(recording)), count));
      }
    }
    for (const conversations of quick ? [50, 200] : [50, 500, 5_000]) {
      notify(`Finding places among ${conversations} conversations.`);
      writeConversations(input, "transcripts", (count) => count === conversations);
      await importInput();
      for (const { request, ...metrics } of await inWorker((api) => api.find(recording))) {
        rows.push({ loop: LOOP, params: { request, conversations }, metrics: rounded(metrics) });
      }
    }
    return { parity: [], rows };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function costRow(step: string, file: string, cost: Cost, written: number): Row {
  if (cost.conversations !== written) {
    throw new Failure(
      `${step} gave ${cost.conversations} conversations of ${written}. Nothing was stored.`,
    );
  }
  const fileMb = statSync(file).size / 1e6;
  const metrics = rounded({ ...cost, fileMb, msPerMb: cost.ms / fileMb });
  return { loop: LOOP, params: { step, sizeMb: Math.round(fileMb) }, metrics };
}

async function inWorker<T>(use: (api: Child<TrafficApi>["api"]) => Promise<T>): Promise<T> {
  const worker = startChild<TrafficApi>(
    "the traffic worker",
    new URL("./worker.ts", import.meta.url),
  );
  try {
    return await use(worker.api);
  } finally {
    await worker.stop();
  }
}
