// The simulator's block cache against a real one. Both are sent the same requests, one at a time.
import { request } from "undici";
import type { Loop } from "../../../../shared/agent/loop.ts";
import type { Usage } from "../../../../shared/agent/usage.ts";
import { workload as debates } from "../../../../shared/debate/workload.ts";
import { readUsage } from "../../../../shared/model/wire.ts";
import { errorText } from "../../../../shared/text/strings.ts";
import { type Mistake, prepareConversations } from "../../../../shared/workloads/conversation.ts";
import type { Job, Outcome } from "../../../../shared/workloads/workload.ts";
import type { Row } from "../../../core/results.ts";
import { simulator } from "../../../gateway/backends/simulator.ts";
import { Gateway } from "../../../gateway/server.ts";
import { INSTALL_COMMAND, installedServer } from "../../../local/installation.ts";
import { startTinyServer } from "../../../local/tiny-server.ts";
import { loadLoop } from "../../../registry.ts";

interface Scene {
  readonly name: string;
  readonly prepare: (loop: Loop) => (job: Job) => Promise<Outcome>;
  /** Only this many calls are sent, since a whole run would outgrow the tiny model's context. */
  readonly calls: number;
}

interface Sent {
  readonly scene: string;
  readonly call: number;
  readonly request: object;
  readonly simulated: Usage;
}

const conversation =
  (mistake?: Mistake): Scene["prepare"] =>
  (loop) =>
    prepareConversations(loop, mistake);

const SCENES: readonly Scene[] = [
  { name: "conversation", prepare: conversation(), calls: 8 },
  { name: "second conversation", prepare: conversation(), calls: 3 },
  { name: "timestamp", prepare: conversation("timestamp"), calls: 5 },
  { name: "reordered-tools", prepare: conversation("reordered-tools"), calls: 5 },
  { name: "debate", prepare: (loop) => debates(loop, { hiddenNames: [] }), calls: 8 },
];

const ABOUT = { loop: "handwritten", params: { check: "llama.cpp" } };

/** A row for each request, or one row whose note says why there are none. */
export async function checkAgainstLlama(): Promise<Row[]> {
  const program = installedServer();
  const skipped = (note: string): Row[] => [{ ...ABOUT, metrics: {}, note }];
  if (!program) return skipped(`it is not installed. In a checkout, run: ${INSTALL_COMMAND}`);
  const sent = await simulate();
  try {
    return await repeatOnLlama(program, sent);
  } catch (error) {
    // Minutes of other measurements should not be lost to an optional program.
    return skipped(`it failed: ${errorText(error)}`);
  }
}

async function simulate(): Promise<Sent[]> {
  const cacheRules = { granularityTokens: 1, capacityTokens: 200_000 };
  const backend = simulator({ profile: "instant", seed: 0, cache: "blocks", cacheRules });
  const uncached = simulator({ profile: "instant", seed: 0, cache: "none" });
  const gateway = await Gateway.start(backend);
  const loop = (await loadLoop("handwritten"))({ baseUrl: gateway.baseUrl, model: "tiny" });
  const sent: Sent[] = [];
  try {
    for (const [number, { name: scene, prepare, calls }] of SCENES.entries()) {
      let seen = 0;
      gateway.reset(async (call, response) => {
        // What llama.cpp will not be sent must not enter the simulator's cache either.
        if (++seen > calls) return uncached(call, response);
        const about = { scene, call: seen, request: call.request };
        const served = await backend(call, response);
        sent.push({ ...about, simulated: served.usage });
        return served;
      });
      await prepare(loop)({ id: `check-${number + 1}`, number });
    }
  } finally {
    await loop.close();
    await gateway.close();
  }
  return sent;
}

async function repeatOnLlama(program: string, sent: readonly Sent[]): Promise<Row[]> {
  const server = await startTinyServer({ program });
  try {
    const rows: Row[] = [];
    for (const { scene, call, request: fields, simulated } of sent) {
      const { statusCode, body } = await request(`${server.baseUrl}/chat/completions`, {
        method: "POST",
        body: JSON.stringify({ ...fields, max_tokens: 1 }), // The script has given the replies.
      });
      const { usage: real } = readUsage(((await body.json()) as { usage?: unknown }).usage);
      if (real.cacheRead === null) throw new Error(`it answered ${statusCode}, with no usage.`);
      rows.push({
        ...ABOUT,
        params: { ...ABOUT.params, scene, call },
        metrics: {
          simulatorInputTokens: simulated.input,
          simulatorReadTokens: simulated.cacheRead,
          llamaInputTokens: real.input,
          llamaReadTokens: real.cacheRead,
        },
      });
    }
    return rows;
  } finally {
    await server.stop();
  }
}
