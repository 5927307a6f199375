import { Pool } from "undici";
import { pick, seededRandom } from "../../../shared/random.ts";
import { Failure } from "../../core/failure.ts";
import { type Metrics, rounded } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import { DEFAULT_CACHE } from "../../gateway/cache/models.ts";
import { runExperiment, type Step } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type Worker, workerDriver } from "../../runner/processes.ts";
import type { GatewayState } from "./work.ts";

interface Load {
  /** How many series of requests are sent. The requests of one series go in their order. */
  readonly count: number;
  seriesAt(index: number): string[];
  readonly readsHeap?: boolean;
}

const LANES = 4;
const CHECKPOINTS = 10;
/** The largest nearly fills the simulator's window. */
const SIZES_KB = [6, 24, 96, 384];

export async function runGatewayLoad({
  quick,
  cache = DEFAULT_CACHE,
}: SuiteOptions): Promise<Measured> {
  const [requests, kbPerSize] = quick ? [1_000, 768] : [100_000, 3_072];
  const count = requests / CHECKPOINTS / CALLS_PER_CONVERSATION;
  const byCount = Array.from({ length: CHECKPOINTS }, (_, at) => {
    const params = { cache, requests: ((at + 1) * requests) / CHECKPOINTS };
    const load: Load = {
      count,
      seriesAt: (index) => conversation(at * count + index),
      readsHeap: true,
    };
    return {
      title: `up to request ${figure(params.requests)}`,
      index: 0,
      guessMs: requests / CHECKPOINTS,
      steps: () => [{ load, params }],
    };
  });
  const bySize = SHAPES.map((shape) => ({
    title: shape,
    index: 0,
    kind: "sizes",
    guessMs: kbPerSize,
    steps: (): Step<Load>[] =>
      SIZES_KB.map((sizeKb) => ({
        load: {
          count: kbPerSize / sizeKb / 2,
          seriesAt: (index) => pairOfSize(shape, sizeKb * 1000, index),
        },
        params: { cache, shape, sizeKb },
      })),
  }));
  const assignment = {
    name: "the gateway",
    work: new URL("./work.ts", import.meta.url),
    settings: cache,
  };
  const { trials } = await runExperiment({
    contestants: [{ name: "gateway" }],
    driver: workerDriver(undefined, () => assignment, send),
    keepsProcesses: true,
    // Sizes come second, so that they meet a warm gateway whose stores are full.
    rounds: [...byCount, ...bySize],
  });
  return {
    parity: [],
    rows: trials.map(({ params, result }) => ({
      loop: "gateway",
      params,
      metrics: rounded(result),
    })),
  };
}

async function send(worker: Worker, { count, seriesAt, readsHeap }: Load): Promise<Metrics> {
  const ask = async (id: string): Promise<GatewayState> =>
    (await worker.play<GatewayState>([{ id }]))[0] as GatewayState;
  const pool = new Pool(new URL((await ask("address")).baseUrl).origin);
  let [next, calls, bytes] = [0, 0, 0];

  async function lane(): Promise<void> {
    while (next < count) {
      for (const body of seriesAt(next++)) {
        const response = await pool.request({ method: "POST", path: "/v1/chat/completions", body });
        const text = await response.body.text();
        if (response.statusCode !== 200) throw new Error(text);
        calls++;
        bytes += body.length;
      }
    }
  }

  await worker.api.openWindow();
  await Promise.all(Array.from({ length: LANES }, lane))
    .catch((error: Error) => {
      throw new Failure(`the gateway failed a request (${error.message}).`, { culprit: "gateway" });
    })
    .finally(() => pool.destroy());
  const { cpuMs } = await worker.api.closeWindow();
  const sent = { calls, cpuMsPerCall: cpuMs / calls, cpuUsPerKb: (cpuMs * 1e6) / bytes };
  if (!readsHeap) return sent;
  const { avoidableMisses, liveHeapMb } = await ask("state");
  return { ...sent, avoidableMisses, liveHeapMb };
}

// Requests that are all different, so that nothing that the gateway remembers can spare it work.

const SHAPES = ["long message", "many messages", "many tools"] as const;
type Shape = (typeof SHAPES)[number];

const CALLS_PER_CONVERSATION = 4;

const WORDS = "the a ship cargo tide left came port after before and with north slow full".split(
  " ",
);
/** Long enough to be cached, so that every call stores something in the simulator. */
const RULES = prose(seededRandom("rules"), 5_200);

/**
 * A conversation with a system prompt and a model name of its own. One in three is clean, one has
 * a timestamp, and one a sliding window.
 */
function conversation(number: number): string[] {
  const random = seededRandom(`conversation ${number}`);
  const habit = number % 3;
  const history: object[] = [];
  return Array.from({ length: CALLS_PER_CONVERSATION }, (_, call) => {
    if (call > 0) history.push({ role: "assistant", content: prose(random, 40) });
    history.push({ role: "user", content: `${number} ${call} ${prose(random, 700)}` });
    const stamp = habit === 1 ? ` It is 12:00:0${call}.` : "";
    const system = { role: "system", content: `Agent ${number}.${stamp}\n${RULES}` };
    const messages = [system, ...(habit === 2 ? history.slice(-3) : history)];
    return JSON.stringify({ model: `model-${number}`, messages });
  });
}

/** Two requests of about this size. The second has another timestamp, so it must be diagnosed. */
function pairOfSize(shape: Shape, bytes: number, number: number): string[] {
  const random = seededRandom(`${shape} ${bytes} ${number}`);
  const many = <T>(bytesEach: number, make: (index: number) => T): T[] =>
    Array.from({ length: Math.ceil(bytes / bytesEach) }, (_, index) => make(index));
  const content = prose(random, shape === "long message" ? bytes : 40);
  const turns =
    shape === "many messages"
      ? many(80, (index) => ({
          role: index % 2 ? "user" : "assistant",
          content: prose(random, 45),
        }))
      : [];
  const tools =
    shape === "many tools"
      ? many(160, (index) => ({
          type: "function",
          function: { name: `tool_${index}`, description: prose(random, 85) },
        }))
      : undefined;
  return [0, 1].map((second) => {
    const system = { role: "system", content: `It is 12:00:0${second}.` };
    const messages = [system, { role: "user", content }, ...turns];
    return JSON.stringify({ model: "model", tools, messages });
  });
}

function prose(random: () => number, chars: number): string {
  let text = "";
  for (let word = 1; text.length < chars; word++) {
    text += pick(WORDS, random) + (word % 16 === 0 ? ".\n" : " ");
  }
  return text;
}
