// The stand-alone gateway on the instant model, and a second one that forwards to it. Requests
// differ from each other, so that nothing that a gateway remembers can spare it work.
import type { Table } from "../../bench/core/table.ts";
import { Worker } from "../../bench/runner/processes.ts";
import { cycle, seededRandom } from "../../shared/random.ts";
import { type Call, post, postAll, SERVER, startServer } from "./client.ts";
import { prose } from "./conversations.ts";
import type { Flags } from "./flags.ts";
import { type Pair, pairTable, timeOf } from "./pairs.ts";

const PATHS = ["/chat/completions", "/responses", "/messages"];
const random = seededRandom("gateway-load");

export async function run({ quick }: Flags): Promise<Table> {
  const [timed, sent] = quick ? [10, 200] : [1_000, 100_000];
  const [upstream, forwarder] = [new Worker(undefined, SERVER), new Worker(undefined, SERVER)];
  try {
    await Promise.all([upstream.setUp(), forwarder.setUp()]);
    const direct = await startServer(upstream, { id: "standalone" });
    const forwarded = await startServer(forwarder, { id: "forwarding", upstream: direct });
    const pairs = [
      ...(await heapGrowth(forwarded, { simulating: upstream, forwarding: forwarder }, sent)),
      ...(await addedTime(direct, forwarded, timed)),
      await timeBySize(direct, Math.ceil(timed / 10)),
    ];
    return pairTable(pairs, "First", "Second");
  } finally {
    await Promise.all([upstream.stop(), forwarder.stop()]);
  }
}

/** The gateway's stores are bounded, so a heap that still grows once they are full is leaking. */
async function heapGrowth(
  baseUrl: string,
  gateways: Record<string, Worker>,
  calls: number,
): Promise<Pair[]> {
  function* conversations(): Generator<Call[]> {
    for (let number = 0; number < calls / 2 / 4; number++) {
      const history = historyOf(7, 300);
      yield [1, 3, 5, 7].map((length) => callOf(cycle(PATHS, number), history.slice(0, length)));
    }
  }
  async function heapsAfterHalf(): Promise<number[]> {
    const workers = Object.values(gateways);
    await Promise.all(workers.map(({ api }) => api.openWindow()));
    await postAll(baseUrl, conversations());
    return Promise.all(
      workers.map(async ({ api }) => Number((await api.closeWindow()).liveHeapMb)),
    );
  }
  const [half, all] = [await heapsAfterHalf(), await heapsAfterHalf()];
  return Object.keys(gateways).map((name, at) => [
    `Live heap MB, ${name}: after ${calls / 2} calls, after ${calls}`,
    Number(half[at]),
    Number(all[at]),
  ]);
}

async function addedTime(direct: string, forwarded: string, calls: number): Promise<Pair[]> {
  const pairs: Pair[] = [];
  for (const path of PATHS) {
    for (const stream of [false, true]) {
      const newCall = (): Call => callOf(path, historyOf(11, 300), stream);
      const first = await timeOf(calls, newCall, (call) => post(direct, call));
      const second = await timeOf(calls, newCall, (call) => post(forwarded, call));
      const kind = `${stream ? "streamed" : "plain"} ${path}: direct, forwarded`;
      for (const p of ["p50", "p99"] as const)
        pairs.push([`${p} ms, ${kind}`, first[p], second[p]]);
    }
  }
  return pairs;
}

async function timeBySize(baseUrl: string, calls: number): Promise<Pair> {
  async function usPerMessage(length: number): Promise<number> {
    const newCall = (): Call => callOf("/chat/completions", historyOf(length, 20));
    return ((await timeOf(calls, newCall, (call) => post(baseUrl, call))).p50 * 1000) / length;
  }
  return ["µs a message: 21 messages, 2001", await usPerMessage(21), await usPerMessage(2001)];
}

function historyOf(length: number, words: number): object[] {
  const roles = ["user", "assistant"];
  return Array.from({ length }, (_, at) => ({
    role: cycle(roles, at),
    content: prose(random, words),
  }));
}

function callOf(path: string, history: object[], stream = false): Call {
  const fields =
    path === "/responses" ? { input: history } : { messages: history, max_tokens: 1024 };
  return { path, body: Buffer.from(JSON.stringify({ model: "model", stream, ...fields })) };
}
